// One lab, and one story: each test starts where the last one ended.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { REFERENCE_SETTINGS, sectionText } from '../../model/kubelet/section.js';
import { expectReferenceKubelets, nodesWith } from '../support/kubelet.js';
import { expectCleanLedger, type Lab, startLab } from '../support/lab.js';
import { expectAtRest, expectEmptyPlan, expectExit, stepStarted } from '../support/resize.js';

const APPLY = ['kubelet', 'apply', '--yes', '--accept', 'api-downtime'];
const DROP_INS = '/etc/rancher/k3s/config.yaml.d';
const UNTOUCHED = { typeChanges: 0, evictions: 0, hetznerWrites: 0 };

let lab: Lab;
let controlPlane: string;

beforeAll(async () => {
  lab = await startLab({ workers: 2 });
  controlPlane = lab.servers[0]!.name;
  edit((text) => `${text}\n${sectionText(REFERENCE_SETTINGS)}`);
});
afterAll(() => lab?.down());
beforeEach(async () => {
  await lab.clearFaults();
  await lab.resetLedger();
});

function edit(change: (text: string) => string) {
  const file = join(lab.dir, 'cluster.yaml');
  writeFileSync(file, change(readFileSync(file, 'utf8')));
}

const ourFiles = async (node: string) => (await lab.ssh(node, `ls ${DROP_INS}`)).stdout.match(/90-.*/g) ?? [];

async function killAt(step: string, args: string[]) {
  const run = lab.startCli([...args, '--format', 'json']);
  await run.printed(stepStarted(step));
  run.signal('SIGKILL');
  await run.finished;
}

test('nodes of 4 GB are refused, with the reason, and nothing changes', async () => {
  const result = await lab.cli(APPLY);
  expectExit(result, 1);
  expect(result.stderr).toMatch(
    /REFUSED \[node-too-small\] On all 3 nodes: .* is in use \(80%\).* --accept tight-memory/,
  );
  expect(result.stderr).toMatch(/warning \[setting-lost\].*evictionHard.imagefs.available is 5%/);
  expect(result.stderr).toContain('warning [no-pod-grace-period]');
  expectCleanLedger(await lab.ledger(), { ...UNTOUCHED, cordons: 0, k3sRestarts: 0 });
  expect(await ourFiles(controlPlane)).toEqual([]);
});

test('reservations wait for the resize', async () => {
  edit((text) => text.replaceAll('cax11', 'cax21'));
  const refused = await lab.cli(['kubelet', 'check', '--format', 'json']);
  expectExit(refused, 1);
  expect(JSON.parse(refused.stdout).concerns).toContainEqual(
    expect.objectContaining({ rule: 'resize-pending', severity: 'refusal', risk: 'tight-memory' }),
  );
  expectExit(await lab.cli(['apply', '--yes', '--accept', 'api-downtime']), 0);
});

test('a later file that would beat ours is refused, and so is downtime without consent', async () => {
  await lab.ssh('worker-nbg1/1', `mkdir -p ${DROP_INS} && tee ${DROP_INS}/99-mine.yaml`, {
    input: 'kubelet-arg+: [kube-reserved=memory=1Gi]\n',
  });
  const result = await lab.cli(['kubelet', 'apply', '--yes']);
  await lab.ssh('worker-nbg1/1', `rm ${DROP_INS}/99-mine.yaml`);
  expectExit(result, 1);
  expect(result.stderr.match(/REFUSED \[.*?\]/g)).toEqual(['REFUSED [overridden]', 'REFUSED [api-downtime]']);
  expect(result.stderr).toContain(
    `kubeReserved.memory is to be 300Mi, but would be 1Gi, from ${DROP_INS}/99-mine.yaml`,
  );
});

