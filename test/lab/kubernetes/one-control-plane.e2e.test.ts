import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { budget, deployment, podSpec } from '../../support/manifests.js';
import { part } from '../../support/story.js';
import { JOIN, LARGE, PATIENTLY, SMALL, startRig, type Rig, type RigNode } from './rig.js';

const HETZNER = { 'kubelet-arg': ['cloud-provider=external'], token: 'secret' };
const DRAIN = '--ignore-daemonsets --delete-emptydir-data';

describe('one control plane and three workers', () => {
  let rig: Rig;
  let server: RigNode;
  let workers: [RigNode, RigNode, RigNode];
  const seen = (type: string) => rig.events.filter((event) => event.type === type);
  const withPostgres = () =>
    workers.find(({ name }) => rig.cluster.volumeAttachments().some(({ node }) => node === name))!;
  const withWeb = () => workers.find(({ name }) => rig.cluster.podsOn(name).some((pod) => pod.namespace === 'web'))!;

  beforeAll(async () => {
    rig = await startRig();
    workers = [
      rig.addNode('w0', 'agent', { ...JOIN, ...HETZNER, 'node-label': ['pool=a'], 'node-ip': '10.9.9.9' }),
      rig.addNode('w1', 'agent', { ...JOIN, ...HETZNER }),
      rig.addNode('w2', 'agent', JOIN),
    ];
    server = rig.addNode('cp', 'server', { 'cluster-init': true, ...HETZNER });
    await Promise.all([...workers, server].map((node) => node.boot()));
    await rig.cluster.deployWorkloads({ maintenanceActors: true });
    await rig.cluster.whenHealthy();
  });
  async function settle() {
    rig.faults.clear();
    await rig.cluster.whenHealthy();
    rig.events.length = 0;
  }
  afterAll(() => rig.close());

  test('behave as a k3s cluster does', async () => {
    await part('Nodes register as k3s and the cloud controller would register them', async () => {
      const [cp, w0, , w2] = (await rig.get('nodes')).items;
      expect(cp.metadata.labels).toMatchObject({
        'node-role.kubernetes.io/control-plane': 'true',
        'node-role.kubernetes.io/etcd': 'true',
      });
      expect(cp.metadata.annotations['etcd.k3s.cattle.io/node-name']).toMatch(/^cp-[0-9a-f]{8}$/);
      expect(cp.metadata.annotations['k3s.io/node-args']).toContain('"--token","********"');
      expect(w0.metadata.labels).toMatchObject({ pool: 'a', 'topology.kubernetes.io/zone': 'nbg1-dc3' });
      expect(w0.status.addresses).toContainEqual({ type: 'InternalIP', address: '10.9.9.9' });
      expect([w0.spec.providerID, w2.spec.providerID]).toEqual(['hcloud://1', 'k3s://w2']);
      expect(await rig.kubectl('get plans -A -o name')).toMatch(/k3s-agent\n.*k3s-server/);
    });

    await settle();
    await part('a drain switches Postgres over and moves its volume, with no eviction refused', async () => {
      expect(Object.fromEntries(rig.cloud.attached)).toSatisfy(
        (attached) => Object.values(attached!).sort().join() === '1,2',
      );
      rig.events.length = 0;
      rig.cloud.locked = true;
      const drain = await rig.attempt(`drain w0 ${DRAIN}`);
      expect(drain).toMatchObject({ code: 0, stderr: expect.not.stringContaining('will retry') });
      await expect.poll(() => rig.cluster.podsOn('w0').filter((pod) => pod.evictable), PATIENTLY).toEqual([]);
      expect(rig.cluster.volumeAttachments().map(({ node }) => node)).toContain('w0');
      expect(rig.cluster.readyPostgresInstances()).toBe(1);

      rig.cloud.locked = false;
      await rig.cluster.whenHealthy();
      expect([...rig.cloud.attached.values()].sort()).toEqual([2, 3]);
      await rig.kubectl('uncordon w0');
      expect(seen('switchover')).toMatchObject([{ from: 'postgres-1', to: 'postgres-2' }]);
      expect(seen('postgres-ready')).toMatchObject([{ instances: 1 }, { instances: 2 }]);
      expect(seen('pod-evicted')).toContainEqual({
        type: 'pod-evicted',
        node: 'w0',
        pod: 'db/postgres-1',
        workload: 'Cluster db/postgres',
      });
      expect(seen('cordon')).toEqual([{ type: 'cordon', node: 'w0' }]);
    });

    await settle();
    await part(
      'a halted node still says Ready, and comes back with its new size and its old instance type',
      async () => {
        const node = workers[1];
        const { bootId } = node.view();
        // This leaves the API server with an open connection to the kubelet.
        expect(await rig.get('--raw /api/v1/nodes/w1/proxy/configz')).toHaveProperty('kubeletconfig');
        await node.runtime.stop();
        expect(rig.cluster.readyPostgresInstances()).toBe(2);
        await node.runtime.halt();
        expect(rig.cluster.readyPostgresInstances()).toBe(1);
        expect(node.view()).toMatchObject({ ready: true, capacity: SMALL });
        expect((await rig.attempt('get --raw /api/v1/nodes/w1/proxy/configz')).stderr).toContain('502');

        node.machine.rebuild({ ...node.machine.hardware, serverType: 'cax21' });
        const kubeletConfig = { kubeReserved: { cpu: '100m' } };
        rig.faults.turnOn('stale-capacity');
        await node.boot({ ...LARGE, kubeletConfig });
        expect(node.view().bootId).not.toBe(bootId);
        expect(node.view().capacity).toEqual({ ...LARGE, storageBytes: SMALL.storageBytes });
        await node.runtime.stop();
        await node.start();
        expect(node.view().capacity).toEqual(LARGE);

        const { metadata, status } = await rig.get('node w1');
        expect([metadata.labels['node.kubernetes.io/instance-type'], status.allocatable.cpu]).toEqual([
          'cax11',
          '3900m',
        ]);
        expect(await rig.get('--raw /api/v1/nodes/w1/proxy/configz')).toEqual({ kubeletconfig: kubeletConfig });
        const renewTime = async () => (await rig.get('lease w1 -n kube-node-lease')).spec.renewTime;
        await expect.poll(renewTime, PATIENTLY).not.toBe(await renewTime());
      },
    );

    await settle();
    await part('a workload is down while its only pod moves, and from the moment that its machine halts', async () => {
      const workload = 'Deployment default/lone';
      const turns = () =>
        rig.events.flatMap((event) => ('workload' in event && event.workload === workload ? event.type : []));
      await rig.kubectl('create --validate=false -f -', deployment('lone', podSpec('w2')));
      await expect.poll(turns, PATIENTLY).toEqual(['workload-down', 'workload-up']);
      await workers[2].runtime.halt();
      expect(rig.cluster.workloads()).toContainEqual({ name: workload, serves: false });
      await workers[2].boot();
      await expect.poll(turns, PATIENTLY).toHaveLength(4);
      await rig.kubectl('delete pod -l app=lone');
      await expect.poll(turns, PATIENTLY).toHaveLength(7);
      expect(turns().slice(4).sort()).toEqual(['pod-deleted', 'workload-down', 'workload-up']);
      await rig.kubectl('delete deployment lone');
    });

    await settle();
    await part('memory use is four fifths of a small node, and about as many bytes on a large one', async () => {
      const used = async (name: string) =>
        (await rig.get(`--raw /api/v1/nodes/${name}/proxy/stats/summary`)).node.memory.workingSetBytes / 1024;
      expect((await used('w0')) / SMALL.memoryKiB).toBeCloseTo(0.8);
      expect((await used('w1')) / SMALL.memoryKiB).toBeCloseTo(0.8);
    });

    await settle();
    await part('blocked-drain stops evictions only while the node is cordoned', async () => {
      const { name } = withWeb();
      rig.faults.turnOn('blocked-drain', name);
      const allowed = async () => (await rig.get('pdb web -n web')).status.disruptionsAllowed;
      await expect.poll(allowed, PATIENTLY).toBe(2);
      const pod = rig.cluster.podsOn(name).find(({ namespace }) => namespace === 'web')!.name;
      await rig.kubectl(`cordon ${name}`);
      const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: pod, namespace: 'web' } };
      const { stderr } = await rig.attempt(
        `create --raw /api/v1/namespaces/web/pods/${pod}/eviction?dryRun=All -f -`,
        eviction,
      );
      expect(stderr).toContain('disruption budget');
      await rig.kubectl(`uncordon ${name}`);
      await expect.poll(allowed, PATIENTLY).toBe(2);
    });

    await settle();
    await part("no budget counts an eviction against the StatefulSet's next pod of the same name", async () => {
      const names = Array.from({ length: 20 }, (_, index) => `queue-${index}`);
      const items = names.flatMap((name) => [
        { ...deployment(name, podSpec('w2')), kind: 'StatefulSet' },
        budget(name, { maxUnavailable: 1 }),
      ]);
      await rig.kubectl('create --validate=false -f -', { apiVersion: 'v1', kind: 'List', items });
      const states = async (what: string, path: string) =>
        (await rig.kubectl(`get ${what} -o=jsonpath={range.items[*]}{${path}},{end}`)).split(',').slice(0, -1);
      const ones = names.map(() => '1');
      await expect.poll(() => states('pdb', '.status.disruptionsAllowed'), PATIENTLY).toEqual(ones);
      const before = await states('pods', '.metadata.uid');
      // All at once, so that the one worker of the budgets' controller falls behind.
      await rig.evictAtOnce(names.map((name) => `${name}-0`));
      const replaced = async () => (await states('pods', '.metadata.uid')).filter((uid) => !before.includes(uid));
      await expect.poll(replaced, PATIENTLY).toHaveLength(names.length);
      expect((await states('pdb', '.status.disruptedPods')).join('')).toBe('');
      await rig.kubectl('delete statefulsets,pdb --all --wait=false');
      await expect.poll(() => states('pods', '.metadata.uid'), PATIENTLY).toEqual([]);
    });

    await settle();
    await part('volume-stuck keeps the volume on a drained node until it is cleared', async () => {
      const { name } = withPostgres();
      const attachedNodes = () => rig.cluster.volumeAttachments().map(({ node }) => node);
      rig.faults.turnOn('volume-stuck');
      await rig.kubectl(`drain ${name} ${DRAIN}`);
      expect(attachedNodes()).toContain(name);
      rig.faults.clear();
      await expect.poll(attachedNodes, PATIENTLY).not.toContain(name);
      await rig.cluster.whenHealthy();
      await rig.kubectl(`uncordon ${name}`);
    });

    await settle();
    await part(
      'a node that falls silent while off gets the shutdown taint, and its pods recover after the boot',
      async () => {
        await workers[1].runtime.halt();
        const silent = JSON.stringify({ status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } });
        await rig.kubectl(`patch node w1 --subresource=status -p ${silent}`);
        const taints = () => rig.kubectl('get node w1 -o jsonpath={.spec.taints[*].key}');
        await expect.poll(taints, PATIENTLY).toContain('node.cloudprovider.kubernetes.io/shutdown');
        await workers[1].boot();
        await expect.poll(taints, PATIENTLY).toBe('');
      },
    );

    await settle();
    await part('oom-kill marks one container, and clearing it takes the mark away', async () => {
      const kills = async () => (await rig.kubectl('get pods -A -o json')).split('OOMKilled').length - 1;
      rig.faults.turnOn('oom-kill', 'w2');
      await expect.poll(kills, PATIENTLY).toBe(1);
      rig.faults.clear();
      await expect.poll(kills, PATIENTLY).toBe(0);
    });

    await settle();
    await part('pods behave as their image asks, also on a Node that no machine backs', async () => {
      const annotations = { 'lab.k3s-rescale/keep-ready': 'true' };
      const pods = ['crash-loop', 'never-ready', 'completes', 'nginx'].map((image) => ({
        apiVersion: 'v1',
        kind: 'Pod',
        metadata: { name: image },
        spec: { nodeName: 'autoscaled', restartPolicy: 'Never', containers: [{ name: 'main', image }] },
      }));
      const items = [{ apiVersion: 'v1', kind: 'Node', metadata: { name: 'autoscaled', annotations } }, ...pods];
      await rig.kubectl('create --validate=false -f -', { apiVersion: 'v1', kind: 'List', items });
      await expect
        .poll(() => rig.kubectl('get pods'), PATIENTLY)
        .toMatch(/0\/1 +Completed.*\n.*0\/1 +CrashLoopBackOff.*\n.*0\/1 +Running.*\n.*1\/1 +Running/);
      expect(rig.cluster.nodes().find(({ name }) => name === 'autoscaled')).toMatchObject({
        ready: true,
        serverId: undefined,
      });
    });

    await settle();
    await part('a single Postgres instance has a budget that allows nothing, and goes with its Cluster', async () => {
      const cluster = {
        apiVersion: 'postgresql.cnpg.io/v1',
        kind: 'Cluster',
        metadata: { name: 'solo' },
        spec: { instances: 1 },
      };
      await rig.kubectl('create --validate=false -f -', cluster);
      await expect
        .poll(async () => (await rig.get('pdb')).items[0]?.status, PATIENTLY)
        .toMatchObject({ currentHealthy: 1, disruptionsAllowed: 0 });
      await rig.kubectl('delete cluster solo');
      await expect.poll(() => rig.kubectl('get pods,pdb -l cnpg.io/cluster -o name'), PATIENTLY).toBe('');
    });

    await settle();
    await part('the API refuses connections while the server is off, and a restore rewinds it', async () => {
      const snapshot = join(rig.directory, 'snapshot');
      await rig.kubectl('create configmap before');
      await server.runtime.saveSnapshot(snapshot);
      await rig.kubectl('delete configmap before');
      await rig.kubectl('create configmap after');
      await rig.kubectl(`drain ${withPostgres().name} ${DRAIN}`);
      await rig.cluster.whenHealthy();
      await server.runtime.halt();
      expect((await rig.attempt('get --raw /readyz')).stderr).toContain('refused');
      expect([rig.cluster.apiServes(), server.runtime.hostPort(6443)]).toEqual([false, undefined]);

      await server.runtime.resetCluster(server.dataDir, snapshot);
      await server.boot();
      expect(await rig.kubectl('get configmaps -o name')).toBe('configmap/before\n');
      expect(rig.events.map(({ type }) => type).filter((type) => type.startsWith('api'))).toEqual([
        'api-down',
        'api-up',
      ]);
      const serverOf = (node: string) => rig.cluster.nodes().find(({ name }) => name === node)?.serverId;
      await expect
        .poll(
          () =>
            rig.cluster
              .volumeAttachments()
              .every(({ volumeId, node }) => rig.cloud.attached.get(volumeId) === serverOf(node)),
          PATIENTLY,
        )
        .toBe(true);
    });

    await settle();
    await part("a deleted machine's Node goes", async () => {
      await rig.kubectl(`drain w2 ${DRAIN}`);
      await rig.cluster.removeMachine(workers[2].machine);
      await expect.poll(workers[2].view, PATIENTLY).toBeUndefined();
    });
    await settle();
  });
});
