import { once } from 'node:events';
import { get, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { describeError } from '../errors.js';

export type Outcome = { readonly answeredBy: string } | { readonly problem: string };

/** Asks the web server on a loopback port for its page, which is its node's name. It tries once, on a new connection. */
export async function requestPage(port: number, timeoutMs: number): Promise<Outcome> {
  const signal = AbortSignal.timeout(timeoutMs);
  try {
    const request = get({ host: '127.0.0.1', port, agent: false, signal });
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    request.on('error', () => undefined);
    const page = (await text(response)).trim();
    return response.statusCode === 200 && page
      ? { answeredBy: page }
      : { problem: `status ${String(response.statusCode)}` };
  } catch (error) {
    return { problem: signal.aborted ? 'no answer in time' : describeError(error) };
  }
}
