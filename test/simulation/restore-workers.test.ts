import { expect, test } from 'vitest';
import type { Cast } from '../../simulation/scenario.js';
import { CP, done, NEXT_WORKER, tell, WORKER } from './support.js';

const RESTORE = { name: 'restore' } as const;

/** The workers whose kubelet still runs on what it had read before the last reset. */
function stale({ world }: Cast): string[] {
  const { entries } = world.stage;
  const since = entries.slice(entries.findLastIndex((entry) => entry.kind === 'act' && entry.act === 'reset-etcd'));
  const hasStarted = (name: string) =>
    since.some((entry) => entry.kind === 'act' && entry.act === 'start-k3s' && entry.node === name);
  return world.hosts.filter(({ name, k3s }) => k3s.runs && !hasStarted(name)).map(({ name }) => name);
}

test('a restore restarts k3s on each worker once, after the control plane is back', () =>
  tell({}, async (cast) => {
    await cast.operator.run({ name: 'snapshot' });
    expect(await cast.operator.run(RESTORE)).toMatchObject({ exit: 0 });
    expect(done(cast, 'start-k3s')).toEqual([CP, ...cast.world.hosts.map(({ name }) => name).filter((n) => n !== CP)]);
  }));

test('a worker that SSH does not reach fails the restore by name, and the others are restarted', () =>
  tell({}, async (cast) => {
    await cast.operator.run({ name: 'snapshot' });
    cast.world.host(WORKER).sshdIsDown = true;
    const { exit, message } = await cast.operator.run(RESTORE);
    expect(exit).toBe(1);
    expect(message).toMatch(new RegExp(`not restarted on ${WORKER}[^]*systemctl restart k3s-agent`));
    expect(stale(cast)).toEqual([WORKER]);
  }));

test('a worker that is out of reach only at first is restarted all the same', () =>
  tell({}, async (cast) => {
    await cast.operator.run({ name: 'snapshot' });
    const host = cast.world.host(WORKER);
    host.sshdIsDown = true;
    const run = cast.operator.start(RESTORE).at('step:clean up', () => void (host.sshdIsDown = false));
    expect(await run.ended).toMatchObject({ exit: 0 });
    expect(stale(cast)).toEqual([]);
  }));

test('an agent that crashes after its restart is given up on soon, with its journal', () =>
  tell({}, async (cast) => {
    await cast.operator.run({ name: 'snapshot' });
    cast.fault('kubelet-crash', WORKER);
    cast.world.host(WORKER).files.set('/etc/rancher/k3s/config.yaml.d/50.yaml', '  - "kube-reserved=cpu=9"');
    const { exit, message } = await cast.operator.run(RESTORE);
    expect(exit).toBe(1);
    expect(message).toMatch(/keeps crashing[^]*k3s is simulated/);
    expect(stale(cast)).toEqual([]);
  }));

test('an agent that somebody has stopped is not started', () =>
  tell({}, async (cast) => {
    await cast.operator.run({ name: 'snapshot' });
    await cast.meddle('stop-k3s', WORKER);
    expect(await cast.operator.run(RESTORE)).toMatchObject({ exit: 1, message: expect.stringContaining(WORKER) });
    expect(done(cast, 'start-k3s')).not.toContain(WORKER);
  }));

test('a restore that is killed between two workers is finished by its rerun', () =>
  tell({}, async (cast) => {
    await cast.operator.run({ name: 'snapshot' });
    const run = cast.operator.start(RESTORE).at('step:restart k3s-agent', () => run.kill());
    await run.ended;
    expect(stale(cast)).toContain(NEXT_WORKER);
    expect(await cast.operator.run(RESTORE)).toMatchObject({ exit: 0 });
    expect(stale(cast)).toEqual([]);
  }));

test('a restore that cannot reach the API afterwards names the workers and controllers that are left', () =>
  tell({}, async (cast) => {
    await cast.operator.run({ name: 'snapshot' });
    const run = cast.operator.start(RESTORE).at('step:clean up', () => void (cast.world.etcd.isCutOff = true));
    const { exit, message } = await run.ended;
    expect(exit).toBe(1);
    expect(message).toMatch(new RegExp(`do not restore again[^]*${WORKER}[^]*${NEXT_WORKER}[^]*rollout restart`));
  }));

test.each([
  ['answers', false],
  ['is down', true],
])('a worker that is not in the Terraform state is named, where the API %s before the restore', (_, isDown) =>
  tell({}, async (cast) => {
    const { nodes } = cast.world.etcd.data;
    const { metadata, spec, ...rest } = nodes.get(WORKER)!;
    const stranger = { ...rest, metadata: { ...metadata, name: 'autoscaled-1' } };
    nodes.set('autoscaled-1', { ...stranger, spec: { ...spec, providerID: 'hcloud://999' } });
    await cast.operator.run({ name: 'snapshot' });
    if (isDown) await cast.meddle('stop-k3s', CP);
    expect(await cast.operator.run(RESTORE)).toMatchObject({
      exit: 1,
      message: expect.stringMatching(/not restarted on autoscaled-1[^]*not in the Terraform state/),
    });
  }),
);
