import { Conflict, DrainTimeout, NotFound } from '../../clients/kubernetes/kubectl-errors.js';
import type { DrainOptions, Kubernetes, MetadataPatch } from '../../clients/kubernetes/port.js';
import type { KubeObject, Lease, Workload } from '../../model/kube/objects.js';
import { isSurged } from '../../model/kube/precautions.js';
import { Unreachable } from '../../model/util/errors.js';
import type { ActName, Agent } from '../record.js';
import { drain } from '../world/drain.js';
import { REMOVE } from '../world/etcd.js';
import type { Host } from '../world/host.js';
import { UPGRADE_PLAN } from '../world/maintenance.js';
import { configzOf, merged, metadataOf, patched } from '../world/objects.js';
import { EXCLUDED, HOLD } from '../world/scene.js';
import { attachmentsOf, controllersOf, jobsOf, podsOf } from '../world/workload-objects.js';
import type { World } from '../world/world.js';
import { ApiRoute } from './api-route.js';
import type { Process } from './process.js';
import { detailsOf, viewOf } from './view.js';

export function kubernetesFor(world: World, process: Process): Kubernetes {
  const { stage, etcd, nodes, workloads } = world;
  const route = new ApiRoute(world);
  const request =
    (writes: boolean) =>
    <Reply>(label: string, effect: (agent: Agent) => Reply): Promise<Reply> => {
      const url = route.through ?? route.address;
      const answer = (agent: Agent): Reply => {
        route.require(url);
        return effect(agent);
      };
      return process.call(label, answer, { writes });
    };
  const [read, write] = [request(false), request(true)];
  const deployments = (): Workload[] =>
    controllersOf(workloads, nodes.all().length).filter(({ kind }) => kind === 'Deployment');
  const kubeletOf = (name: string): Host => {
    const host = world.host(name);
    if (!nodes.get(name)) throw new NotFound(`nodes "${name}" not found`);
    if (!host.k3s.runs) throw new Unreachable(`The kubelet of ${name} does not answer: 502 Bad Gateway`);
    return host;
  };

  return {
    identity: () => Promise.resolve({ context: 'prod', server: route.address }),
    requireReady(url = route.through ?? route.address) {
      return process.call('requireReady', () => route.require(url));
    },
    routeThrough: (url) => (route.through = url),
    moveAddress: (url) =>
      process.call('moveAddress', (agent) => {
        if (!route.answers(url)) return false;
        stage.act(agent, 'move-address', undefined, url);
        world.apiAddress = route.address = url;
        stage.changed();
        return true;
      }),
    version: () => read('version', () => 'v1.34.3+k3s1'),
    allows: () => read('allows', () => true),

    node: (name) => read('node', () => nodes.get(name)),
    nodes: () => read('nodes', () => nodes.all()),
    nodeLease: (name) => read('nodeLease', () => nodes.get(name) && heartbeatOf(world, world.host(name))),
    eventsOf: () => read('eventsOf', () => []),
    statsSummary: (nodeName) =>
      read('statsSummary', () => {
        const capacityBytes = kubeletOf(nodeName).filesystemBytes;
        const availableBytes = stage.faults.isOn('disk-full', nodeName) ? 2 ** 20 : capacityBytes * 0.75;
        const fs = { capacityBytes, availableBytes, usedBytes: capacityBytes - availableBytes };
        return { node: { nodeName, fs, memory: { availableBytes: 3e9, workingSetBytes: 5e8 } }, pods: [] };
      }),
    configz: (name) => read('configz', () => configzOf(kubeletOf(name))),
    podsOn: (name) => read('podsOn', () => podsOf(workloads).filter(({ spec }) => spec.nodeName === name)),
    attachments: () => read('attachments', () => attachmentsOf(workloads)),
    view: () => read('view', () => viewOf(world)),
    details: () => read('details', () => detailsOf(world)),
    ingresses: () => read('ingresses', () => []),
    jobs: () => read('jobs', () => jobsOf(workloads)),
    surgedDeployments: () => read('surgedDeployments', () => deployments().filter(isSurged)),
    switchoverView: () => read('switchoverView', () => viewOf(world)),
    podOwner: () => read('podOwner', () => undefined),
    sightings: () => read('sightings', () => ({ nodes: nodes.all(), pods: podsOf(workloads), events: [] })),
    warnings: () => read('warnings', () => []),
    daemonSets: () => read('daemonSets', () => (etcd.data.kured ? [etcd.data.kured] : [])),
    upgradeJobs: () => read('upgradeJobs', () => []),
    upgradePlans: () =>
      read('upgradePlans', () => {
        const metadata = metadataOf(UPGRADE_PLAN, { namespace: 'system-upgrade' });
        return world.setup.maintenance
          ? [{ metadata, spec: {}, status: { applying: [...world.upgrading] } }]
          : undefined;
      }),
    storageNode: () => read('storageNode', () => undefined),

    readLock: () => read('readLock', () => etcd.data.lock?.lease),
    writeLock: ({ annotations, spec }, seen) =>
      write('writeLock', (agent) => {
        const { lock } = etcd.data;
        if (seen) requireAsSeen(lock?.lease, seen);
        else if (lock) throw new Conflict('leases "k3s-rescale" already exists');
        const resourceVersion = stage.unique();
        const uid = seen?.metadata.uid ?? resourceVersion;
        const metadata = metadataOf('k3s-rescale', { namespace: 'kube-system', uid, resourceVersion, annotations });
        if (lock?.by !== agent.by) {
          stage.act(agent, 'lock');
          stage.changed();
        }
        etcd.data.lock = { lease: { metadata, spec }, by: agent.by };
        return etcd.data.lock.lease;
      }),
    deleteLock: (seen) =>
      write('deleteLock', (agent) => {
        if (!etcd.data.lock) return;
        requireAsSeen(etcd.data.lock.lease, seen);
        stage.act(agent, 'unlock');
        etcd.data.lock = undefined;
        stage.changed();
      }),

    readRecords: (name) => read('readRecords', () => etcd.data.configMaps.get(name) ?? {}),
    writeRecords: (name, data) =>
      write('writeRecords', (agent) => {
        const keys = Object.entries(data).map(([key, value]) => (value === null ? `-${key}` : `+${key}`));
        stage.act(agent, 'journal', undefined, `${name} ${keys.join(' ')}`);
        etcd.data.configMaps.set(name, merged(etcd.data.configMaps.get(name) ?? {}, data));
        stage.changed();
      }),

    patchMetadata: (kind, seen, patch) =>
      write('patchMetadata', (agent) => {
        const { name } = seen.metadata;
        if (kind === 'node') {
          const node = requireAsSeen(nodes.get(name), seen);
          nodes.annotate(agent, node, patch, actOf(patch));
          return;
        }
        const kured = requireAsSeen(etcd.data.kured, seen);
        stage.act(agent, actOf(patch) ?? 'label', undefined, name);
        etcd.data.kured = patched(kured, stage.unique(), patch);
        stage.changed();
      }),
    patchTaints: (seen, taints) =>
      write('patchTaints', (agent) =>
        nodes.setTaints(agent, requireAsSeen(nodes.get(seen.metadata.name), seen), taints),
      ),
    patchReplicas: (seen, replicas, patch) =>
      write('patchReplicas', (agent) => {
        const { name } = seen.metadata;
        const labels = merged(
          requireAsSeen(
            deployments().find(({ metadata }) => metadata.name === name),
            seen,
          ).metadata.labels,
          patch,
        );
        stage.act(agent, Object.keys(labels).length > 0 ? 'scale' : 'take-back', undefined, `${name} ${replicas}`);
        for (const app of workloads.apps.filter((each) => each.name === name)) {
          app.scale = replicas === app.replicas && Object.keys(labels).length === 0 ? undefined : { replicas, labels };
        }
        stage.changed();
      }),
    patchStorageNode: ({ metadata }) =>
      write('patchStorageNode', () => {
        throw new NotFound(`nodes.longhorn.io "${metadata.name}" not found`);
      }),
    createProbe: () => write('createProbe', () => undefined),
    deleteProbe: () => write('deleteProbe', () => undefined),
    requestMemberRemoval: (seen) =>
      write('requestMemberRemoval', (agent) => {
        const node = requireAsSeen(nodes.get(seen.metadata.name), seen);
        nodes.annotate(agent, node, { annotations: { [REMOVE]: 'true' } }, 'remove-member');
      }),
    deleteNode: ({ metadata: { name, uid } }) =>
      write('deleteNode', (agent) => {
        const node = nodes.get(name);
        if (!node) return;
        if (node.metadata.uid !== uid) throw new Conflict(`Precondition failed: the uid of "${name}" is another`);
        stage.act(agent, 'delete-node', name);
        nodes.delete({ name });
      }),
    patchCordon: (seen, cordoned, annotations) =>
      write(cordoned ? 'cordon' : 'uncordon', (agent) => {
        const { name } = requireAsSeen(nodes.get(seen.metadata.name), seen).metadata;
        nodes.setCordon(agent, world.host(name), cordoned, annotations);
      }),
    evictPods(name, options) {
      const url = route.through ?? route.address;
      return evictPods(world, process, name, options, () => route.answers(url));
    },
  };
}

