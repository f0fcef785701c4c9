import { unescape } from 'node:querystring';
import type { Dispatcher } from 'undici';
import { proxyFor } from './proxy-choice.js';

export interface Request {
  readonly method: string;
  readonly headers: Record<string, string>;
  readonly body: string | undefined;
  readonly redirect: 'error' | 'manual';
  readonly signal: AbortSignal;
  /** Where the proxy is named. By default, this process's environment. */
  readonly env?: NodeJS.ProcessEnv;
}

interface Reply {
  readonly ok: boolean;
  readonly status: number;
  readonly body: { cancel(): Promise<void> } | null;
  text(): Promise<string>;
}

/** `fetch`, through the proxy that the environment names. Node's own follows none. */
export async function request<T>(
  url: string,
  { env = process.env, ...options }: Request,
  read: (reply: Reply) => Promise<T>,
): Promise<T> {
  const proxy = proxyFor(new URL(url), env)?.url;
  if (!proxy) return read(await fetch(url, options));
  // Loaded only now: it takes longer than the rest of a command's start.
  const { fetch: fetchThrough, Pool, ProxyAgent } = await import('undici');
  const { origin, username, password } = proxy;
  const login = Buffer.from(`${unescape(username)}:${unescape(password)}`).toString('base64');
  const token = username + password === '' ? undefined : `Basic ${login}`;
  // If the proxy hangs up on a request for a tunnel, undici asks again without pause or end.
  const clientFactory = (address: URL, settings: object): Dispatcher => {
    const pool = new Pool(address, settings);
    const connect = pool.connect.bind(pool);
    return Object.assign(pool, {
      connect: (tunnel: Dispatcher.ConnectOptions) =>
        connect(tunnel).catch((cause: unknown) => {
          throw new Error('the proxy did not open a tunnel', { cause });
        }),
    });
  };
  // Many proxies open a tunnel only to port 443, so plain HTTP goes without one.
  const dispatcher = new ProxyAgent({ uri: origin, token, proxyTunnel: false, clientFactory });
  try {
    return await read(await fetchThrough(url, { ...options, dispatcher }));
  } finally {
    // A tunnel that the proxy never opened would keep this process alive.
    await dispatcher.destroy();
  }
}

/** For the message about a request that failed: which way it went. It is empty where no proxy is named, and has no password. */
export function routeOf(url: string, env = process.env): string {
  const proxy = proxyFor(new URL(url), env);
  if (!proxy) return '';
  return proxy.url
    ? ` (through the proxy ${proxy.url.host} of ${proxy.variable})`
    : ` (with no proxy, because ${proxy.variable} is not an http:// or https:// address)`;
}

/** The underlying cause of "fetch failed". */
export function rootCause(error: unknown): unknown {
  return error instanceof Error && error.cause instanceof Error ? rootCause(error.cause) : error;
}
