import { ApiError } from './errors.js';

/**
 * What goes wrong with one request. `bad-gateway` is a proxy's page, with no error body. With `lost-reply` the request
 * is carried out, and then the connection is cut.
 */
type Mishap = ApiError | 'bad-gateway' | 'lost-reply';

const CONFLICT = new ApiError('conflict', 'the resource has changed during the request, please retry');
const LOCKED = new ApiError('locked', 'the resource is locked by an action that is still running');
const SERVER_ERROR = new ApiError('server_error', 'internal server error');
const TIMEOUT = new ApiError('timeout', 'the request could not be answered in time, please retry');
const UNAVAILABLE = new ApiError('unavailable', 'the service is currently unavailable');

const READ_MISHAPS: Mishap[] = [UNAVAILABLE, 'bad-gateway', SERVER_ERROR, 'lost-reply', TIMEOUT];
/** The failures of one write, one per attempt. `undefined` lets the attempt through. */
const WRITE_MISHAPS: (Mishap | undefined)[] = [LOCKED, CONFLICT, 'lost-reply', undefined, UNAVAILABLE, undefined];
/** Hetzner's Go client, which the provider uses, retries only these, so it gets no other failure. */
const GO_CLIENT_MISHAPS: Mishap[] = [CONFLICT, 'bad-gateway', TIMEOUT];
const READS_PER_MISHAP = 5;

/** The `api-flaky` fault. It follows a fixed script, so a failing test can be repeated, and enough retries always succeed. */
export class Flakiness {
  private requests = 0;
  private mishaps = 0;
  private readonly writeTries = new Map<string, number>();
  private readonly justFailed = new Set<string>();

  next(method: string, url: string, userAgent: string): Mishap | undefined {
    const key = `${method} ${url}`;
    const goClient = userAgent.includes('hcloud-go');
    if (method !== 'GET' && !goClient) {
      const tries = this.writeTries.get(key) ?? 0;
      this.writeTries.set(key, tries + 1);
      return WRITE_MISHAPS[tries % WRITE_MISHAPS.length];
    }
    if (this.justFailed.delete(key) || this.requests++ % READS_PER_MISHAP !== 0) return undefined;
    this.justFailed.add(key);
    const script = goClient ? GO_CLIENT_MISHAPS : READ_MISHAPS;
    return script[this.mishaps++ % script.length];
  }
}
