// The faults that our real clients must get through or name. The rest are in test/simulation/faults.test.ts.
// One lab serves them all: each test starts from the types that it finds, and ends with a healthy cluster.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import type { FaultName } from '../../lab/faults.js';
import { firstLookAfter, runUntil, runUntilApply } from '../support/held-run.js';
import { expectCleanLedger, type Lab, startLab } from '../support/lab.js';
import { PATIENTLY } from '../support/manifests.js';
import { editYaml, expectAtRest, expectExit, serverOf } from '../support/resize.js';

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
async function resizeOf(node: string, { keepDisk = true } = {}) {
  const server = await serverOf(lab, node);
  const from: string = server.server_type.name;
  const smallest = TYPES[DISKS.indexOf(server.primary_disk_size)]!;
  const to = from === smallest ? TYPES[TYPES.indexOf(from) + 1]! : smallest;
  editYaml(lab, 'cluster.yaml', { 'pools.worker-nbg1.keepDisk': keepDisk });
  return { node, to, args: ['apply', '--to', to, node, '--yes', '--accept', 'downsize'] };
}

async function runInto(fault: FaultName, { args }: Resize): Promise<string> {
  await lab.fault(fault);
  return expectExit(await lab.cli(args), 1).stderr;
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

// These two grow a disk, each of a node that no other test touches.
test('a filesystem that cannot be grown fails with the layer named, and the node stays cordoned', async () => {
  const resize = await resizeOf('lab-worker-nbg1-0', { keepDisk: false });
  expect(await runInto('filesystem-stuck', resize)).toMatch(/did not grow all the way: filesystem is 37\.3 GiB/);
  expectCleanLedger(await lab.ledger(), { typeChanges: 1, nodesCordoned: [resize.node] });
  await expectRerunFinishes(resize, { cordons: 1 });
});

test('a partition and its filesystem are grown, with one restart of k3s', async () => {
  const resize = await resizeOf('lab-worker-nbg1-1', { keepDisk: false });
  expect(await expectGetsThrough(['partition-not-grown'], resize, 1)).toMatch(/partition is .* Growing it/);
});

test.each<{ faults: FaultName[] }>([{ faults: ['stays-off', 'ssh-drops', 'rate-limited'] }, { faults: ['api-flaky'] }])(
  'the run gets through $faults by itself',
  async ({ faults }) => void (await expectGetsThrough(faults, await resizeOf(WORKER), 0)),
);

test.each<[FaultName, RegExp]>([
  ['snapshot-corrupt', /snapshot pre-cax\d1-\S+ from lab-control-plane-0 is damaged/],
  ['snapshot-missing', /exited with 0, but saved no etcd snapshot/],
])('%s stops the run before the cordon', async (fault, message) => {
  expect(await runInto(fault, await resizeOf(WORKER))).toMatch(message);
  expectCleanLedger(await lab.ledger(), { typeChanges: 0, cordons: 0, hetznerWrites: 0 });
});

test('a state lock is explained and never forced, and a stale plan is made again', async () => {
  const resize = await resizeOf(WORKER);
  const cwd = join(lab.dir, 'cdktf.out/stacks/lab');
  // An apply holds the state lock while it asks, and gives up when its input ends.
  const asking = ['apply', '-input=true', '-replace=hcloud_server.worker-nbg1_0'];
  const holder = spawn('tofu', asking, { cwd, env: lab.env, stdio: ['pipe', 'pipe', 'ignore'] });
  let said = '';
  holder.stdout.on('data', (text) => (said += text));
  await expect.poll(() => said, PATIENTLY).toContain('Enter a value');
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

test('Ctrl-C before the shutdown lifts the cordon', async () => {
  const run = await runUntil(lab, (await resizeOf(WORKER)).args, firstLookAfter('cordon'));
  run.signal('SIGINT');
  run.release();
  expect(expectExit(await run.finished, 1).stderr).toContain('Stopped by SIGINT');
  expectCleanLedger(await lab.ledger(), { typeChanges: 0, cordons: 1, hetznerWrites: 0 });
});

test("SIGTERM once Terraform's apply has started ends with the server on and in service", async () => {
  const resize = await resizeOf(WORKER);
  const run = await runUntilApply(lab, resize.args);
  run.signal('SIGTERM');
  run.release();
  expectExit(await run.finished, 1);
  expectCleanLedger(await lab.ledger(), { typeChanges: 1 });
  await expectRerunFinishes(resize);
});
