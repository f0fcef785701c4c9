import { setTimeout as sleep } from 'node:timers/promises';

/** The real provider waits from 500 ms between polls and from 1 s between tries. */
const POLL_MILLISECONDS = 40;
const LONGEST_POLL_MILLISECONDS = 60_000;
const FIRST_RETRY_MILLISECONDS = 150;
const RETRIES = 5;
/** All that Hetzner's Go client tries again. `locked`, 500 and 503 are not among them. */
const RETRIED_CODES = ['conflict', 'rate_limit_exceeded', 'bad_gateway', 'timeout'];

interface Action {
  readonly id: number;
  readonly status: 'running' | 'success' | 'error';
  readonly error: { readonly code: string; readonly message: string } | null;
}

export interface Accepted {
  readonly action?: Action | null;
  readonly actions?: Action[];
  readonly next_actions?: Action[];
}

/** Worded as the real provider words it: `message (code, reference)`. */
export class Refusal extends Error {
  constructor(
    readonly code: string,
    message: string,
    reference: string | number,
  ) {
    super(`${message} (${code}, ${reference})`);
  }
}

/** Talks to the API as hcloud-go does, only faster. */
export class Client {
  constructor(
    private readonly endpoint: string,
    private readonly token: string,
    private readonly signal: AbortSignal,
    /** Given a `poll_interval`, it polls as the real provider does: that long at first, then twice as long each time. */
    private readonly firstPollMs?: number,
  ) {}

  send<Reply>(method: string, path: string, body?: object): Promise<Reply> {
    return this.retry(RETRIED_CODES, () => this.sendOnce<Reply>(method, path, body));
  }

  /** One resource by id, or nothing if it is gone. `kind` is singular. */
  async get<Found>(kind: string, id: string | number): Promise<Found | undefined> {
    const reply = await tolerate('not_found', this.send<Record<string, Found>>('GET', `/${kind}s/${id}`));
    return reply?.[kind];
  }

  async list<Found>(kind: string, filters: [name: string, value: string][]): Promise<Found[]> {
    type Page = Record<string, Found[]> & { meta: { pagination: { next_page: number | null } } };
    const found: Found[] = [];
    for (let page: number | null = 1; page !== null;) {
      const query = new URLSearchParams([...filters, ['page', String(page)], ['per_page', '50']]);
      const reply: Page = await this.send<Page>('GET', `/${kind}s?${query.toString()}`);
      found.push(...(reply[`${kind}s`] ?? []));
      page = reply.meta.pagination.next_page;
    }
    return found;
  }

  /** Posts to an action's path, and waits for what that starts. */
  async act(path: string, body: object = {}): Promise<void> {
    await this.wait(await this.send<Accepted>('POST', path, body));
  }

  /** The same, for the calls around which the real provider has a second layer of retries. */
  actPatiently(path: string, body: object = {}): Promise<void> {
    return this.retry(['locked', 'service_error', 'no_subnet_available'], () => this.act(path, body));
  }

  async wait({ action, actions = [], next_actions: next = [] }: Accepted): Promise<void> {
    for (let current of [action ?? [], actions, next].flat()) {
      for (let polls = 0; current.status === 'running'; polls++) {
        const pause = this.firstPollMs ? this.firstPollMs * 2 ** polls : POLL_MILLISECONDS;
        await sleep(Math.min(pause, LONGEST_POLL_MILLISECONDS), undefined, { signal: this.signal });
        [current] = (await this.send<{ actions: [Action] }>('GET', `/actions?id=${current.id}`)).actions;
      }
      if (current.error) throw new Refusal(current.error.code, current.error.message, current.id);
    }
  }

  async retry<Result>(codes: readonly string[], attempt: () => Promise<Result>): Promise<Result> {
    for (let retries = 0; ; retries++) {
      try {
        return await attempt();
      } catch (error) {
        if (retries === RETRIES || !(error instanceof Refusal) || !codes.includes(error.code)) throw error;
        await sleep(FIRST_RETRY_MILLISECONDS * 2 ** retries, undefined, { signal: this.signal });
      }
    }
  }

  private async sendOnce<Reply>(method: string, path: string, body?: object): Promise<Reply> {
    const response = await fetch(this.endpoint + path, {
      method,
      headers: {
        Authorization: `Bearer ${this.token}`,
        'Content-Type': 'application/json',
        'User-Agent': 'hcloud-terraform/stand-in hcloud-go/stand-in',
      },
      // Go leaves unset fields out.
      body: body && JSON.stringify(body, (_key, value: unknown) => value ?? undefined),
      // Each request gets its own signal, because fetch leaves a listener on the one that it is given.
      signal: AbortSignal.any([this.signal]),
    });
    const text = await response.text();
    const reply: unknown = response.headers.get('Content-Type') === 'application/json' ? JSON.parse(text) : {};
    if (response.ok) return reply as Reply;
    const { code, message } = (reply as { error?: { code: string; message: string } }).error ?? {
      code: [502, 504].includes(response.status) ? 'bad_gateway' : 'unknown_error',
      message: `server responded with status code ${response.status}`,
    };
    throw new Refusal(code, message, response.headers.get('X-Correlation-Id') ?? '');
  }
}

/** Turns one refusal, such as `not_found`, into nothing. */
export async function tolerate<Result>(code: string, call: Promise<Result>): Promise<Result | undefined> {
  try {
    return await call;
  } catch (error) {
    if (error instanceof Refusal && error.code === code) return undefined;
    throw error;
  }
}
