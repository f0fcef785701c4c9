import { pathOf } from './api/collection.js';
import { conditionOf, isReady, keyOf, type Workload } from './api/objects.js';
import { RESOURCES, type KindManifest } from './api/resources.js';
import type { Store } from './api/store.js';
import type { Host } from './host.js';
import { HEALTHY_PHASE } from './operators/postgres.js';
import { POSTGRES } from './workloads/reference.js';

/** A machine of the cluster. A virtual machine has no simulated kubelet or server. */
export type Member = Pick<Host, 'nodeName' | 'machine'> & Partial<Pick<Host, 'kubelet' | 'server'>>;

/** The first thing that keeps a machine's Node from taking pods, if there is one. */
export function nodeProblem(store: Store, members: readonly Member[]): string | undefined {
  if (!store.live) return 'the API does not answer';
  for (const { nodeName, kubelet, server } of members) {
    const node = store.nodes.get(nodeName);
    if (!node || kubelet?.registered === false) return `k3s has not started on ${nodeName}`;
    const tainted = node.spec.taints?.some(({ key }) => /\/(not-ready|unreachable|shutdown|uninitialized)$/.test(key));
    if (!isReady(node) || tainted) return `${nodeName} is not Ready`;
    if (server?.sqlite === false && conditionOf(node, 'EtcdIsVoter')?.status !== 'True') {
      return `${nodeName} is not a healthy etcd member`;
    }
  }
  return undefined;
}

/** The first of the deployed workloads that is not at full strength, or whose status does not say so yet. */
export async function workloadProblem(
  store: Store,
  deployed: readonly KindManifest[],
  machines: number,
): Promise<string | undefined> {
  for (const manifest of deployed) {
    if (!(await isHealthy(store, manifest, machines))) return `${manifest.kind} ${keyOf(manifest)} is not healthy`;
  }
  return undefined;
}

async function isHealthy(store: Store, manifest: KindManifest, machines: number): Promise<boolean> {
  const { kind, metadata } = manifest;
  const read = (): Promise<Workload | undefined> =>
    store.client
      .send<Workload>('GET', pathOf(RESOURCES[kind], metadata.namespace, metadata.name))
      .catch(() => undefined);
  switch (kind) {
    case 'Cluster':
      return (
        store.postgresClusters.get(POSTGRES)?.status?.phase === HEALTHY_PHASE && counts(store, `${POSTGRES}-primary`)
      );
    case 'PodDisruptionBudget':
      return counts(store, keyOf(manifest));
    case 'Deployment': {
      const deployment = await read();
      return deployment !== undefined && deployment.status.readyReplicas === deployment.spec.replicas;
    }
    case 'DaemonSet':
      return ((await read())?.status.numberReady ?? 0) >= machines;
    default:
      return true;
  }
}

/** Whether the budget has counted all of its pods as healthy. Until then it would hold up a drain. */
function counts(store: Store, key: string): boolean {
  const { metadata, status } = store.budgets.get(key) ?? {};
  if (!status || status.observedGeneration !== metadata?.generation) return false;
  return status.expectedPods > 0 && status.currentHealthy === status.expectedPods;
}