test('a kubelet that crashes is rolled back, and no other node is touched', async () => {
  await lab.fault('kubelet-crash');
  const result = await lab.cli(APPLY);
  expectExit(result, 1);
  const ledger = await lab.ledger();
  const [first, ...others] = nodesWith(ledger, 'cordon', 'k3s-restart', 'k3s-crash');
  expect([first, others]).toEqual([expect.stringContaining('worker'), []]);
  expect(result.stderr).toContain(`${first} was rolled back`);
  expect(result.stderr).toContain('failed to start ContainerManager');
  expect(await ourFiles(first!)).toEqual([]);
  expectCleanLedger(ledger, UNTOUCHED);
  await expectAtRest(lab);
});

test('a run killed with a bad file on the only control plane is rolled back by the rerun, from SSH alone', async () => {
  await lab.fault('kubelet-crash');
  await killAt('k3s stays up', [...APPLY, 'control-plane']);
  expect((await lab.run('kubectl', ['get', '--raw=/readyz'])).code).not.toBe(0);
  expect(await ourFiles(controlPlane)).toHaveLength(2);

  const rerun = await lab.secondCheckout().cli(APPLY);
  expectExit(rerun, 1);
  expect(rerun.stderr).toContain('It was rolled back');
  expect(await ourFiles(controlPlane)).toEqual([]);
  expect(nodesWith(await lab.ledger(), 'cordon', 'k3s-restart')).toEqual([controlPlane]);
  await expectAtRest(lab);
});

test('abort takes an unfinished change back', async () => {
  await killAt('k3s stays up', [...APPLY, 'worker-nbg1/0']);
  expectExit(await lab.cli(['abort', 'worker-nbg1/0', '--yes']), 0);
  expect(await ourFiles('worker-nbg1/0')).toEqual([]);
  await expectAtRest(lab);
  const verified = await lab.cli(['kubelet', 'verify', 'worker-nbg1/0']);
  expectExit(verified, 1);
  expect(verified.stdout).toContain('kubeReserved.memory is not set, and should be 300Mi');
});

test('the settings reach every node, through kills, with no pod evicted and no server changed', async () => {
  for (const step of ['write', 'restart k3s', 'settings in force', 'unmark']) await killAt(step, APPLY);
  expectExit(await lab.cli(APPLY), 0);

  await expectReferenceKubelets(lab);
  const ledger = await lab.ledger();
  expectCleanLedger(ledger, { ...UNTOUCHED, minReadyPostgres: 2 });
  expect(nodesWith(ledger, 'pod-evicted', 'pod-deleted')).toEqual([]);
  expect(ledger.events.filter(({ type }) => type === 'switchover')).toHaveLength(1);
  expect(nodesWith(ledger, 'k3s-restart').at(-1)).toBe(controlPlane);
  expect(await ourFiles(controlPlane)).toEqual(['90-k3s-rescale-kubelet.yaml']);
  await expectAtRest(lab);
  await expectEmptyPlan(lab);
});

test('a second run restarts nothing', async () => {
  const result = await lab.cli(['kubelet', 'apply', '--yes']);
  expectExit(result, 0);
  expect(result.stdout).toContain('Nothing to do');
  expectCleanLedger(await lab.ledger(), { ...UNTOUCHED, cordons: 0, k3sRestarts: 0 });
});

test('a watch outlasts a gap in the API, and ends at an OOM kill, naming the container', async () => {
  expectExit(await lab.cli(['kubelet', 'verify']), 0);
  const watch = lab.startCli(['kubelet', 'verify', '--watch', '1h', '--interval', '200ms', '--verbose']);
  await watch.printed(/configz/);
  await lab.ssh(controlPlane, 'systemctl stop k3s');
  await watch.printed(/Could not look/);
  await lab.ssh(controlPlane, 'systemctl start k3s');
  await watch.printed(/Answering again/);
  await lab.fault('oom-kill', 'worker-nbg1/1');

  const result = await watch.finished;
  expectExit(result, 1);
  expect(result.stdout).toMatch(/^gap of \d/m);
  expect(result.stdout).toMatch(/^REGRESSION \[oom-kill\] container \S+ of \S+ on lab-worker-nbg1-1 was OOM-killed/m);
});
