import { EventEmitter } from 'node:events';
import { appendFile, mkdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { CopiedCluster } from '../copy/copied-cluster.js';
import type { Machine } from '../machine.js';
import { ApiClient } from './api/client.js';
import type { Pod } from './api/objects.js';
import { customResourceDefinition, type KindManifest } from './api/resources.js';
import { Store } from './api/store.js';
import { ControlPlane } from './control-plane/control-plane.js';
import { createCredentials } from './control-plane/credentials.js';
import type { Facilities } from './control-plane/facilities.js';
import { Ports } from './control-plane/ports.js';
import { Processes } from './control-plane/processes.js';
import { announceEtcdChanges } from './etcd-events.js';
import { blockDrains } from './faults/blocked-drain.js';
import { holdMembersDown } from './faults/etcd-member-down.js';
import { killForMemory } from './faults/oom-kill.js';
import { type Member, nodeProblem, workloadProblem } from './health.js';
import { Host } from './host.js';
import { Kubelets } from './kubelet/kubelets.js';
import { startTunnel } from './kubelet/tunnel.js';
import type { ClusterEvent, ClusterOptions, LabCluster } from './lab-cluster.js';
import { Observer } from './observer.js';
import { CloudController } from './operators/cloud-controller.js';
import { reportEtcdMembers } from './operators/etcd-conditions.js';
import { removeEtcdMembers } from './operators/etcd-removal.js';
import { startEvictionGate } from './operators/eviction-gate.js';
import { operatePostgres } from './operators/postgres.js';
import { attachVolumes } from './operators/volume-attacher.js';
import { provisionVolumes, STORAGE_CLASSES } from './operators/volume-provisioner.js';
import { RealNodes } from './real-nodes.js';
import { MAINTENANCE_ACTORS } from './workloads/maintenance-actors.js';
import { PACKAGED_WORKLOADS } from './workloads/packaged.js';
import { onTheLocalImage, withRealContainers } from './workloads/real.js';
import { referenceWorkloads, WEB } from './workloads/reference.js';

export * from './lab-cluster.js';

const PATIENCE_MS = 600_000;
const COPY_LIMIT_MS = 300_000;
/** The interval is long, because each check lists every workload. */
const COPY_POLL_MS = 500;

/** Sets up an empty cluster. No program runs until the first server's k3s starts. */
export async function startCluster(options: ClusterOptions): Promise<LabCluster> {
  const { faults, volumes, hasRealNodes = false } = options;
  const closing = new AbortController();
  const events = new EventEmitter<{ event: [ClusterEvent] }>();
  const emit = (event: ClusterEvent): void => void events.emit('event', event);
  const hostsByMachine = new Map<Machine, Host>();
  const hosts = (): Host[] => [...hostsByMachine.values()];
  const realNodes = new RealNodes();
  const members = (): Member[] => [...hosts(), ...realNodes.all()];
  const machineOf = (node: string): Machine | undefined => members().find(({ nodeName }) => nodeName === node)?.machine;

  const facilities = await createFacilities(options);
  const controlPlane = await ControlPlane.create(facilities);
  const store = new Store(new ApiClient(controlPlane.port, facilities.credentials.pem), facilities.report);
  const copied = options.copy && new CopiedCluster(options.copy, store, volumes);
  const kubelets = new Kubelets(store, copied && ((pod, wake) => copied.habits.behaviourOf(pod, wake)));
  const runs = (pod: Pod): boolean => kubelets.get(pod.spec.nodeName)?.runs(pod) ?? realNodes.runs(pod);
  const observer = new Observer(store, runs, machineOf, emit);
  realNodes.on('halted', () => observer.noteHalt());
  const cloudController = new CloudController(store, machineOf);
  reportEtcdMembers(store, controlPlane);
  removeEtcdMembers(store, controlPlane);
  announceEtcdChanges(controlPlane, emit);
  provisionVolumes(store, volumes, hasRealNodes);
  attachVolumes(store, volumes, faults, machineOf);
  const tunnel = await startTunnel(facilities, store, kubelets, realNodes);
  const postgres = operatePostgres(store, copied);
  const gate = await startEvictionGate(facilities, store, [postgres, blockDrains(store, faults, machineOf)]);
  const oomKiller = killForMemory(store, faults, hosts);

  events.on('event', ({ type }) => type === 'k3s-start' && oomKiller.wake());
  faults.on('change', () => {
    holdMembersDown(hosts(), faults).catch(facilities.report);
    for (const host of hosts()) host.healCapacity();
  });
  controlPlane.on('serving', (serving) => {
    emit({ type: serving ? 'api-up' : 'api-down' });
    if (!serving) {
      store.pause();
      return;
    }
    store.follow();
    // k3s, too, applies its bundled manifests at every start.
    create([gate.manifest, ...STORAGE_CLASSES, customResourceDefinition('Cluster')]).catch(facilities.report);
  });

  async function waitOut(
    problem: () => Promise<string | undefined> | string | undefined,
    ms = PATIENCE_MS,
    pollMs = 100,
  ): Promise<void> {
    const deadline = Date.now() + ms;
    for (let found = await problem(); found !== undefined; found = await problem()) {
      if (Date.now() > deadline)
        throw new Error(
          `the lab's cluster is not healthy: ${found}. While the lab runs, its logs are in ${facilities.directory}`,
        );
      await sleep(pollMs, undefined, { signal: closing.signal });
    }
  }

  async function create(manifests: readonly KindManifest[]): Promise<void> {
    for (const manifest of manifests) await waitOut(() => store.ensure(manifest).then(() => undefined, String));
  }

  async function loadCopy(copy: CopiedCluster): Promise<void> {
    await controlPlane.withoutControllers(async () => {
      await copy.load(create);
      await waitOut(() => copy.podProblem(), COPY_LIMIT_MS);
    });
    copy.isLoaded = true;
    postgres.wake();
    await waitOut(() => copy.controllerProblem(), COPY_LIMIT_MS, COPY_POLL_MS);
  }

  let deployed: readonly KindManifest[] = [];
  return {
    kubeconfig: controlPlane.kubeconfig,
    events,
    runtimeFor(machine) {
      const halted = (): void => observer.noteHalt();
      const host =
        hostsByMachine.get(machine) ??
        new Host(machine, { controlPlane, client: store.client, kubelets, faults, emit, halted });
      if (!hostsByMachine.has(machine)) cloudController.watch(machine);
      hostsByMachine.set(machine, host);
      return host;
    },
    addRealNode(machine, ports) {
      realNodes.add(machine, ports);
      cloudController.watch(machine);
    },
    api: { port: controlPlane.port, pem: facilities.credentials.pem },
    webTargets: () => observer.nodesServing(WEB, WEB).flatMap((name) => realNodes.get(name)?.ports.web ?? []),
    async removeMachine(machine) {
      const real = realNodes.remove(machine);
      if (real) await cloudController.removeNode(real.nodeName);
      const host = hostsByMachine.get(machine);
      if (!host) return;
      hostsByMachine.delete(machine);
      await host.halt();
      host.kubelet?.images.clear();
      if (host.server) await controlPlane.removeServer(host.server);
      await cloudController.removeNode(host.nodeName);
    },
    async deployWorkloads({ maintenanceActors = false } = {}) {
      await waitOut(() => nodeProblem(store, members()));
      if (copied) return loadCopy(copied);
      const workers = members().flatMap(({ server, nodeName }) => (server ? [] : [nodeName]));
      const reference = [...referenceWorkloads(workers.sort()), ...(maintenanceActors ? MAINTENANCE_ACTORS : [])];
      const packaged = hasRealNodes ? onTheLocalImage(PACKAGED_WORKLOADS) : PACKAGED_WORKLOADS;
      deployed = hasRealNodes ? withRealContainers(reference, workers.length) : reference;
      await create(deployed);
      // The packaged workloads come last, so they go to the emptiest node. That is a control plane, as in a new k3s
      // cluster.
      await waitOut(() => workloadProblem(store, deployed, members().length));
      await create(packaged);
      deployed = [...deployed, ...packaged];
    },
    whenHealthy: (timeoutMs) =>
      waitOut(() => nodeProblem(store, members()) ?? workloadProblem(store, deployed, members().length), timeoutMs),
    apiServes: () => controlPlane.serving,
    etcdMembers: () => controlPlane.etcdMembers,
    nodes: () => observer.nodes(),
    podsOn: (node) => observer.podsOn(node),
    workloads: () => observer.availability.workloads(),
    volumeAttachments: () => observer.volumeAttachments(),
    readyPostgresInstances: () => observer.readyPostgresInstances(),
    async close() {
      closing.abort();
      for (const kubelet of kubelets.all()) kubelet.stop();
      await Promise.all([controlPlane.close(), ...hosts().map((host) => host.stop())]);
      for (const each of [store.client, tunnel, gate]) each.close();
      facilities.ports.release();
    },
  };
}

async function createFacilities(options: ClusterOptions): Promise<Facilities> {
  const directory = resolve(options.directory);
  await mkdir(directory, { recursive: true, mode: 0o700 });
  return {
    directory,
    programs: options.programs,
    hasRealNodes: options.hasRealNodes,
    isCopy: options.copy !== undefined,
    credentials: await createCredentials(directory),
    processes: new Processes(directory),
    ports: new Ports(),
    report(error) {
      const line = `${new Date().toISOString()} ${String(error).trim()}\n`;
      appendFile(join(directory, 'stand-ins.log'), line).catch(() => undefined);
    },
  };
}