/** The signal ends the program at once, and the caller hears of it without waiting for its next try. */
function evictPods(
  world: World,
  process: Process,
  name: string,
  { timeoutMs, signal, onHeld }: DrainOptions,
  reachesApi: () => boolean,
): Promise<void> {
  const run = async (agent: Agent): Promise<void> => {
    if (signal?.aborted) return;
    if (!reachesApi()) throw new Unreachable('Unable to connect to the server: connection refused');
    if (!world.nodes.get(name)) throw new NotFound(`nodes "${name}" not found`);
    const outcome = await drain(world, agent, world.host(name), {
      timeoutMs,
      reachesApi,
      isEnded: () => signal?.aborted === true,
      onHeld: (pod) => process.whenAwake(() => onHeld?.(pod, "it would violate the pod's disruption budget")),
    });
    if (outcome === 'timeout') throw new DrainTimeout(`${name} did not drain in ${timeoutMs / 1000}s`);
    if (outcome === 'unreachable') throw new Unreachable('Unable to connect to the server: connection refused');
  };
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const abort = (): void => process.whenAwake(() => reject(signal?.reason as Error));
    signal?.addEventListener('abort', abort);
    // Node never frees a signal of `AbortSignal.any` that has a listener, and this one would keep the whole world.
    const runAndLetGo = (agent: Agent): Promise<void> =>
      run(agent).finally(() => signal?.removeEventListener('abort', abort));
    process.call('evictPods', runAndLetGo, { writes: true }).then(resolve, reject);
  });
}

function heartbeatOf({ stage, nodes }: World, host: Host): Lease {
  const renewTime = stage.loop.stamp(nodes.heartbeatOf(host));
  return {
    metadata: metadataOf(host.name, { namespace: 'kube-node-lease' }),
    spec: { holderIdentity: host.name, leaseDurationSeconds: 40, acquireTime: undefined, renewTime },
  };
}

function requireAsSeen<Kind extends KubeObject>(now: Kind | undefined, { metadata }: KubeObject): Kind {
  if (!now) throw new NotFound(`"${metadata.name}" not found`);
  if (now.metadata.resourceVersion === metadata.resourceVersion) return now;
  throw new Conflict(`"${metadata.name}" has been modified; please apply your changes to the latest version`);
}

function actOf({ labels, annotations }: MetadataPatch): ActName | undefined {
  const hold = annotations?.[HOLD];
  if (hold !== undefined) return hold === null ? 'release' : 'hold';
  if (labels?.[EXCLUDED] === null) return 'take-back';
  return labels && 'label';
}
