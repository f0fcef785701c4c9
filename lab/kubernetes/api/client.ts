import type { IncomingMessage } from 'node:http';
import { Agent, request, type RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';
import { createSecureContext } from 'node:tls';
import type { Pem } from '../control-plane/credentials.js';
import { LOOPBACK } from '../control-plane/ports.js';

class ApiError extends Error {
  constructor(
    readonly status: number | undefined,
    message: string,
  ) {
    super(message);
  }
}

/** For `catch`: swallows the API's replies with these statuses, and nothing else. */
export function ignoring(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof ApiError && statuses.includes(error.status ?? 0)) return undefined;
    throw error;
  };
}

const CONTENT_TYPES = {
  GET: 'application/json',
  POST: 'application/json',
  DELETE: 'application/json',
  PATCH: 'application/merge-patch+json',
};

/** JSON over HTTPS to the lab's own API server, whose replies need no validating. */
export class ApiClient {
  private readonly requests: Agent;
  private readonly watches: Agent;

  constructor(
    private readonly port: number,
    pem: Pem,
  ) {
    const secureContext = createSecureContext(pem);
    this.requests = new Agent({ secureContext, keepAlive: true, maxSockets: 16 });
    this.watches = new Agent({ secureContext });
  }

  async send<T>(method: keyof typeof CONTENT_TYPES, path: string, body?: object, contentType?: string): Promise<T> {
    const headers = { 'content-type': contentType ?? CONTENT_TYPES[method] };
    const reply = await this.open({ method, path, headers, agent: this.requests }, body && JSON.stringify(body));
    return JSON.parse(await text(reply)) as T;
  }

  async answers(path: string, signal: AbortSignal): Promise<boolean> {
    try {
      (await this.open({ path, signal, agent: this.requests })).resume();
      return true;
    } catch {
      return false;
    }
  }

  /** Yields each line's JSON until the server ends the watch. */
  async *watch<T>(path: string, signal: AbortSignal): AsyncGenerator<T> {
    const reply = await this.open({ path, signal, agent: this.watches });
    let rest = '';
    for await (const chunk of reply.setEncoding('utf8')) {
      const lines = (rest + String(chunk)).split('\n');
      rest = lines.pop() ?? '';
      for (const line of lines) yield JSON.parse(line) as T;
    }
  }

  close(): void {
    this.requests.destroy();
    this.watches.destroy();
  }

  private async open(options: RequestOptions, body = ''): Promise<IncomingMessage> {
    const reply = await new Promise<IncomingMessage>((resolve, reject) => {
      request({ ...options, host: LOOPBACK, port: this.port }, resolve)
        .on('error', reject)
        .setHeader('content-length', Buffer.byteLength(body))
        .end(body);
    });
    if ((reply.statusCode ?? 500) < 300) return reply;
    throw new ApiError(reply.statusCode, `${options.method ?? 'GET'} ${options.path ?? ''}: ${await text(reply)}`);
  }
}
