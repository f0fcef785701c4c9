import type { Machine } from '../machine.js';
import { conditionOf, EXCLUSION_LABEL, isControlPlane, isFinished, isReady, keyOf, type Pod } from './api/objects.js';
import { parseQuantity } from './api/quantity.js';
import { postgresClusterOf, type Store } from './api/store.js';
import { Availability, workloadOf } from './availability.js';
import type { AttachmentView, ClusterEvent, NodeView, PodView } from './lab-cluster.js';
import { POSTGRES } from './workloads/reference.js';

const SERVICE_LABEL = 'kubernetes.io/service-name';

/** A read-only view of the cluster for the ledger: the caches as plain data, and their changes as events. */
export class Observer {
  readonly availability: Availability;
  private lastPostgresCount = 0;

  constructor(
    private readonly store: Store,
    runs: (pod: Pod) => boolean,
    private readonly machineOf: (node: string) => Machine | undefined,
    private readonly emit: (event: ClusterEvent) => void,
  ) {
    this.availability = new Availability(store, runs, emit);
    store.nodes.on('change', ({ metadata, spec }, before, gone) => {
      if (gone || spec.unschedulable === before?.spec.unschedulable) return;
      emit({ type: spec.unschedulable ? 'cordon' : 'uncordon', node: metadata.name });
    });
    store.nodes.on('change', (node, before, gone) => {
      if (gone || !before || isReady(node) !== isReady(before)) emit({ type: 'nodes-changed' });
    });
    store.pods.on('change', (pod, _before, gone) => {
      const node = pod.spec.nodeName;
      const evicted = conditionOf(pod, 'DisruptionTarget')?.reason === 'EvictionByEvictionAPI';
      if (gone && node !== undefined) {
        emit({ type: evicted ? 'pod-evicted' : 'pod-deleted', node, pod: keyOf(pod), workload: workloadOf(pod) });
      }
      if (postgresClusterOf(pod) === POSTGRES) this.countPostgres();
    });
    store.postgresClusters.on('change', (cluster, before) => {
      const [from, to] = [before?.status?.currentPrimary, cluster.status?.currentPrimary];
      if (from && to && from !== to) emit({ type: 'switchover', cluster: keyOf(cluster), from, to });
    });
  }

  nodes(): NodeView[] {
    return this.store.nodes.all().map((node) => {
      const { name, labels = {}, annotations = {} } = node.metadata;
      const amount = (resource: string): number => parseQuantity(node.status.capacity?.[resource] ?? '0');
      return {
        name,
        serverId: this.machineOf(name)?.identity.id,
        controlPlane: isControlPlane(node),
        cordoned: node.spec.unschedulable === true,
        ready: isReady(node),
        bootId: node.status.nodeInfo?.bootID,
        labels,
        annotations,
        capacity: {
          cores: amount('cpu'),
          memoryKiB: amount('memory') / 1024,
          storageBytes: amount('ephemeral-storage'),
        },
      };
    });
  }

  podsOn(node: string): PodView[] {
    return this.store.podsOn(node).map((pod) => ({
      namespace: pod.metadata.namespace ?? '',
      name: pod.metadata.name,
      evictable: isEvictable(pod),
    }));
  }

  /** Leaves out an attachment whose volume does not exist. */
  volumeAttachments(): AttachmentView[] {
    return this.store.attachments.all().flatMap(({ spec, status }) => {
      const handle = this.store.volumes.get(spec.source.persistentVolumeName)?.spec.csi?.volumeHandle;
      return handle ? [{ volumeId: Number(handle), node: spec.nodeName, attached: status?.attached === true }] : [];
    });
  }

  /** The nodes that a load balancer should use for a Service whose traffic policy is Local. */
  nodesServing(namespace: string, service: string): string[] {
    const { endpointSlices, nodes } = this.store;
    const ready = endpointSlices
      .all()
      .filter(({ metadata }) => metadata.namespace === namespace && metadata.labels?.[SERVICE_LABEL] === service)
      .flatMap(({ endpoints }) => endpoints ?? [])
      .flatMap(({ nodeName, conditions }) => (conditions.ready && nodeName ? nodeName : []));
    return [...new Set(ready)].filter((name) => nodes.get(name)?.metadata.labels?.[EXCLUSION_LABEL] === undefined);
  }

  readyPostgresInstances(): number {
    return this.store.instancesOf(POSTGRES).filter((pod) => this.availability.serves(pod)).length;
  }

  /** To be called when containers die with their machine, since the API is not told of that. */
  noteHalt(): void {
    this.countPostgres();
    this.availability.reviewAll();
  }

  private countPostgres(): void {
    const instances = this.readyPostgresInstances();
    if (instances === this.lastPostgresCount) return;
    this.lastPostgresCount = instances;
    this.emit({ type: 'postgres-ready', instances });
  }
}

function isEvictable(pod: Pod): boolean {
  const { ownerReferences, annotations } = pod.metadata;
  const daemon = ownerReferences?.some(({ kind, controller }) => controller && kind === 'DaemonSet');
  return !daemon && annotations?.['kubernetes.io/config.mirror'] === undefined && !isFinished(pod);
}
