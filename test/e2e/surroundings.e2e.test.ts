// What else is at work in a cluster: some of it must be refused, and some must not. Each test has a worker to resize.
import { once } from 'node:events';
import { appendFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { afterAll, afterEach, beforeAll, beforeEach, expect, onTestFinished, test } from 'vitest';
import { apiVersionOf } from '../../lab/kubernetes/api/resources.js';
import { MAINTENANCE_ACTORS } from '../../lab/kubernetes/workloads/maintenance-actors.js';
import { type Checkout, expectCleanLedger, type Lab, startLab } from '../support/lab.js';
import * as make from '../support/manifests.js';
import { clearUpAfterFailure, expectRefusal, expectResize, terraform } from '../support/preflight.js';
import { editText } from '../support/resize.js';

const { create, deployment, podSpec, podsSettled, remove } = make;
const CONTROL_PLANE = 'lab-control-plane-0';
const [FIRST, SECOND, THIRD, FOURTH] = ['lab-worker-0', 'lab-worker-1', 'lab-worker-2', 'lab-worker-3'];
let lab: Lab;

beforeEach(() => lab.resetLedger());
afterEach(({ task }) => task.result?.state === 'fail' && clearUpAfterFailure(lab));
beforeAll(async () => void (lab = await startLab({ layout: 'hcl', workers: 4 })));
afterAll(() => lab?.down());

test('all that would strand the run is named at once, and without it the node is resized', async () => {
  const project = lab.secondCheckout();
  const apply = () => project.cli(['apply', SECOND, '--yes', '--var', 'worker_type=cax21']);
  await keepStateAtLocalhost(project);
  const stopJumping = jumpThrough(project, SECOND, THIRD, '10.0.1.102');
  const causes = [
    make.barePod(hostname().toLowerCase(), podSpec(SECOND)),
    deployment('state', podSpec(SECOND)),
    ...make.exposed('state', 'localhost'),
  ];
  await create(lab, causes);
  await podsSettled(lab, 2);
  const dropIn = '/etc/rancher/k3s/config.yaml.d/90-mistakes.yaml';
  const input = 'flannel-iface: eth9\nkubelet-arg+: [cpu-manager-policy=static]\n';
  await lab.ssh(SECOND, `mkdir -p /etc/rancher/k3s/config.yaml.d && cat > ${dropIn}`, { input });
  await lab.fault('read-only-token');
  await lab.fault('disk-full', CONTROL_PLANE);

  await expectRefusal(
    lab,
    apply(),
    `This command runs in pod default/${hostname().toLowerCase()} on ${SECOND}`,
    `state backend at localhost is Service default/state, which only ${SECOND} serves.`,
    `${SECOND} is the SSH jump host`,
    `The kubelet on ${SECOND} has a static cpu manager policy`,
    'flannel-iface eth9, which does not exist',
    'HCLOUD_TOKEN is read-only',
    `There is no room for the snapshot on ${CONTROL_PLANE}`,
  );

  stopJumping();
  await Promise.all([remove(lab, causes), lab.ssh(SECOND, `rm ${dropIn}`), lab.clearFaults()]);
  await podsSettled(lab, 0);
  await expectResize(lab, apply());
});

test("of two runs one works; it waits for kured and upgrades, holds them, and leaves them and another's cordon as they were", async () => {
  const KURED_LOCK = 'weave.works/kured-node-lock';
  const PLAN_LABEL = 'plan.upgrade.cattle.io/k3s-agent';
  const annotateKured = (change: string) =>
    lab.kubectl(['annotate', 'daemonset', 'kured', '--namespace=kube-system', change]);
  const setApplying = (applying: string[]) =>
    lab.kubectl([
      'patch',
      'plan',
      'k3s-agent',
      '--namespace=system-upgrade',
      '--subresource=status',
      '--type=merge',
      `--patch=${JSON.stringify({ status: { applying } })}`,
    ]);
  const maintenance = async () => {
    const [kured, node] = (await get('daemonset/kured', `node/${FIRST}`, '--namespace=kube-system')).items;
    return { lock: kured.metadata.annotations[KURED_LOCK], label: node.metadata.labels[PLAN_LABEL] };
  };
  const [definition, ...actors] = MAINTENANCE_ACTORS.map((object) => ({
    apiVersion: apiVersionOf(object.kind),
    ...object,
  }));
  await make.createKinds(lab, [definition!]);
  await create(lab, actors);
  await lab.kubectl(['label', 'node', FIRST, `${PLAN_LABEL}=hash`]);
  await Promise.all([annotateKured(`${KURED_LOCK}={"nodeID":"${FIRST}"}`), setApplying([SECOND])]);
  // Its finalizer holds the drain, so that the run can be looked at halfway.
  const slow = {
    ...make.barePod('slow', podSpec(THIRD)),
    metadata: { name: 'slow', finalizers: ['example.com/hold'] },
  };
  await create(lab, [slow]);
  await podsSettled(lab, 1);
  await lab.kubectl(['cordon', THIRD]);

  const command = ['apply', THIRD, '--yes', '--var', 'worker_type=cax21', '--accept', 'delete-bare-pods'];
  const runs = [lab, lab.secondCheckout()].map((project) => project.startCli(command));
  const loser = await Promise.race(runs.map((run) => run.finished.then(() => run)));
  const winner = runs.find((run) => run !== loser)!;
  const holder = (await get('lease/k3s-rescale', '--namespace=kube-system')).metadata.annotations['k3s-rescale/holder'];
  expect(holder).toMatch(/@.* \(pid \d+, apply\)$/);
  expect(await loser.finished).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`holds the lock on this cluster: ${holder}`),
  });

  await winner.printed(
    /kured holds its lock to reboot lab-worker-0.*upgrade plan system-upgrade\/k3s-agent is being applied/s,
  );
  expect((await maintenance()).label).toBe('hash');
  expect((await lab.ledger()).summary.evictions).toBe(0);
  await Promise.all([annotateKured(`${KURED_LOCK}-`), setApplying([])]);
  await winner.printed(/cordon: ok/);
  expect(await maintenance()).toEqual({
    lock: expect.stringContaining('"nodeID":"k3s-rescale/hold"'),
    label: 'disabled',
  });
  // Flux takes back the fields of every manager whose name begins with "kubectl".
  const { managedFields } = (await get('daemonset/kured', '--namespace=kube-system', '--show-managed-fields')).metadata;
  const owners = managedFields.filter((entry: object) => JSON.stringify(entry).includes(KURED_LOCK));
  expect(owners).toMatchObject([{ manager: 'k3s-rescale' }]);
  await lab.kubectl(['patch', 'pod', 'slow', '--type=merge', '--patch={"metadata":{"finalizers":null}}']);

  await expectResize(lab, winner.finished, [THIRD]);
  expect(await maintenance()).toEqual({ lock: undefined, label: 'hash' });
  expect(JSON.stringify(await get('nodes,daemonsets,leases', '--namespace=kube-system'))).not.toMatch(
    /k3s-rescale\/(hold|holder)"/,
  );
  await lab.kubectl(['uncordon', THIRD]);
});

