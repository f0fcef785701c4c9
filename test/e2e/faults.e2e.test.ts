// One lab serves every fault: each test ends with a finished resize and a healthy cluster.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import type { FaultName } from '../../lab/faults.js';
import { expectCleanLedger, type Lab, startLab } from '../support/lab.js';
import { editYaml, expectAtRest, expectExit, MARKER, nodeOf, serverOf, stepStarted } from '../support/resize.js';

let lab: Lab;
beforeAll(async () => void (lab = await startLab()));
afterAll(() => lab?.down());
beforeEach(async () => {
  await lab.clearFaults();
  await lab.resetLedger();
});

const TYPES = ['cax11', 'cax21', 'cax31', 'cax41'];
const DISKS = [40, 80, 160, 320];
const WORKER = 'lab-worker-nbg1-2';

type Resize = Awaited<ReturnType<typeof resizeOf>>;

/** A node that keeps its disk can go back and forth for ever. */
async function resizeOf(node: string, { keepDisk = true, type = '' } = {}) {
  const server = await serverOf(lab, node);
  const from: string = server.server_type.name;
  const smallest = TYPES[DISKS.indexOf(server.primary_disk_size)]!;
  const to = type || (from === smallest ? TYPES[TYPES.indexOf(from) + 1]! : smallest);
  editYaml(lab, 'cluster.yaml', { 'pools.worker-nbg1.keepDisk': keepDisk });
  return { node, from, to, args: ['apply', '--to', to, node, '--yes', '--accept', 'downsize'] };
}

/** Runs a resize into a fault, with short limits for the step that is to fail. */
async function runInto(fault: FaultName, { args }: Resize, limits: Record<string, string> = {}): Promise<string> {
  await lab.fault(fault);
  const timeouts = Object.fromEntries(Object.entries(limits).map(([key, limit]) => [`timeouts.${key}`, limit]));
  const restore = editYaml(lab, 'rescale.yaml', timeouts);
  return expectExit(await lab.cli(args).finally(restore), 1).stderr;
}

async function expectRerunFinishes({ node, to, args }: Resize, expected = {}) {
  await lab.clearFaults();
  expectExit(await lab.cli(args), 0);
  expect((await serverOf(lab, node)).server_type.name).toBe(to);
  expectCleanLedger(await lab.ledger(), { typeChanges: 1, ...expected });
  await expectAtRest(lab);
}

async function expectGetsThrough(faults: FaultName[], { args }: Resize, k3sRestarts: number): Promise<string> {
  for (const fault of faults) await lab.fault(fault);
  const { stderr } = expectExit(await lab.cli(args), 0);
  await lab.clearFaults();
  expectCleanLedger(await lab.ledger(), { typeChanges: 1, k3sRestarts });
  await expectAtRest(lab);
  return stderr;
}

async function nodesWith(namespace: string, selector = ''): Promise<string[]> {
  const nodes = await lab.kubectl(['get', 'pods', '-n', namespace, '-l', selector, '-o=jsonpath={..nodeName}']);
  return nodes.split(' ');
}

const replicaNode = async () => (await nodesWith('db', 'cnpg.io/instanceRole=replica'))[0]!;

// These five grow a disk, which a node can do three times.
test.each<[FaultName, string, RegExp]>([
  ['disk-not-grown', 'lab-worker-nbg1-0', /did not grow all the way: block device is 38\.1 GiB/],
  ['filesystem-stuck', 'lab-worker-nbg1-1', /did not grow all the way: filesystem is 37\.3 GiB/],
])('%s fails with the layer named, and the node stays cordoned', async (fault, node, message) => {
  const resize = await resizeOf(node, { keepDisk: false });
  expect(await runInto(fault, resize)).toMatch(message);
  expectCleanLedger(await lab.ledger(), { typeChanges: 1, nodesCordoned: [node] });
  await expectRerunFinishes(resize, { cordons: 1 });
});

