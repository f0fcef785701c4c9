import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Faults } from '../../../lab/faults.js';
import type { HostFacts } from '../../../lab/guest/k3s-runtime.js';
import { ApiClient } from '../../../lab/kubernetes/api/client.js';
import { CLUSTER_PROGRAMS, startCluster, type ClusterEvent } from '../../../lab/kubernetes/cluster.js';
import { Machine } from '../../../lab/machine.js';
import { ensurePrograms } from '../../../lab/programs/programs.js';
import { run } from '../../support/command.js';

export const SMALL = { cores: 2, memoryKiB: 3_900_000, storageBytes: 40_000_000 * 1024 };
export const LARGE = { cores: 4, memoryKiB: 7_900_000, storageBytes: 80_000_000 * 1024 };
export const JOIN = { server: 'https://10.0.1.1:6443' };
export const PATIENTLY = { timeout: 120_000, interval: 100 };

export type Rig = Awaited<ReturnType<typeof startRig>>;
export type RigNode = ReturnType<Rig['addNode']>;

/** A cluster with no cloud and no guests: the test starts and stops each machine's k3s itself. */
export async function startRig() {
  const directory = mkdtempSync(join(tmpdir(), 'rescale-kube-'));
  const programs = await ensurePrograms([...CLUSTER_PROGRAMS, 'kubectl']);
  const faults = new Faults();
  const cloud = { created: [] as object[], attached: new Map<number, number>(), locked: false };
  const cluster = await startCluster({
    directory,
    programs,
    faults,
    volumes: {
      createVolume: (volume) => cloud.created.push(volume),
      attachVolume: (id, server) => !cloud.locked && !cloud.attached.has(id) && !!cloud.attached.set(id, server),
      detachVolume: (id) => !cloud.locked && cloud.attached.delete(id),
    },
  });
  const events: ClusterEvent[] = [];
  cluster.events.on('event', (event) => events.push(event));

  let lastId = 0;
  function addNode(name: string, role: HostFacts['role'], config: HostFacts['config']) {
    const id = ++lastId;
    const machine = new Machine(
      { id, name, location: 'nbg1', labels: {}, userData: '', sshPublicKeys: [], publicIp: `203.0.113.${id}` },
      { serverType: 'cax11', architecture: 'arm', cores: 2, memoryGb: 4, diskGb: 40 },
    );
    machine.privateIp = `10.0.1.${id}`;
    const runtime = cluster.runtimeFor(machine);
    const dataDir = join(directory, name);
    let facts: HostFacts = { role, config, bootId: '', kubeletConfig: {}, ...SMALL };
    const start = (changes: Partial<HostFacts> = {}) => runtime.start((facts = { ...facts, ...changes }), dataDir);
    const boot = (changes: Partial<HostFacts> = {}) => start({ bootId: randomUUID(), ...changes });
    const view = () => cluster.nodes().find((node) => node.name === name)!;
    return { name, machine, runtime, dataDir, start, boot, view };
  }

  const flags = [`--kubeconfig=${cluster.kubeconfig}`, `--cache-dir=${join(directory, 'cache')}`];
  const attempt = (command: string, input?: object) =>
    run(programs.kubectl, [...flags, ...command.split(' ')], { input: input && JSON.stringify(input) });
  async function kubectl(command: string, input?: object) {
    const result = await attempt(command, input);
    if (result.code !== 0) throw new Error(`kubectl ${command}: ${result.output}`);
    return result.stdout;
  }
  const get = async (what: string) =>
    JSON.parse(await kubectl(`get ${what}${what.startsWith('--raw') ? '' : ' -o json'}`));

  /** Of the default namespace. kubectl would spread the requests out. */
  async function evictAtOnce(pods: string[]) {
    const { clusters, users } = JSON.parse(await kubectl('config view --raw --flatten -o json'));
    const [{ cluster }, { user }] = [clusters[0], users[0]];
    const client = new ApiClient(Number(new URL(cluster.server).port), {
      ca: atob(cluster['certificate-authority-data']),
      cert: atob(user['client-certificate-data']),
      key: atob(user['client-key-data']),
    });
    const evict = (name: string) =>
      client.send('POST', `/api/v1/namespaces/default/pods/${name}/eviction`, {
        apiVersion: 'policy/v1',
        kind: 'Eviction',
        metadata: { name },
      });
    await Promise.all(pods.map(evict)).finally(() => client.close());
  }

  async function close() {
    await cluster.close();
    rmSync(directory, { recursive: true, force: true });
  }
  return { directory, cluster, faults, cloud, events, addNode, attempt, kubectl, get, evictAtOnce, close };
}
