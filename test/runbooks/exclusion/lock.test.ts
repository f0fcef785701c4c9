import { spawn, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { systemClock } from '../../../clients/workstation/clock.js';
import type { Clock } from '../../../clients/workstation/port.js';
import { fateOf, type ProcessId, thisProcess } from '../../../clients/workstation/process.js';
import { thisMachine } from '../../../clients/workstation/this-machine.js';
import { Unreachable } from '../../../model/util/errors.js';
import { acquireLock, describeHolder, type LockOptions } from '../../../runbooks/exclusion/acquire.js';
import { LockLost } from '../../../runbooks/exclusion/lock.js';
import { MemoryCluster } from '../../support/memory-cluster.js';

const LEASE = 'leases/k3s-rescale';
const timing = { durationSeconds: 20, renewMs: 5, pollMs: 5 };
let api: MemoryCluster;

beforeEach(() => {
  api = new MemoryCluster();
});

const access = (clock = systemClock) => ({ kubernetes: api, clock, workstation: thisMachine() });

async function acquire(holder: string, options: Partial<LockOptions> = {}, clock?: Clock) {
  const lock = await acquireLock(access(clock), { holder, timing, ...options });
  onTestFinished(() => lock.release());
  return lock;
}

/** Counts as dead after 10 looks that find it unchanged. Its clock is years ahead. */
function rivalWrites(process: ProcessId = { machine: 'another', pid: 1 }) {
  const annotations = { 'k3s-rescale/holder': 'ci@runner', 'k3s-rescale/process': JSON.stringify(process) };
  const spec = { holderIdentity: 'rival', leaseDurationSeconds: 0.05, acquireTime: '2099-01-01T00:00:00.000000Z' };
  api.put('leases', { metadata: { name: 'k3s-rescale', annotations }, spec });
}

const count = (verb: string) => api.calls.filter((call) => call === verb).length;
const gap = () => {
  throw new Unreachable('no API');
};
const endedPid = () => spawnSync(process.execPath, ['--version']).pid;

test('the lock shows its holder, is renewed, and leaves nothing behind', async () => {
  const lock = await acquire('ops@laptop');
  expect(await describeHolder(access())).toMatch(/^ops@laptop, since \d{4}-.*:\d\dZ$/);
  await vi.waitUntil(() => count('replace') >= 2, { timeout: 30_000 });
  await lock.release();
  expect(api.objects.size).toBe(0);
  await expect(lock.assertHeld()).rejects.toThrow(LockLost);
});

test.each([
  ['a free lock', () => {}],
  ["a dead holder's lock", () => rivalWrites()],
])('of two runs that go for %s, one wins and the other names it', async (_, arrange) => {
  arrange();
  const results = await Promise.allSettled([acquire('first'), acquire('second')]);
  const losses = results.filter((result) => result.status === 'rejected');
  expect(losses).toHaveLength(1);
  expect(losses[0]?.reason.message).toContain(
    `Another run holds the lock on this cluster: ${await describeHolder(access())}.`,
  );
});

test('a holder elsewhere that renews keeps the lock', async () => {
  rivalWrites();
  api.before = () => count('read') === 9 && rivalWrites();
  await expect(acquire('us')).rejects.toThrow('ci@runner, since 2099-01-01T00:00:00Z.\nNothing was changed.');
  expect(api.calls).toEqual(Array(9).fill('read'));
});

test('a holder elsewhere that does not renew is taken over, whatever its clock says', async () => {
  rivalWrites();
  const onWait = vi.fn();
  await acquire('us', { onWait });
  expect(onWait).toHaveBeenCalledWith(expect.stringContaining('held by ci@runner'));
  expect(await describeHolder(access())).toMatch(/^us,/);
});

test('after an API gap the holder gets its whole time again', async () => {
  rivalWrites();
  api.before = () => {
    if (count('read') >= 8 && count('read') < 20) gap();
    if (count('read') === 28) rivalWrites();
  };
  await expect(acquire('us')).rejects.toThrow('ci@runner');
});

test('a lock that is released during the wait is taken', async () => {
  rivalWrites();
  api.before = (verb) => verb === 'read' && count('read') === 3 && api.objects.delete(LEASE);
  await acquire('us');
  expect(api.calls).toEqual(['read', 'read', 'read', 'create']);
});

test("a killed process's last renewal, which arrives during the takeover, does not make it count as alive", async () => {
  const killed = { ...thisProcess(), pid: endedPid() };
  rivalWrites(killed);
  api.before = () => api.calls.join() === 'read,replace' && rivalWrites(killed);
  await acquire('us');
  expect(await describeHolder(access())).toMatch(/^us, since/);
});

test('a dead process of this machine is taken over at once', async () => {
  rivalWrites({ ...thisProcess(), pid: endedPid() });
  expect(await describeHolder(access())).toBeUndefined();
  await acquire('us');
  expect(api.calls).toEqual(['read', 'read', 'replace']);
});

test('a process id says nothing about another machine', () => {
  expect(fateOf({ machine: 'another', pid: endedPid() })).toBe('unknown');
});

test.runIf(process.platform === 'linux')('a process id that was reused is told from its first owner', () => {
  expect([fateOf(thisProcess()), fateOf({ ...thisProcess(), started: '1' })]).toEqual(['alive', 'dead']);
});

test('the wait ends when the run is stopped', async () => {
  rivalWrites();
  const stop = new AbortController();
  await expect(acquire('us', { signal: stop.signal, onWait: () => stop.abort(new Error('stopped')) })).rejects.toThrow(
    'stopped',
  );
});

test('API downtime is "could not ask", and the lock outlives it', async () => {
  const lock = await acquire('us');
  api.before = gap;
  await expect(lock.assertHeld()).rejects.toThrow(Unreachable);
  await expect(lock.release()).rejects.toThrow(Unreachable);
  api.before = () => {};
  await lock.release();
  expect(api.objects.size).toBe(0);
});

test('renewing goes on by itself after a gap', async () => {
  await acquire('us');
  const version = () => api.objects.get(LEASE)?.metadata.resourceVersion;
  const before = version();
  api.before = () => count('replace') < 5 && gap();
  await expect.poll(version, { timeout: 30_000 }).not.toBe(before);
});

test.each(['create', 'replace'])('a lost reply to %s does not lose the lock', async (lost) => {
  api.after = (verb) => verb === lost && count(lost) === 1 && gap();
  const lock = await acquire('us');
  await lock.assertHeld().catch(() => {});
  await expect(lock.assertHeld()).resolves.toBeUndefined();
});

test("a lock that was taken over says by whom, and its release spares the rival's", async () => {
  const lock = await acquire('us');
  rivalWrites();
  await expect(lock.assertHeld()).rejects.toThrow('is now held by ci@runner');
  await lock.release();
  expect(api.objects.get(LEASE)?.spec?.holderIdentity).toBe('rival');
});

test('a lock that was deleted is lost, and is not written back', async () => {
  const lock = await acquire('us');
  api.objects.delete(LEASE);
  await expect(lock.assertHeld()).rejects.toThrow('was deleted');
  expect(api.objects.size).toBe(0);
});

describe('a process that was stopped', () => {
  const START = Date.parse('2026-03-01T12:00Z');

  /** Only the date moves, as in a laptop that sleeps, and nothing renews in the background. */
  async function sleeper() {
    let date = START;
    const lock = await acquire('us', {}, { now: () => 0, date: () => date, sleep: () => new Promise(() => {}) });
    return { lock, stopFor: (seconds: number) => (date += seconds * 1000) };
  }

  test("for over three quarters of the Lease's time knows since when, until it has renewed", async () => {
    const { lock, stopFor } = await sleeper();
    stopFor(15);
    expect(lock.asleepSince).toBeUndefined();
    stopFor(16);
    expect(lock.asleepSince).toBe(START + 15_000);
    await lock.assertHeld();
    expect(lock.asleepSince).toBeUndefined();
  });

  test('keeps the date of its first stop while the API does not answer', async () => {
    const { lock, stopFor } = await sleeper();
    api.before = gap;
    for (const seconds of [60, 1, 60]) {
      stopFor(seconds);
      await expect(lock.assertHeld()).rejects.toThrow(Unreachable);
      expect(lock.asleepSince).toBe(START);
    }
    api.before = () => {};
  });

  test('is not one that merely has no API, for however long', async () => {
    const { lock, stopFor } = await sleeper();
    api.before = gap;
    for (let looks = 0; looks < 20; looks++) {
      stopFor(8);
      await expect(lock.assertHeld()).rejects.toThrow(Unreachable);
    }
    expect(lock.asleepSince).toBeUndefined();
    api.before = () => {};
  });

  test('does not trust a reply from before the stop', async () => {
    const { lock, stopFor } = await sleeper();
    api.after = () => {
      api.after = () => {};
      stopFor(60);
      rivalWrites();
    };
    await expect(lock.assertHeld()).rejects.toThrow('is now held by ci@runner');
  });
});

test('a holder that is suspended on this machine is not waited for, and the message says how to go on', async () => {
  const child = spawn('sleep', ['600']);
  onTestFinished(() => void child.kill('SIGKILL'));
  child.kill('SIGSTOP');
  const stat = () => readFileSync(`/proc/${child.pid}/stat`, 'utf8').split(' ');
  await vi.waitUntil(() => stat()[2] === 'T', { timeout: 30_000 });
  const workstation = { ...thisMachine(), process: { ...thisProcess(), pid: child.pid!, started: stat()[21] } };
  (await acquireLock({ ...access(), workstation }, { holder: 'first', timing })).abandon();

  await expect(acquire('second')).rejects.toThrow('It is suspended on this machine: resume it');
});
