import { expect, test, vi } from 'vitest';
import type { Kubernetes } from '../../../clients/kubernetes/port.js';
import { Unreachable } from '../../../model/util/errors.js';
import { Heartbeats } from '../../../runbooks/engine/heartbeats.js';
import { portWith, TestClock } from '../../support/ports.js';
import { sessionWith } from '../../support/session.js';

function oneKubelet() {
  const clock = new TestClock();
  const kubelet = { renewals: 0, reply: 'answers' as 'answers' | 'refuses' | 'times out' };
  const configz = vi.fn(async (_: string, limitMs = 30_000) => {
    if (kubelet.reply === 'answers') return {};
    if (kubelet.reply === 'times out') clock.advance(limitMs);
    throw new Unreachable('No answer.');
  });
  const nodeLease = async () => ({ spec: { renewTime: String(kubelet.renewals) } });
  const kubernetes = portWith<Kubernetes>({ configz, nodeLease } as object);
  const heartbeats = new Heartbeats(sessionWith({}, { clock, kubernetes }).session);
  const renew = () => (clock.advance(10_000), kubelet.renewals++);
  return { clock, kubelet, configz, heartbeats, renew };
}

test('a renewal from before a kubelet fell silent does not show that it is alive', async () => {
  const { kubelet, heartbeats, renew } = oneKubelet();
  await heartbeats.listen('a');
  renew();
  kubelet.reply = 'refuses';
  expect([await heartbeats.isAlive('a'), await heartbeats.wasAliveAfter('a', 0)]).toEqual([false, false]);
  renew();
  expect([await heartbeats.isAlive('a'), await heartbeats.wasAliveAfter('a', 0)]).toEqual([true, true]);
});

test('a kubelet that stops, comes back and stops again is noticed both times', async () => {
  const { kubelet, heartbeats, renew } = oneKubelet();
  const seen = [];
  for (const reply of ['refuses', 'answers', 'refuses'] as const) {
    if (reply === 'answers') renew();
    kubelet.reply = reply;
    seen.push(await heartbeats.isAlive('a'));
  }
  expect(seen).toEqual([false, true, false]);
});

test('a kubelet behind a firewall costs one short timeout, and is alive for 30 seconds per renewal', async () => {
  const { clock, kubelet, configz, heartbeats, renew } = oneKubelet();
  kubelet.reply = 'times out';
  expect([await heartbeats.isAlive('a'), clock.now()]).toEqual([false, 5000]);
  renew();
  expect(await heartbeats.isAlive('a')).toBe(true);
  clock.advance(21_000);
  expect(await heartbeats.isAlive('a')).toBe(false);
  expect(configz).toHaveBeenCalledOnce();
});

test('a kubelet that never answers was alive after a date only if it has renewed its lease since', async () => {
  const { clock, kubelet, heartbeats, renew } = oneKubelet();
  kubelet.reply = 'refuses';
  await heartbeats.isAlive('a');
  renew();
  const date = clock.date();
  expect(await heartbeats.wasAliveAfter('a', date)).toBe(false);
  renew();
  clock.advance(60_000);
  expect(await heartbeats.wasAliveAfter('a', date)).toBe(true);
});
