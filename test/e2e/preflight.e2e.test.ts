// Every refusal, and what must not be refused.
import { once } from 'node:events';
import { appendFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { apiVersionOf } from '../../lab/kubernetes/api/resources.js';
import { MAINTENANCE_ACTORS } from '../../lab/kubernetes/workloads/maintenance-actors.js';
import type { Result } from '../support/command.js';
import { type Checkout, expectCleanLedger, type Lab, startLab } from '../support/lab.js';
import * as make from '../support/manifests.js';
import { part } from '../support/story.js';

const { budget, create, deployment, podSpec, podsSettled, remove } = make;
const CONTROL_PLANE = 'lab-control-plane-0';
const [FIRST, SECOND, THIRD, FOURTH] = ['lab-worker-0', 'lab-worker-1', 'lab-worker-2', 'lab-worker-3'];
let lab: Lab;

beforeEach(() => lab.resetLedger());
afterEach(async ({ task }) => {
  if (task.result?.state === 'fail')
    await Promise.all([
      lab.clearFaults(),
      lab.kubectl(['delete', 'deployments,jobs,pods,poddisruptionbudgets', '--all', '--wait=false']),
    ]);
});

describe('on a lab whose servers each test leaves at their type', () => {
  beforeAll(async () => void (lab = await startLab({ layout: 'hcl' })));
  afterAll(() => lab?.down());

  test('a state, a project and a context that are not one cluster are refused', async () => {
    const staging = join(lab.dir, 'staging');
    mkdirSync(staging);
    writeFileSync(
      join(staging, 'main.tf'),
      `terraform {
       required_providers { hcloud = { source = "hetznercloud/hcloud" } }
     }
     resource "hcloud_server" "worker" {
       name        = "staging-worker-0"
       server_type = "cax11"
       image       = "ubuntu-24.04"
       location    = "nbg1"
     }`,
    );
    await terraform(lab, '-chdir=staging', 'init');
    await terraform(lab, '-chdir=staging', 'apply', '-auto-approve');
    await lab.resetLedger();
    const apply = () => lab.cli(['apply', '--yes', '--dir', staging]);

    await expectRefusal(
      apply(),
      'are not the same cluster',
      'staging-worker-0',
      'none of them is a node of context "lab"',
    );
    const state = readFileSync(join(staging, 'terraform.tfstate'));
    await terraform(lab, '-chdir=staging', 'destroy', '-auto-approve');
    writeFileSync(join(staging, 'terraform.tfstate'), state);
    await lab.resetLedger();
    await expectRefusal(apply(), 'are not the same cluster', 'the Hetzner project has none of them');
  });

  test('a type that Hetzner would not give is refused while the server still runs', async () => {
    const apply = (...flags: string[]) => lab.cli(['apply', '--yes', ...flags]);
    await expectRefusal(
      apply('--var', 'worker_type=cax12', '--var', 'control_plane_type=cx33'),
      'Hetzner has no server type "cax12". Did you mean',
      "Hetzner cannot change a server's architecture",
      'Available in nbg1: cax21, cax31, cax41.',
      '--accept api-downtime',
    );
    await lab.fault('out-of-stock');
    await expectRefusal(apply('--var', 'worker_type=cax21'), 'cax21 is not available in nbg1: it is sold out.');
    await lab.clearFaults();
  });

  test('a resize together with scaling, or one that pulls in a second server, is refused', async () => {
    const resize = ['apply', '--yes', '--accept', 'api-downtime', '--var', 'worker_type=cax21'];
    await expectRefusal(
      lab.cli([...resize, '--var', 'worker_count=4']),
      'The plan also adds or removes servers',
      'Scale first',
    );

    const colleague = lab.secondCheckout();
    edit(
      colleague,
      'main.tf',
      'resource "hcloud_server" "worker" {',
      '$&\n  depends_on = [hcloud_server.control_plane]',
    );
    await expectRefusal(
      colleague.cli([...resize, '--var', 'control_plane_type=cax21']),
      'pulls in a second server',
      'hcloud_server.control_plane[0]',
    );
  });

  test('a node is resized once its drain can end, and back once its pods fit', async () => {
    await part('all drains that could never end are named at once, and without them the node is resized', async () => {
      // With its disk kept, so that it can go back in the next part.
      const apply = () => lab.cli(['apply', FIRST, '--yes', '--var', 'worker_type=cax21', '--var', 'keep_disk=true']);
      await create(lab, make.LONGHORN_KINDS);
      await lab.kubectl(['wait', '--for=condition=Established', 'customresourcedefinitions', '--all']);
      const here = podSpec(FIRST);
      const causes = [
        ...[deployment('strict', here), budget('strict', { maxUnavailable: 0 })],
        ...[
          deployment('twice', here),
          budget('twice', { minAvailable: 0 }),
          budget('again', { minAvailable: 0 }, 'twice'),
        ],
        ...[deployment('tied', here, 2), budget('tied', { maxUnavailable: 1 })],
        make.barePod('debug', here),
        ...make.longhornVolume('uploads', FIRST),
        {
          apiVersion: 'postgresql.cnpg.io/v1',
          kind: 'Cluster',
          metadata: { name: 'solo' },
          spec: { instances: 1, affinity: { nodeSelector: here.nodeSelector } },
        },
      ];
      const cache = deployment('cache', { ...here, volumes: [{ name: 'scratch', emptyDir: {} }] });
      await create(lab, [...causes, cache]);
      await podsSettled(lab, 7);

      await expectRefusal(
        apply(),
        'Refused, for 6 reasons',
        `Database default/solo has a single instance, on ${FIRST}`,
        `${FIRST} holds the last healthy replica of Longhorn volume uploads`,
        'Budget default/strict can never allow default/strict-',
        'Budgets default/again and default/twice cover default/twice-',
        `Budget default/tied lets 1 of its 2 pods on ${FIRST} go`,
        'No controller would recreate default/debug',
        '--accept delete-bare-pods',
      );

      await remove(lab, causes);
      await podsSettled(lab, 1);
      const { output } = await expectResize(apply());
      expect(output).toMatch(/default\/cache-\S+ will be down until lab-worker-0 returns/);
      expect(output).toMatch(/deletes the emptyDir data of .*default\/cache-/);
      await remove(lab, [cache]);
    });

    await lab.resetLedger();
    await part('a downsize needs consent, and its pods must still fit', async () => {
      const apply = (...flags: string[]) => lab.cli(['apply', FIRST, '--yes', '--var', 'keep_disk=true', ...flags]);
      const containers = [{ name: 'main', image: 'nginx', resources: { requests: { memory: '5Gi' } } }];
      const big = deployment('big', { ...podSpec(FIRST), containers });
      await create(lab, [big]);
      await podsSettled(lab, 1);

      await expectRefusal(apply(), `${FIRST} would go from 4 cores and 8 GB to 2 and 4 GB.`, '--accept downsize');
      await expectRefusal(apply('--accept', 'downsize'), 'Refused, for 1 reason', `The pods on ${FIRST} request 5`);
      await remove(lab, [big]);
      await podsSettled(lab, 0);
      await expectResize(apply('--accept', 'downsize'));
    });
  });
});

describe('on a lab with a worker for each test to resize', () => {
  beforeAll(async () => void (lab = await startLab({ layout: 'hcl', workers: 4 })));
  afterAll(() => lab?.down());

  test('all that would strand the run is named at once, and without it the node is resized', async () => {
    const project = lab.secondCheckout();
    const apply = () => project.cli(['apply', SECOND, '--yes', '--var', 'worker_type=cax21']);
    await keepStateAtLocalhost(project);
    const settings = jumpThrough(project, SECOND, THIRD, '10.0.1.102');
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
      apply(),
      `This command runs in pod default/${hostname().toLowerCase()} on ${SECOND}`,
      `state backend at localhost is Service default/state, which only ${SECOND} serves.`,
      `${SECOND} is the SSH jump host`,
      `The kubelet on ${SECOND} has a static cpu manager policy`,
      'flannel-iface eth9, which does not exist',
      'HCLOUD_TOKEN is read-only',
      `There is no room for the snapshot on ${CONTROL_PLANE}`,
    );

    writeFileSync(join(project.dir, 'rescale.yaml'), settings);
    await Promise.all([remove(lab, causes), lab.ssh(SECOND, `rm ${dropIn}`), lab.clearFaults()]);
    await podsSettled(lab, 0);
    await expectResize(apply());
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
    await create(lab, [definition!]);
    await lab.kubectl(['wait', '--for=condition=Established', 'customresourcedefinitions', '--all']);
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
    const holder = (await get('lease/k3s-rescale', '--namespace=kube-system')).metadata.annotations[
      'k3s-rescale/holder'
    ];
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
    const { managedFields } = (await get('daemonset/kured', '--namespace=kube-system', '--show-managed-fields'))
      .metadata;
    const owners = managedFields.filter((entry: object) => JSON.stringify(entry).includes(KURED_LOCK));
    expect(owners).toMatchObject([{ manager: 'k3s-rescale' }]);
    await lab.kubectl(['patch', 'pod', 'slow', '--type=merge', '--patch={"metadata":{"finalizers":null}}']);

    await expectResize(winner.finished, [THIRD]);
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

    const { output } = await expectResize(lab.cli(['apply', FIRST, '--yes', '--var', 'worker_type=cax21']));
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
    expect(output).toMatch(/A cordon does not keep default\/pinned-\S+ off lab-worker-3/);
    expectCleanLedger(await lab.ledger(), { typeChanges: 1, podsAtShutdown: 2 });
    await lab.kubectl(['delete', 'deployments', '--all']);
    await podsSettled(lab, 0);
  });
});