test.each<[FaultName, string, RegExp]>([
  ['partition-not-grown', 'lab-worker-nbg1-0', /partition is .* Growing it/],
  ['filesystem-not-grown', 'lab-worker-nbg1-1', /filesystem is .* Growing it/],
  ['stale-capacity', WORKER, /k3s is restarted/],
])('%s is mended, with one restart of k3s', async (fault, node, message) => {
  expect(await expectGetsThrough([fault], await resizeOf(node, { keepDisk: false }), 1)).toMatch(message);
});

test.each<FaultName[]>([['stays-off', 'ssh-drops'], ['rate-limited'], ['api-flaky']])(
  'the run gets through %s by itself',
  async (...faults) => void (await expectGetsThrough(faults, await resizeOf(WORKER), 0)),
);

test('no stock, a damaged snapshot and a missing one each stop the run before the cordon', async () => {
  // The types that are in use stay in stock.
  const resize = await resizeOf(WORKER, { type: 'cax41' });
  for (const [fault, message] of [
    ['out-of-stock', /cax\d1 is not available in nbg1: it is sold out/],
    ['snapshot-corrupt', /snapshot pre-cax\d1-\S+ from lab-control-plane-0 is damaged/],
    ['snapshot-missing', /no snapshot|not saved|saved nothing|saved no/i],
  ] as const) {
    await lab.clearFaults();
    expect(await runInto(fault, resize)).toMatch(message);
    expectCleanLedger(await lab.ledger(), { typeChanges: 0, cordons: 0, hetznerWrites: 0 });
  }
  await expectRerunFinishes(resize);
});

test('a blocked drain names the pod and the budget, and our cordon is lifted', async () => {
  // The limit covers a switchover too, so take a node that needs none.
  const [primary] = await nodesWith('db', 'cnpg.io/instanceRole=primary');
  await lab.kubectl(['rollout', 'restart', '-n=web', 'deployment/web']);
  await lab.kubectl(['rollout', 'status', '-n=web', 'deployment/web']);
  const node = (await nodesWith('web')).find((name) => name !== primary && name.includes('worker'))!;
  const resize = await resizeOf(node);
  const stderr = await runInto('blocked-drain', resize, { drain: '2s' });
  expect(stderr).toMatch(/did not drain in 2s.*budget web\/web/);
  expect(stderr).toMatch(/did not drain.*web\/web-/);
  expect(stderr).toContain('the server was not touched, and our cordon is lifted');
  expectCleanLedger(await lab.ledger(), { typeChanges: 0, cordons: 1, hetznerWrites: 0 });
  await expectRerunFinishes(resize);
});

test('a volume that does not detach keeps the server on', async () => {
  const resize = await resizeOf(await replicaNode());
  const stderr = await runInto('volume-stuck', resize, { detach: '1s', answer: '5s' });
  expect(stderr).toMatch(/step "volumes detached" did not pass.*db\/postgres/);
  expectCleanLedger(await lab.ledger(), { typeChanges: 0, cordons: 1, hetznerWrites: 0 });
  await lab.clearFaults();
  await lab.kubectl(['wait', '-n=db', 'pods', '--all', '--for=condition=Ready', '--timeout=2m']);
  await expectRerunFinishes(resize);
});

test('after a change that is refused, or fails, the node is back in service at its old type', async () => {
  const resize = await resizeOf(WORKER);
  for (const fault of ['change-refused', 'change-fails'] as const) {
    await lab.clearFaults();
    const stderr = await runInto(fault, resize);
    expect(stderr).toContain(`is running, verified and back in service as ${resize.from}`);
    expect(stderr).toContain('config and server differ');
    expectCleanLedger(await lab.ledger(), { typeChanges: 0 });
    await expectAtRest(lab);
  }
  await expectRerunFinishes(resize);
});

