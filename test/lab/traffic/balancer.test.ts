import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { Balancer } from '../../../lab/traffic/balancer.js';
import { requestPage } from '../../../lab/traffic/request.js';

async function webServer(name: string) {
  const self = { port: 0, status: 200 };
  const server = createServer((_, response) => response.writeHead(self.status).end(name)).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return Object.assign(self, { port: (server.address() as AddressInfo).port });
}

test('it takes its targets in turn, drops one that fails its checks, and fails requests when it has none', async () => {
  const [a, b] = [await webServer('a'), await webServer('b')];
  let targets = [a.port, b.port];
  const balancer = new Balancer(() => targets, 10);
  onTestFinished(() => balancer.close());
  const port = await balancer.listen();
  const twice = async () => [await requestPage(port, 30_000), await requestPage(port, 30_000)];
  expect(await twice()).toEqual([{ answeredBy: 'a' }, { answeredBy: 'b' }]);

  a.status = 500;
  await expect.poll(() => balancer.healthyTargets(), { timeout: 30_000 }).toEqual([b.port]);
  expect(await twice()).toEqual([{ answeredBy: 'b' }, { answeredBy: 'b' }]);

  targets = [];
  expect(await requestPage(port, 30_000)).toEqual({ problem: expect.any(String) });
});
