import { readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { dbInfo } from '../../../lab/guest/k3s/db-info.js';
import { part } from '../../support/story.js';
import { JOIN, PATIENTLY, startRig, type Rig, type RigNode } from './rig.js';

describe('three control planes', () => {
  let rig: Rig;
  let servers: [RigNode, RigNode, RigNode];
  const voters = async () =>
    rig.kubectl('get nodes -o jsonpath={.items[*].status.conditions[?(@.type=="EtcdIsVoter")].status}');
  const ready = async (flags = '') => (await rig.attempt(`get --raw /readyz${flags}`)).output;

  beforeAll(async () => {
    rig = await startRig();
    servers = [
      rig.addNode('cp0', 'server', { 'cluster-init': true }),
      rig.addNode('cp1', 'server', JOIN),
      rig.addNode('cp2', 'server', JOIN),
    ];
    await Promise.all(servers.toReversed().map((server) => server.boot()));
    await rig.cluster.whenHealthy();
  });
  afterAll(() => rig.close());

  test('keep quorum, lose it and are restored', async () => {
    await part('each runs a voting etcd member, and one of them leads', async () => {
      const metrics = await Promise.all(
        servers.map(async ({ runtime }) => (await fetch(`http://127.0.0.1:${runtime.hostPort(2381)}/metrics`)).text()),
      );
      expect(metrics.filter((page) => page.includes('\netcd_server_is_learner 0'))).toHaveLength(3);
      expect(metrics.filter((page) => page.includes('\netcd_server_is_leader 1'))).toHaveLength(1);
      await expect.poll(voters, PATIENTLY).toBe('True True True');
    });

    await rig.cluster.whenHealthy();
    await part('the API answers throughout a rolling restart, though the first server does not', async () => {
      const answers = new Set<string>();
      let rolling = true;
      const asking = (async () => {
        while (rolling) answers.add((await rig.attempt('get --raw /api/v1/namespaces/default')).stderr);
      })();
      for (const server of servers) {
        await server.runtime.halt();
        expect(await ready(' --context=first-control-plane')).toMatch(server === servers[0] ? /refused/ : /^ok$/);
        await server.boot();
      }
      rolling = false;
      await asking;
      expect([...answers]).toEqual(['']);
      expect(rig.events).not.toContainEqual({ type: 'api-down' });
    });

    await rig.cluster.whenHealthy();
    await part('etcd-member-down stops the last member, and one more server down loses quorum', async () => {
      rig.faults.turnOn('etcd-member-down');
      await expect.poll(voters, PATIENTLY).toBe('True True False');
      expect(servers[2].view().ready).toBe(true);

      await servers[1].runtime.halt();
      expect(await ready()).toContain('refused');
      const health = async () => (await fetch(`http://127.0.0.1:${servers[0].runtime.hostPort(2381)}/health`)).text();
      await expect.poll(health, PATIENTLY).toContain('false');

      rig.faults.clear();
      await servers[1].boot();
      await rig.cluster.whenHealthy();
      await expect.poll(voters, PATIENTLY).toBe('True True True');
    });

    await rig.cluster.whenHealthy();
    await part('a restore rewinds the cluster, and peers rejoin only once their data is moved away', async () => {
      const [first, ...peers] = servers;
      const snapshot = join(rig.directory, 'snapshot');
      await rig.kubectl('create configmap before');
      await first.runtime.saveSnapshot(snapshot);
      await rig.kubectl('delete configmap before');
      await rig.kubectl('create configmap after');
      await Promise.all(servers.map(({ runtime }) => runtime.stop()));

      const damaged = readFileSync(snapshot);
      damaged[5000]! ^= 1;
      writeFileSync(`${snapshot}-damaged`, damaged);
      await expect(first.runtime.resetCluster(first.dataDir, `${snapshot}-damaged`)).rejects.toThrow(
        /^expected sha256/,
      );
      await first.runtime.resetCluster(first.dataDir, snapshot);
      expect(readdirSync(join(first.dataDir, 'server/db'))).toEqual(['etcd', expect.stringMatching(/^etcd-old-\d+$/)]);
      await first.start();
      expect(await rig.kubectl('get configmaps -o name')).toBe('configmap/before\n');

      for (const peer of peers) {
        await expect(peer.start()).rejects.toThrow('not a member of the etcd cluster');
        renameSync(join(peer.dataDir, 'server/db'), join(peer.dataDir, 'server/db-old'));
        await peer.start();
      }
      await expect.poll(voters, PATIENTLY).toBe('True True True');
    });

    await rig.cluster.whenHealthy();
    await part('members leave on request or with their Node, down to the last, while the API serves', async () => {
      const [first, second, third] = servers;
      const annotations = ({ view }: RigNode) =>
        Object.keys(view().annotations).filter((key) => key.startsWith('etcd'));
      const askToLeave = ({ name }: RigNode) => rig.kubectl(`annotate node ${name} etcd.k3s.cattle.io/remove=true`);
      rig.events.length = 0;
      await rig.kubectl('delete node cp2 --wait=false');
      await expect.poll(() => rig.cluster.etcdMembers(), PATIENTLY).toEqual(['cp0', 'cp1']);
      await askToLeave(first);
      await expect.poll(() => annotations(first), PATIENTLY).toEqual(['etcd.k3s.cattle.io/removed-node-name']);
      expect(JSON.parse(await dbInfo(second.runtime.hostPort(2379)!)).members).toMatchObject([
        { ID: expect.any(Number), name: expect.stringMatching(/^cp1-[0-9a-f]{8}$/) },
      ]);
      await expect(first.start()).rejects.toThrow('has been removed from the cluster');

      await askToLeave(second);
      const unanswered = async () => rig.kubectl('get node cp1 -o jsonpath={.metadata.annotations}');
      await expect.poll(unanswered, PATIENTLY).not.toContain('etcd.k3s.cattle.io/remove');
      expect(rig.cluster.etcdMembers()).toEqual(['cp1']);

      await Promise.all([first.start({ config: JOIN }), third.start()]);
      await expect.poll(voters, PATIENTLY).toBe('True True True');
      await expect.poll(() => annotations(first), PATIENTLY).not.toContain('etcd.k3s.cattle.io/removed-node-name');
      expect(rig.events.filter(({ type }) => type === 'api-down' || type === 'quorum-lost')).toEqual([]);
    });

    await rig.cluster.whenHealthy();
    await part('a reset with no snapshot cures lost quorum, and keeps the data', async () => {
      const [first, ...peers] = servers;
      await rig.kubectl('create configmap kept');
      await Promise.all(servers.map(({ runtime }) => runtime.stop()));
      await first.runtime.resetCluster(first.dataDir, undefined);
      await first.start();
      expect(await rig.kubectl('get configmaps -o name')).toContain('kept');
      await expect.poll(voters, PATIENTLY).toBe('True False False');
      for (const peer of peers) await rig.cluster.removeMachine(peer.machine);
      await expect.poll(voters, PATIENTLY).toBe('True');
    });
    await rig.cluster.whenHealthy();
  });
});
