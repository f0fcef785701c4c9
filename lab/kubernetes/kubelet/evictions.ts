import { pathOf } from '../api/collection.js';
import type { Budget, Pod } from '../api/objects.js';
import { RESOURCES } from '../api/resources.js';
import type { Store } from '../api/store.js';

/** A controller that has not looked by then is down, or cannot count the budget. */
const PATIENCE_MS = 30_000;

/**
 * Whether a budget's controller has yet to see that this pod is going. It knows an evicted pod by name alone, so it would
 * take a successor of the same name for evicted too, for two minutes. Real containers are seldom gone that quickly.
 */
export async function isEvictionUnseen(store: Store, { metadata }: Pod): Promise<boolean> {
  const { name, namespace, ownerReferences } = metadata;
  if (ownerReferences?.some(({ kind }) => kind === 'ReplicaSet')) return false;
  if (!store.budgets.all().some((budget) => budget.metadata.namespace === namespace)) return false;
  // The cache of budgets may be behind that of pods.
  const { items } = await store.client.send<{ items: Budget[] }>(
    'GET',
    pathOf(RESOURCES.PodDisruptionBudget, namespace),
  );
  return items.some(({ status }) => {
    const evictedAt = status?.disruptedPods?.[name];
    return evictedAt !== undefined && Date.now() - Date.parse(evictedAt) < PATIENCE_MS;
  });
}
