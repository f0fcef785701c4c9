import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Hetzner } from '../../../clients/hetzner/hetzner.js';
import { Unreachable } from '../../../model/util/errors.js';
import { testCloud, TOKEN } from '../../support/lab-cloud.js';

type Reply = [status: number, body: unknown] | 'hang up';

/** Answers with each reply in turn, and records what it was asked. */
async function hetznerReplying(...replies: Reply[]) {
  const requests: string[] = [];
  const server = createServer((request, response) => {
    requests.push(`${request.method} ${request.url}`);
    const reply = replies.shift()!;
    if (reply === 'hang up') return void request.socket.destroy();
    response.writeHead(reply[0]).end(typeof reply[1] === 'string' ? reply[1] : JSON.stringify(reply[1]));
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close());
  const env = { HCLOUD_ENDPOINT: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, HCLOUD_TOKEN: 'secret' };
  return { hetzner: new Hetzner({ env, retryMs: 1 }), requests };
}

const error = (status: number, code: string): Reply => [status, { error: { code, message: 'no' } }];
const type = (name: string) => ({
  name,
  architecture: 'arm',
  cores: 2,
  memory: 4,
  disk: 40,
  storage_type: 'local',
  prices: [],
});

test('a read gets through rate limits, server errors, a proxy page and a lost reply', async () => {
  const { hetzner } = await hetznerReplying(
    error(429, 'rate_limit_exceeded'),
    error(503, 'unavailable'),
    [502, '<html>'],
    'hang up',
    [200, { pricing: { currency: 'EUR', vat_rate: '19.00', server_backup: { percentage: '20.00' } } }],
  );
  expect(await hetzner.pricing()).toEqual({ currency: 'EUR', vatPercent: 19, backupPercent: 20 });
});

test('a list is read to its last page', async () => {
  const { hetzner, requests } = await hetznerReplying(
    [200, { server_types: [type('a')], meta: { pagination: { next_page: 2 } } }],
    [200, { server_types: [type('b')], meta: { pagination: { next_page: null } } }],
  );
  expect((await hetzner.serverTypes()).map(({ name }) => name)).toEqual(['a', 'b']);
  expect(requests[1]).toContain('page=2');
});

test.each<Reply>(['hang up', error(423, 'locked'), error(409, 'conflict'), error(500, 'server_error')])(
  'a write is sent once, and left to the caller to look at (%j)',
  async (...reply) => {
    const { hetzner, requests } = await hetznerReplying((reply.length === 1 ? reply[0] : reply) as Reply);
    await expect(hetzner.sendPowerAction(7, 'shutdown')).rejects.toThrow(Unreachable);
    expect(requests).toEqual(['POST /servers/7/actions/shutdown']);
  },
);

test('a wrong token is not retried, and is not shown', async () => {
  const { hetzner, requests } = await hetznerReplying(error(401, 'unauthorized'));
  const failure = await hetzner.servers().catch((thrown) => thrown);
  expect(failure.message).toContain('Set HCLOUD_TOKEN to a valid token');
  expect(failure.message).not.toContain('secret');
  expect(requests).toHaveLength(1);
});

test('a reply without its list is an error, never an empty project', async () => {
  const { hetzner } = await hetznerReplying([200, {}]);
  await expect(hetzner.servers()).rejects.toThrow('unexpected');
});

test.each([undefined, 'abc\r'])('the token %j is named as the mistake', (token) => {
  expect(() => new Hetzner({ env: { HCLOUD_TOKEN: token } })).toThrow(/^HCLOUD_TOKEN/);
});

describe("on the lab's stand-in", () => {
  async function withServer() {
    const lab = await testCloud();
    const hetzner = new Hetzner({ env: { HCLOUD_ENDPOINT: lab.cloud.endpoint, HCLOUD_TOKEN: TOKEN } });
    return { ...lab, hetzner, id: await lab.createServer('a') };
  }

  test('a change of type is found behind a page of later actions, and only if it is recent', async () => {
    const { hetzner, post, id } = await withServer();
    expect(await hetzner.hasChangedTypeSince(id, '2026-06-15T06:00:00Z')).toBe(false);
    await post(`/servers/${id}/actions/poweroff`);
    await post(`/servers/${id}/actions/change_type`, { server_type: 'cax21', upgrade_disk: true });
    for (let count = 0; count < 55; count++) await post(`/servers/${id}/actions/change_protection`, {});
    expect(await hetzner.hasChangedTypeSince(id, '2026-06-15T06:00:00Z')).toBe(true);
    expect(await hetzner.hasChangedTypeSince(id, '2999-01-01T00:00:00Z')).toBe(false);
  });

  test('30 days of CPU come in one request, in cores', async () => {
    const { hetzner, cloud, id } = await withServer();
    cloud.backdate(id);
    const { stepMs, points } = await hetzner.cpuHistory(id, Date.now() - 30 * 86_400_000, Date.now());
    expect(Math.round((points.length * stepMs) / 86_400_000)).toBe(30);
    expect(points[0]![1]).toBeCloseTo(0.4);
  });
});
