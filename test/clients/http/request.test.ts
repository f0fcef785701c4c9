import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { Hetzner } from '../../../clients/hetzner/hetzner.js';
import { request } from '../../../clients/http/request.js';
import { messageOf } from '../../../model/util/errors.js';
import { Webhook } from '../../../runbooks/operator/webhook.js';
import { testCloud, TOKEN } from '../../support/lab-cloud.js';
import { behindProxy, startProxy } from '../../support/proxy.js';
import { startReceiver } from '../../support/receiver.js';

afterEach(() => void vi.unstubAllEnvs());

const hetznerAt = (endpoint: string, env: NodeJS.ProcessEnv) =>
  new Hetzner({ env: { HCLOUD_ENDPOINT: endpoint, HCLOUD_TOKEN: TOKEN, ...env }, retryMs: 1 });

test('Hetzner is reached through the proxy, with its login', async () => {
  const [{ cloud }, proxy] = await Promise.all([testCloud(), startProxy()]);
  const endpoint = behindProxy(cloud.endpoint);
  expect(await hetznerAt(endpoint, { http_proxy: proxy.url }).pricing()).toMatchObject({ currency: 'EUR' });
  expect(proxy.seen).toEqual([`GET ${endpoint}/pricing`]);
});

test('HTTPS asks for a tunnel, and a refusal names the proxy but not its password', async () => {
  const proxy = await startProxy();
  const failureWith = (HTTPS_PROXY: string) =>
    hetznerAt('https://behind-proxy.invalid/v1', { HTTPS_PROXY }).pricing().catch(messageOf);
  const messages = [await failureWith(proxy.url), await failureWith(`http://ops:zq7%wrong@${proxy.host}`)];
  expect(proxy.seen).toContain('CONNECT behind-proxy.invalid:443');
  expect(messages).toEqual([
    expect.stringMatching(`through the proxy ${proxy.host} of HTTPS_PROXY.*403`),
    expect.stringMatching(`through the proxy ${proxy.host} of HTTPS_PROXY.*407`),
  ]);
  expect(messages.join()).not.toContain('zq7');
});

test.each(['hangs up', 'stays silent'])('a proxy that %s is asked once, and no connection is left', async (manner) => {
  const limit = new AbortController();
  const closings: Promise<unknown>[] = [];
  const server = createServer((socket: Socket) => {
    closings.push(once(socket, 'close'));
    socket.once('data', () => (manner === 'hangs up' && closings.length < 3 ? socket.end() : limit.abort()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const env = { HTTPS_PROXY: `127.0.0.1:${(server.address() as AddressInfo).port}` };
  const options = {
    method: 'GET',
    headers: {},
    body: undefined,
    redirect: 'error',
    signal: limit.signal,
    env,
  } as const;
  await expect(request('https://behind-proxy.invalid', options, (reply) => reply.text())).rejects.toThrow();
  expect(await Promise.all(closings)).toHaveLength(1);
});

test('the webhook is reached through the proxy', async () => {
  const [{ url, received }, proxy] = await Promise.all([startReceiver(), startProxy()]);
  for (const name of ['NO_PROXY', 'no_proxy']) vi.stubEnv(name, '');
  vi.stubEnv('HTTP_PROXY', proxy.url);
  const problems: string[] = [];
  const run = { id: 'r1', command: 'apply', by: 'op@laptop' };
  await new Webhook(behindProxy(url), run, (problem) => problems.push(problem), 30_000).end('failed', 'No.');
  expect({ problems, received }).toMatchObject({ problems: [], received: [{ event: 'failed' }] });
});
