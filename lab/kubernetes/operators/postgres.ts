import { timestamp } from '../../timestamp.js';
import type { Collection } from '../api/collection.js';
import { isReady, keyOf, type ApiObject, type Manifest, type Pod, type PostgresCluster } from '../api/objects.js';
import { forEach, Reconciler } from '../api/reconciler.js';
import { isOfPostgres, postgresClusterOf, type Store } from '../api/store.js';
import {
  budget,
  budgetMinimums,
  instanceClaim,
  inRole,
  instancePod,
  roleLabels,
  type Role,
} from './postgres-objects.js';

export const HEALTHY_PHASE = 'Cluster in healthy state';

/** The databases of a copied cluster, whose pods keep their original names and scheduling rules. */
interface CopiedDatabases {
  readonly isLoaded: boolean;
  instancesOf(cluster: string): readonly Manifest[] | undefined;
}

/** Stands in for the CloudNativePG operator: instances, budgets, status, and a switchover off a cordoned node. */
export function operatePostgres(store: Store, copied?: CopiedDatabases): Reconciler {
  const reconciler = new Reconciler(store, async () => {
    if (copied?.isLoaded === false) return;
    await forEach(store.postgresClusters.all(), (cluster) =>
      reconcile(store, cluster, copied?.instancesOf(keyOf(cluster))),
    );
    // The garbage collector may take half a minute to learn of a new kind.
    await removeOrphans(store, store.budgets, store.budgets.all());
    await removeOrphans(store, store.pods, store.podsWithClaims());
    await removeOrphans(store, store.claims, store.claims.all());
  });
  store.pods.on('change', (pod) => postgresClusterOf(pod) !== undefined && reconciler.wake());
  for (const collection of [store.postgresClusters, store.nodes, store.budgets])
    collection.on('change', reconciler.wake);
  return reconciler;
}

async function reconcile(store: Store, cluster: PostgresCluster, originals?: readonly Manifest[]): Promise<void> {
  let primary = cluster.status?.targetPrimary ?? `${cluster.metadata.name}-1`;
  const move = plannedMove(store, cluster);
  if (move) {
    primary = move.targetPrimary;
    await store.postgresClusters.patchStatus(cluster, move, 'merge');
  }
  await keepBudgets(store, cluster);
  await keepInstances(store, cluster, primary, originals);
  await reportStatus(store, store.postgresClusters.get(keyOf(cluster)) ?? cluster, primary);
}

function plannedMove(store: Store, cluster: PostgresCluster): { phase: string; targetPrimary: string } | undefined {
  const { currentPrimary, targetPrimary } = cluster.status ?? {};
  if (currentPrimary === undefined || currentPrimary !== targetPrimary) return undefined;
  const cordoned = (pod: Pod): boolean => store.nodes.get(pod.spec.nodeName)?.spec.unschedulable === true;
  const pods = store.instancesOf(keyOf(cluster));
  const primary = pods.find((pod) => pod.metadata.name === currentPrimary);
  const replicas = pods.filter((pod) => pod !== primary && isReady(pod));
  if (!primary || !isReady(primary)) {
    return replicas[0] && { phase: 'Failing over', targetPrimary: replicas[0].metadata.name };
  }

  // The real operator waits, too, while any replica is unready or shares the primary's node.
  const elsewhere = replicas.filter((pod) => pod.spec.nodeName !== primary.spec.nodeName);
  if (!cordoned(primary) || elsewhere.length < cluster.spec.instances - 1) return undefined;
  const successor = elsewhere.find((pod) => !cordoned(pod));
  return successor && { phase: 'Switchover in progress', targetPrimary: successor.metadata.name };
}

async function keepBudgets(store: Store, cluster: PostgresCluster): Promise<void> {
  for (const role of ['primary', 'replica'] as const) {
    const minAvailable = budgetMinimums(cluster)[role];
    const wanted = budget(cluster, role, minAvailable);
    const existing = store.budgets.get(keyOf(wanted));
    if ((existing?.spec.minAvailable ?? 0) === minAvailable) continue;
    if (!existing) await store.budgets.create(wanted);
    else if (minAvailable === 0) await store.budgets.delete(existing);
    else await store.budgets.patch(existing, { spec: { minAvailable } });
  }
}

async function keepInstances(
  store: Store,
  cluster: PostgresCluster,
  primary: string,
  originals?: readonly Manifest[],
): Promise<void> {
  const { name: clusterName, namespace } = cluster.metadata;
  const numbered =
    originals?.map(({ metadata }) => metadata.name) ??
    Array.from({ length: cluster.spec.instances }, (_, index) => `${clusterName}-${index + 1}`);
  const replicas = numbered.filter((name) => name !== primary).slice(0, cluster.spec.instances - 1);

  async function keep(name: string, role: Role): Promise<void> {
    const key = keyOf({ metadata: { namespace, name } });
    const pod = store.pods.get(key);
    const original = originals?.find(({ metadata }) => metadata.name === name);
    if (originals && !original) return;
    if (!original && !store.claims.get(key)) await store.claims.create(instanceClaim(cluster, name));
    if (!pod) await store.pods.create(original ? inRole(original, role) : instancePod(cluster, name, role));
    else if (pod.metadata.labels?.role !== role)
      await store.pods.patch(pod, { metadata: { labels: roleLabels(role) } });
  }

  // The old primary steps down before the new one is promoted. A new cluster begins with its primary.
  if (!cluster.status) await keep(primary, 'primary');
  await forEach(replicas, (name) => keep(name, 'replica'));
  await keep(primary, 'primary');
  const surplus = store
    .instancesOf(keyOf(cluster))
    .filter((pod) => ![primary, ...replicas].includes(pod.metadata.name));
  await forEach(surplus, (pod) => store.pods.delete(pod));
}

async function reportStatus(store: Store, cluster: PostgresCluster, primary: string): Promise<void> {
  const { instances } = cluster.spec;
  const ready = store.instancesOf(keyOf(cluster)).filter(isReady);
  const healthy = ready.length === instances;
  const status = {
    phase: healthy ? HEALTHY_PHASE : 'Waiting for the instances to become active',
    instances,
    readyInstances: ready.length || null,
    targetPrimary: primary,
    currentPrimary:
      cluster.status?.currentPrimary || ready.some((pod) => pod.metadata.name === primary) ? primary : null,
  };
  const shown: Readonly<Record<string, unknown>> = cluster.status ?? {};
  if (Object.entries(status).every(([field, value]) => (shown[field] ?? null) === value)) return;
  const condition = healthy
    ? { status: 'True', reason: 'ClusterIsReady', message: 'Cluster is Ready' }
    : { status: 'False', reason: 'ClusterIsNotReady', message: 'Cluster Is Not Ready' };
  const conditions = [{ type: 'Ready', ...condition, lastTransitionTime: timestamp() }];
  await store.postgresClusters.patchStatus(cluster, { ...status, conditions }, 'merge');
}

function removeOrphans<T extends ApiObject>(store: Store, collection: Collection<T>, objects: T[]): Promise<void> {
  const orphans = objects.filter(
    (object) =>
      isOfPostgres(object) &&
      object.metadata.deletionTimestamp === undefined &&
      !store.postgresClusters.get(postgresClusterOf(object)),
  );
  return forEach(orphans, (object) => collection.delete(object));
}
