import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export interface Received {
  text: string;
  event: string;
  run: string;
  node?: string;
  at: number;
}

/** A webhook receiver on loopback, for the length of the current test. */
export async function startReceiver(answer = (response: ServerResponse): unknown => response.end('ok')) {
  const received: Received[] = [];
  const server = createServer(async (request, response) => {
    received.push({ ...((await json(request)) as Received), at: Date.now() });
    answer(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/services/T0/s3cr3t-path`, received, close };
}
