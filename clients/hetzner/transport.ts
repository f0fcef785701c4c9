import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { SECOND } from '../../model/util/duration.js';
import { Failure, messageOf, Unreachable } from '../../model/util/errors.js';
import { parseJson } from '../../model/util/json.js';
import { HIDDEN } from '../../model/util/secrets.js';
import { type Request, request, rootCause, routeOf } from '../http/request.js';
import { type Credentials, findCredentials, tokenName } from './token.js';

/** Hetzner understood the request and said no, for a reason that asking again will not change. */
export class HetznerRefusal extends Failure {
  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}

export interface TransportOptions {
  readonly env?: NodeJS.ProcessEnv;
  /** By default, those that `env` leads to. */
  readonly credentials?: Credentials;
  /** The first pause before a read is tried again. It doubles each time. */
  readonly retryMs?: number;
  readonly onCommand?: (argv: readonly string[]) => void;
}

export const PAGE_SIZE = 50;
const REQUEST_LIMIT_MS = 30 * SECOND;
const READ_ATTEMPTS = 6;
const PASSING_CODES = ['locked', 'conflict', 'rate_limit_exceeded', 'maintenance'];

const errorSchema = z.object({ error: z.object({ code: z.string(), message: z.string() }) });
const pageSchema = z.object({
  meta: z.object({ pagination: z.object({ next_page: z.number().nullable() }) }).optional(),
});

/** HTTP to the Hetzner Cloud API. */
export class Transport {
  readonly credentials: Credentials;

  constructor(private readonly options: TransportOptions) {
    this.credentials = options.credentials ?? findCredentials(options.env);
  }

  async read<T>(path: string, schema: z.ZodType<T>): Promise<T> {
    return understood(await this.sendUntilAnswered('GET', path), schema, path);
  }

  /** Only for a request that changes nothing. */
  async sendUntilAnswered(method: 'GET' | 'PUT', path: string): Promise<unknown> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.send(method, path);
      } catch (error) {
        if (!(error instanceof Unreachable) || attempt === READ_ATTEMPTS) throw error;
        await sleep((this.options.retryMs ?? SECOND) * 2 ** (attempt - 1));
      }
    }
  }

  async readAll<T>(collection: string, item: z.ZodType<T>): Promise<T[]> {
    const items: T[] = [];
    for (let page: number | null | undefined = 1; page;) {
      const path: string = `/${collection}?per_page=${PAGE_SIZE}&page=${page}`;
      const body: Record<string, unknown> = await this.read(path, z.record(z.string(), z.unknown()));
      items.push(...understood(body[collection], z.array(item), path));
      page = understood(body, pageSchema, path).meta?.pagination.next_page;
    }
    return items;
  }

  /** Sends once. After `Unreachable` a write may still have been carried out: look before sending it again. */
  async send(method: 'GET' | 'POST' | 'PUT', path: string): Promise<unknown> {
    this.options.onCommand?.(['hetzner', method, path]);
    const { env } = this.options;
    const { endpoint, token } = this.credentials;
    let status: number;
    let text: string;
    try {
      const options: Request = {
        method,
        headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
        body: method === 'GET' ? undefined : '{}',
        redirect: 'error',
        signal: AbortSignal.timeout(REQUEST_LIMIT_MS),
        env,
      };
      [status, text] = await request(
        endpoint + path,
        options,
        async (reply) => [reply.status, await reply.text()] as const,
      );
    } catch (error) {
      const cause = messageOf(rootCause(error));
      throw new Unreachable(`Hetzner's API did not answer ${method} ${path}${routeOf(endpoint, env)}: ${cause}`);
    }
    const body = parseJson(text, z.unknown());
    if (status < 300 && body !== undefined) return body;
    throw errorFor(`${method} ${path}${routeOf(endpoint, env)}`, status, body, this.credentials);
  }
}

function errorFor(asked: string, status: number, body: unknown, credentials: Credentials): Failure {
  const error = errorSchema.safeParse(body).data?.error ?? { code: `HTTP ${status}`, message: 'no readable reply' };
  const { context, token } = credentials;
  // Callers hide only tokens that are in the environment, so this one is hidden here.
  const message = context ? error.message.replaceAll(token, HIDDEN) : error.message;
  const said = `Hetzner's API answered ${asked} with: ${message} (${error.code})`;
  if (status < 300 || status === 429 || status >= 500 || PASSING_CODES.includes(error.code)) {
    return new Unreachable(said);
  }
  const instead = context ? `, in place of ${tokenName(credentials)}` : '';
  const remedy =
    error.code === 'unauthorized' ? `.\nSet HCLOUD_TOKEN to a valid token of the cluster's project${instead}.` : '';
  return new HetznerRefusal(error.code, said + remedy);
}

function understood<T>(body: unknown, schema: z.ZodType<T>, path: string): T {
  const parsed = schema.safeParse(body);
  if (parsed.success) return parsed.data;
  const field = parsed.error.issues[0]?.path.join('.') ?? '';
  throw new Failure(`Hetzner's reply to GET ${path} has an unexpected "${field}". Look for a newer k3s-rescale.`);
}
