import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchDirectory } from '../support/command.js';
import { expectCleanLedger, type Lab, processesOf, startLab, startOwnLab } from '../support/lab.js';
import { budget, create, deployment, PATIENTLY, podSpec } from '../support/manifests.js';
import { expectExit, serverOf } from '../support/resize.js';
import { createQueue, podsOf } from '../support/varied-workloads.js';

test('on kube-hetzner, --write edits nothing, a finalizer makes a pass inconclusive, and Ctrl-C leaves nothing', async () => {
  const lab = await startOwnLab({ layout: 'kube-hetzner', workers: 2 });
  const node = lab.servers[1]!.name;
  const held = deployment('held', podSpec(node));
  Object.assign(held.spec.template.metadata, { finalizers: ['example.com/keep'] });
  await create(lab, [held]);
  await expect.poll(() => podsOf(lab), PATIENTLY).toMatchObject([{ ready: true }]);
  const before = readFileSync(join(lab.dir, 'kube.tf'), 'utf8');
  const temporary = scratchDirectory();
  const args = ['rehearse', '--to=cax21', '--write', 'worker-nbg1/0'];

  const { stdout } = expectExit(await lab.cli(args), 1);
  expect(stdout).toMatch(new RegExp(`${node} +cax11 \\S+ cax21 +resized`));
  expect(stdout).toMatch(/finalizers of these pods: default\/held-[^]*The rehearsal is inconclusive/);

  const running = lab.startCli(args, { env: { TMPDIR: temporary } });
  await running.printed(/In the copy: resizing/);
  running.signal('SIGINT');
  expect(expectExit(await running.finished, 1)).toMatchObject({
    stdout: '',
    stderr: expect.stringMatching(/Stopped by SIGINT\.\n$/),
  });
  expect(readdirSync(temporary)).toEqual([]);
  expect(await processesOf(temporary)).toEqual([]);
  expect(readFileSync(join(lab.dir, 'kube.tf'), 'utf8')).toBe(before);
  expectCleanLedger(await lab.ledger(), { typeChanges: 0, hetznerWrites: 0, cordons: 0 });
});

test('the saved copy of plain HCL starts with each pod in its place, and its resize pending, and replaces an unknown operator', async () => {
  const file = join(scratchDirectory(), 'copy.json');
  const source = await startLab({ layout: 'hcl', workers: 2, datastore: 'sqlite' });
  let original: string;
  try {
    await addOperatorsPod(source, 'lab-worker-0');
    original = await placesIn(source);
    const refused = await source.cli([
      'rehearse',
      '--var=worker_type=cax21',
      'worker/0',
      '--max-nodes=0',
      '--save',
      file,
    ]);
    expect(expectExit(refused, 1).stdout).toContain('REFUSED [max-nodes]');
  } finally {
    await source.down();
  }
  // A retired type, on a disk that was kept through an earlier resize; and a type that the lab has never heard of.
  const copy = JSON.parse(readFileSync(file, 'utf8'));
  const x86 = { architecture: 'x86', cores: 4, memoryGb: 8, diskGb: 80 };
  copy.serverTypes.push({ ...x86, name: 'cx32' }, { ...x86, name: 'cx99', cores: 8, memoryGb: 16 });
  Object.assign(copy.servers[0], { type: 'cx32', diskGb: 40, resize: { ...copy.servers[0].resize, to: 'cx99' } });
  writeFileSync(file, JSON.stringify(copy));

  const lab = await startOwnLab({ from: file });
  expect(await placesIn(lab)).toBe(original);
  expect(lab.servers.map(({ node }) => node)).toEqual(['control_plane/0', 'worker/0', 'worker/1']);
  expect(await serverOf(lab, 'lab-worker-0')).toMatchObject({ primary_disk_size: 40, server_type: { name: 'cx32' } });
  const allowed = () => lab.kubectl(['get', 'pdb/queue', '-o=jsonpath={.status.disruptionsAllowed}']);
  await expect.poll(allowed, { ...PATIENTLY, message: "the budget counts through the owner's scale" }).toBe('1');

  expectExit(await lab.cli(['apply', '--yes']), 0);
  const ledger = await lab.ledger();
  expectCleanLedger(ledger, { typeChanges: 1, typeChangesByServer: { 'lab-worker-0': 1 } });
  expect(ledger.summary.evictionsByPod['default/queue-0']).toBe(1);
  expect(ledger.events).toContainEqual(expect.objectContaining({ type: 'switchover', to: 'postgres-2' }));
  expect(await podsOf(lab)).toMatchObject([{ name: 'queue-0', ready: true }]);
});

function placesIn(lab: Lab): Promise<string> {
  return lab.kubectl(['get', 'pods', '-A', '-o=jsonpath={range .items[*]}{.metadata.name}@{.spec.nodeName} {end}']);
}

async function addOperatorsPod(lab: Lab, node: string): Promise<void> {
  await createQueue(lab, podSpec(node));
  await create(lab, [budget('queue', { maxUnavailable: 1 })]);
  await expect.poll(() => podsOf(lab), PATIENTLY).toMatchObject([{ ready: true }]);
}