test('an untidy but working cluster is resized with no extra flag', async () => {
  const source = { persistentVolumeName: 'deleted-long-ago' };
  await create(lab, [
    deployment('crashes-here', podSpec(FIRST, 'crash-loop')),
    deployment('crashes-there', podSpec(SECOND, 'crash-loop')),
    deployment('pending', podSpec('no-such-node')),
    make.job('succeeded', podSpec(FIRST, 'completes')),
    make.job('failed', podSpec(FIRST, 'fails')),
    {
      apiVersion: 'storage.k8s.io/v1',
      kind: 'VolumeAttachment',
      metadata: { name: 'orphan' },
      spec: { attacher: 'csi.hetzner.cloud', nodeName: FIRST, source },
    },
    { apiVersion: 'v1', kind: 'Node', metadata: { name: 'autoscaled' } },
  ]);
  await podsSettled(lab, 5);

  const { output } = await expectResize(lab, lab.cli(['apply', FIRST, '--yes', '--var', 'worker_type=cax21']));
  expect(output).toContain('Nodes that are not in the Terraform state, and are left alone: autoscaled.');
  expect(output).toContain('VolumeAttachments that nothing uses, and that are not waited for: orphan.');
  expect(output).toMatch(/Pods that are already not ready.*CrashLoopBackOff.*no node takes it/);
  await lab.kubectl(['delete', 'deployments,jobs', '--all']);
  await lab.kubectl(['delete', 'node/autoscaled', 'volumeattachment/orphan']);
  await podsSettled(lab, 0);
});

test('a pod that comes straight back onto the cordoned node does not keep the drain from ending', async () => {
  await create(lab, [
    deployment('pinned', { ...podSpec(undefined), nodeName: FOURTH }),
    deployment('tolerant', { ...podSpec(FOURTH), tolerations: [{ operator: 'Exists' }] }),
  ]);
  await podsSettled(lab, 2);
  const { code, output } = await lab.cli(['apply', FOURTH, '--yes', '--var', 'worker_type=cax21']);
  expect(code, output).toBe(0);
  expect(output).toMatch(/down +default\/pinned +until lab-worker-3 returns: the pod template names this node/);
  expectCleanLedger(await lab.ledger(), { typeChanges: 1, podsAtShutdown: 2 });
  await lab.kubectl(['delete', 'deployments', '--all']);
  await podsSettled(lab, 0);
});

async function get(...args: string[]) {
  return JSON.parse(await lab.kubectl(['get', ...args, '--output=json']));
}

/** Has one node reached through another, by its private address. Returns the way back. */
function jumpThrough(project: Checkout, jumpHost: string, node: string, address: string) {
  const entry = (name: string) => new RegExp(`${name}:\\s+host: \\S+\\s+port: (\\d+)`);
  const port = entry(jumpHost).exec(readFileSync(join(project.dir, 'rescale.yaml'), 'utf8'))?.[1];
  return editText(
    project,
    'rescale.yaml',
    entry(node),
    `${node}: { host: ${address}, port: 22, jumpHost: "root@127.0.0.1:${port}" }`,
  );
}

/** Has this checkout reach the lab's state through Terraform's http backend. */
async function keepStateAtLocalhost(project: Checkout) {
  const state = join(lab.dir, 'terraform.tfstate');
  const server = createServer(async (request, response) => {
    if (request.method === 'POST') writeFileSync(state, await buffer(request));
    response.end(readFileSync(state));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  rmSync(join(project.dir, 'terraform.tfstate'));
  const address = `http://localhost:${(server.address() as AddressInfo).port}`;
  appendFileSync(join(project.dir, 'main.tf'), `terraform {\n  backend "http" { address = "${address}" }\n}\n`);
  await terraform(project, 'init');
}