/** Exit 1, with each of these in the output, and nothing for a bystander to see. */
async function expectRefusal(running: Promise<Result>, ...messages: string[]) {
  const { code, output } = await running;
  expect(code, output).toBe(1);
  for (const message of [...messages, 'Nothing was changed.']) expect(output).toContain(message);
  expectCleanLedger(await lab.ledger(), {
    typeChanges: 0,
    maxNodesOut: 0,
    cordons: 0,
    evictions: 0,
    k3sRestarts: 0,
    hetznerWrites: 0,
  });
  expect(await lab.kubectl(['get', 'lease', 'k3s-rescale', '--namespace=kube-system', '--ignore-not-found'])).toBe('');
}

async function expectResize(running: Promise<Result>, nodesCordoned: string[] = []) {
  const result = await running;
  expect(result.code, result.output).toBe(0);
  expectCleanLedger(await lab.ledger(), { typeChanges: 1, nodesCordoned });
  return result;
}

async function get(...args: string[]) {
  return JSON.parse(await lab.kubectl(['get', ...args, '--output=json']));
}

async function terraform(project: Checkout, ...args: string[]) {
  const { code, output } = await project.terraform([...args, '-input=false']);
  expect(code, output).toBe(0);
}

/** Returns the text as it was. */
function edit({ dir }: Checkout, file: string, pattern: string | RegExp, replacement: string) {
  const text = readFileSync(join(dir, file), 'utf8');
  expect(text).toMatch(pattern);
  writeFileSync(join(dir, file), text.replace(pattern, replacement));
  return text;
}

/** Has one node reached through another, by its private address. Returns the settings as they were. */
function jumpThrough(project: Checkout, jumpHost: string, node: string, address: string) {
  const entry = (name: string) => new RegExp(`${name}:\\s+host: \\S+\\s+port: (\\d+)`);
  const port = entry(jumpHost).exec(readFileSync(join(project.dir, 'rescale.yaml'), 'utf8'))?.[1];
  return edit(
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
