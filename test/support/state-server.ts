import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** A store for Terraform's `http` backend on loopback, for the length of the current test. */
export async function startStateServer() {
  let state: string | undefined;
  const server = createServer(async (request, response) => {
    if (request.method === 'POST') state = await text(request);
    response.writeHead(state === undefined ? 404 : 200).end(request.method === 'GET' ? state : undefined);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { address: `http://127.0.0.1:${(server.address() as AddressInfo).port}/state`, state: () => state };
}
