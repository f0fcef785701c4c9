import { once } from 'node:events';
import { createServer, request as send } from 'node:http';
import type { AddressInfo } from 'node:net';
import { onTestFinished } from 'vitest';

export const PROXY_PASSWORD = 'zq7:p@ss word';

/**
 * A proxy on loopback that wants a login, for the length of the current test. Whatever host a plain request names, it goes
 * to that port of this machine. Every tunnel is refused.
 */
export async function startProxy() {
  const seen: string[] = [];
  const login = `Basic ${Buffer.from(`ops:${PROXY_PASSWORD}`).toString('base64')}`;
  const server = createServer((request, response) => {
    const { method, url = '', headers } = request;
    if (headers['proxy-authorization'] !== login) return void response.writeHead(407).end();
    seen.push(`${method} ${url}`);
    const { port, pathname, search } = new URL(url);
    const onward = send({ host: '127.0.0.1', port, path: pathname + search, method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode!, reply.headers)),
    );
    request.pipe(onward.on('error', () => response.writeHead(502).end()));
  });
  server.on('connect', ({ url, headers }, socket) => {
    const isKnown = headers['proxy-authorization'] === login;
    if (isKnown) seen.push(`CONNECT ${url}`);
    socket.on('error', () => {}).end(`HTTP/1.1 ${isKnown ? 403 : 407} No\r\n\r\n`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { host, url: `http://ops:${encodeURIComponent(PROXY_PASSWORD)}@${host}`, seen };
}

/** The same server, by a name that only the proxy can resolve. */
export const behindProxy = (url: string) => url.replace('127.0.0.1', 'behind-proxy.invalid');
