// The client, the rules and the lock against a real API server, controller manager and scheduler.
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { ClusterClient } from '../../../clients/kubernetes/cluster-client.js';
import { Conflict, DrainTimeout } from '../../../clients/kubernetes/kubectl-errors.js';
import { apiIsReady } from '../../../clients/kubernetes/port.js';
import { systemClock } from '../../../clients/workstation/clock.js';
import { thisMachine } from '../../../clients/workstation/this-machine.js';
import { attachmentsToWaitFor } from '../../../model/kube/attachments.js';
import { capacityOf, isReady, isServing, nameOf, serverIdOf } from '../../../model/kube/objects.js';
import { drainBlockers, drainConcerns } from '../../../model/rules/drain.js';
import { healthProblems } from '../../../model/rules/health.js';
import { initialHealthConcerns } from '../../../model/rules/initial-health.js';
import { placementConcerns } from '../../../model/rules/placement.js';
import { pendingSwitchovers } from '../../../model/rules/switchovers.js';
import { healthBaseline } from '../../../model/rules/take-baseline.js';
import { acquireLock, describeHolder } from '../../../runbooks/exclusion/acquire.js';
import { scratchDirectory } from '../../support/command.js';
import { messages, verdicts } from '../../support/kube-objects.js';
import { type Lab, startLab } from '../../support/lab.js';
import { budget, create, deployment, PATIENTLY, podSpec, remove } from '../../support/manifests.js';
import { part } from '../../support/story.js';

let lab: Lab;
let kubectl: ClusterClient;
let worker: Lab['servers'][number];
const look = () => kubectl.view();
const uncordon = () => kubectl.patch('node', worker.name, { spec: { unschedulable: null } });

beforeAll(async () => {
  lab = await startLab({ workers: 2 });
  for (const name of ['PATH', 'KUBECACHEDIR']) vi.stubEnv(name, lab.env[name]);
  kubectl = new ClusterClient({ kubeconfig: lab.env.KUBECONFIG });
  worker = lab.servers[1]!;
});
afterAll(() => lab.down());

test('a patch for an old resourceVersion is a conflict', async () => {
  const patch = { metadata: { resourceVersion: '1', labels: { late: 'yes' } } };
  await expect(kubectl.patch('node', worker.name, patch)).rejects.toThrow(Conflict);
});

test("calls can be sent to a member's own address", async () => {
  const member = await new ClusterClient({ kubeconfig: lab.env.KUBECONFIG, context: 'first-control-plane' }).identity();
  const commands: string[] = [];
  const routed = new ClusterClient({
    kubeconfig: lab.env.KUBECONFIG,
    onCommand: (argv) => commands.push(argv.join(' ')),
  });
  routed.routeThrough(member.server);
  expect(await apiIsReady(routed)).toBe(true);
  expect(commands.at(-1)).toContain(`${member.server}/readyz`);
});

test('the kubeconfig is given another address, but only one at which the API answers', async () => {
  const kubeconfig = join(scratchDirectory(), 'config');
  copyFileSync(lab.env.KUBECONFIG!, kubeconfig);
  const addressIn = async (context?: string) => (await new ClusterClient({ kubeconfig, context }).identity()).server;
  const [before, member] = [await addressIn(), await addressIn('first-control-plane')];
  const client = new ClusterClient({ kubeconfig });
  expect(await client.moveAddress(member.replace('https:', 'http:'))).toBe(false);
  expect(await addressIn()).toBe(before);
  expect(await client.moveAddress(member)).toBe(true);
  expect([await addressIn(), await apiIsReady(client)]).toEqual([member, true]);
  await client.close();
});

test('the API server lets one of two runs have the lock, and a release spares a successor', async () => {
  const access = { kubernetes: kubectl, clock: systemClock, workstation: thisMachine() };
  const results = await Promise.allSettled(['first', 'second'].map((holder) => acquireLock(access, { holder })));
  const locks = results.flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []));
  expect(locks).toHaveLength(1);
  await locks[0]!.assertHeld();

  await lab.kubectl(['delete', 'lease', 'k3s-rescale', '--namespace=kube-system']);
  await expect(locks[0]!.assertHeld()).rejects.toThrow('was deleted');
  const successor = await acquireLock(access, { holder: 'third' });
  await locks[0]!.release();
  expect(await describeHolder(access)).toMatch(/^third,/);
  await successor.release();
  expect(await describeHolder(access)).toBeUndefined();
});