test('a guest that ignores the shutdown has its power cut only by consent', async () => {
  const resize = await resizeOf(WORKER);
  expect(await runInto('shutdown-ignored', resize, { shutdown: '1s' })).toMatch(
    /power was not cut.*--accept hard-poweroff/s,
  );
  expectCleanLedger(await lab.ledger(), { typeChanges: 0, nodesCordoned: [WORKER] });
  await expectRerunFinishes(resize);

  await lab.resetLedger();
  await lab.fault('shutdown-ignored');
  const restore = editYaml(lab, 'rescale.yaml', { 'timeouts.shutdown': '2s' });
  expectExit(await lab.cli([...(await resizeOf(WORKER)).args, '--accept', 'hard-poweroff']).finally(restore), 0);
  expectCleanLedger(await lab.ledger(), { typeChanges: 1, hardPowerCuts: 1 });
});

test('a node that never boots stays cordoned and marked, with what there is to know about it', async () => {
  const resize = await resizeOf(WORKER);
  const stderr = await runInto('never-boots', resize, { boot: '1s' });
  expect(stderr).toMatch(
    /"guest" got no answer.*Hetzner:\n +running.*change_server_type.*Node conditions:.*Node events:.*k3s journal:/s,
  );
  expect(stderr).toContain('It stays cordoned and marked');
  expect((await nodeOf(lab, WORKER)).metadata.annotations).toHaveProperty([MARKER]);
  expectCleanLedger(await lab.ledger(), { typeChanges: 1, nodesCordoned: [WORKER] });
  await expectRerunFinishes(resize, { cordons: 1 });
});

test('a state lock is explained and never forced, and a stale plan is made again', async () => {
  const resize = await resizeOf(WORKER);
  const cwd = join(lab.dir, 'cdktf.out/stacks/lab');
  // An apply holds the state lock while it asks, and gives up when its input ends.
  const asking = ['apply', '-input=true', '-replace=hcloud_server.worker-nbg1_0'];
  const holder = spawn('tofu', asking, { cwd, env: lab.env, stdio: ['pipe', 'pipe', 'ignore'] });
  let said = '';
  holder.stdout.on('data', (text) => (said += text));
  await expect.poll(() => said, { timeout: 60_000 }).toContain('Enter a value');
  const restore = editYaml(lab, 'rescale.yaml', { 'timeouts.plan': '1s' });
  const { stderr } = expectExit(await lab.cli(resize.args).finally(restore), 1);
  expect(stderr).toMatch(/state is locked by .*force-unlock [\da-f-]{36}/s);
  holder.stdin.end();
  await once(holder, 'exit');
  expectCleanLedger(await lab.ledger(), { typeChanges: 0, cordons: 0, hetznerWrites: 0 });

  // Somebody's refresh writes the state between our plan and our apply, once.
  const meddler = join(lab.dir, 'meddler');
  const meddle = 'touch "$0.done"; tofu apply -refresh-only -auto-approve >/dev/null';
  writeFileSync(meddler, `#!/bin/sh\nif [ "$1" = apply ] && [ ! -e "$0.done" ]; then ${meddle}; fi\nexec tofu "$@"\n`, {
    mode: 0o755,
  });
  const { stdout } = expectExit(await lab.cli([...resize.args, '--terraform', meddler, '--format', 'json']), 0);
  expect(stdout).toContain('the plan was made and inspected again');
  expectCleanLedger(await lab.ledger(), { typeChanges: 1 });
});

test('Ctrl-C before the shutdown lifts the cordon; SIGTERM after it ends with the server on and in service', async () => {
  const resize = await resizeOf(await replicaNode());
  await lab.fault('volume-stuck');
  const early = lab.startCli([...resize.args, '--format', 'json']);
  await early.printed(stepStarted('volumes detached'));
  early.signal('SIGINT');
  await early.printed(stepStarted('uncordon'));
  await lab.clearFaults();
  expect(expectExit(await early.finished, 1).stderr).toContain('Stopped by SIGINT');
  expectCleanLedger(await lab.ledger(), { typeChanges: 0, hetznerWrites: 0 });

  const late = lab.startCli([...resize.args, '--format', 'json']);
  await late.printed(stepStarted('apply'));
  late.signal('SIGTERM');
  expectExit(await late.finished, 1);
  expectCleanLedger(await lab.ledger(), { typeChanges: 1 });
  await expectRerunFinishes(resize);
});