test('a worker is read, drained, and drained against its budgets', async () => {
  await part('a Node, its Lease, its events and its kubelet can be read', async () => {
    const node = (await kubectl.node(worker.name))!;
    expect([serverIdOf(node), capacityOf(node).cores]).toEqual([worker.id, 2]);
    expect(await kubectl.node('nobody')).toBeUndefined();
    expect((await kubectl.nodeLease(worker.name))?.spec.holderIdentity).toBe(worker.name);
    expect((await kubectl.podsOn(worker.name)).map(nameOf)).toContain('db/postgres-1');
    expect((await kubectl.statsSummary(worker.name)).node.fs?.capacityBytes).toBe(capacityOf(node).storageBytes);
    expect((await kubectl.configz(worker.name)).evictionHard).toMatchObject({ 'nodefs.available': '5%' });
    await expect
      .poll(() => kubectl.eventsOf(worker.name), PATIENTLY)
      .toContainEqual(expect.objectContaining({ reason: 'RegisteredNode' }));
  });

  await part('the reference cluster is refused nothing, and is followed through a drain and back', async () => {
    const before = await look();
    const scope = { baseline: healthBaseline(before) };
    expect(initialHealthConcerns(before, { drains: true })).toEqual([]);
    expect(before.nodes.filter((node) => !isReady(node))).toEqual([]);
    expect(verdicts(drainConcerns(before, worker.name))).toEqual(['note database-switchover', 'note empty-dir']);
    expect(placementConcerns(before, worker.name)).toEqual([]);
    expect(attachmentsToWaitFor(before, worker.name, scope)).toHaveLength(1);
    expect(pendingSwitchovers(before, worker.name)).toHaveLength(1);

    await kubectl.patch('node', worker.name, { spec: { unschedulable: true } });
    await expect.poll(async () => pendingSwitchovers(await look(), worker.name), PATIENTLY).toEqual([]);
    await kubectl.evictPods(worker.name, { timeoutMs: PATIENTLY.timeout });
    expect(drainBlockers(await look(), worker.name)).toEqual([]);
    await expect.poll(async () => attachmentsToWaitFor(await look(), worker.name, scope), PATIENTLY).toEqual([]);
    await uncordon();
    await expect.poll(async () => healthProblems(await look(), scope.baseline), PATIENTLY).toEqual([]);
  });

  await part('a drain that the rules call endless is one that the API server holds, and no other', async () => {
    const spec = podSpec(worker.name);
    const objects = [
      ...[deployment('strict', spec, 3), budget('strict', { minAvailable: '67%' })],
      ...[deployment('loose', spec, 1), budget('loose', { maxUnavailable: '1%' })],
      ...[
        deployment('sick', podSpec(worker.name, 'crash-loop')),
        budget('sick', { minAvailable: 1, unhealthyPodEvictionPolicy: 'AlwaysAllow' }),
      ],
    ];
    await create(lab, objects);
    const before = await vi.waitFor(async () => {
      const view = await look();
      expect(view.pods.filter((pod) => pod.metadata.namespace === 'default' && isServing(pod))).toHaveLength(4);
      expect(view.budgets.find(({ metadata }) => metadata.name === 'loose')?.status.disruptionsAllowed).toBe(1);
      return view;
    }, PATIENTLY);
    expect(messages(drainConcerns(before, worker.name))).toEqual([
      expect.stringContaining('Budget default/strict can never allow'),
    ]);

    await vi.waitFor(async () => {
      await expect(kubectl.evictPods(worker.name, { timeoutMs: 1000 })).rejects.toThrow(DrainTimeout);
      expect(drainBlockers(await look(), worker.name)).toEqual([
        expect.stringContaining('budget default/strict allows no disruption (3 of 3 ready)'),
      ]);
    }, PATIENTLY);
    await remove(lab, objects);
    await uncordon();
  });
});
