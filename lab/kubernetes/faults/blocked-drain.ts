import type { Faults } from '../../faults.js';
import type { Machine } from '../../machine.js';
import { Reconciler } from '../api/reconciler.js';
import type { Store } from '../api/store.js';
import { isWebPod, WEB } from '../workloads/reference.js';

const EVERY_POD = '100%';
const SAVED_ANNOTATION = 'lab.k3s-rescale/min-available';

/** While a faulty node with a web pod is cordoned, the web budget allows no disruption. At other times it is normal. */
export function blockDrains(
  store: Store,
  faults: Faults,
  machineOf: (node: string) => Machine | undefined,
): Reconciler {
  const reconciler = new Reconciler(store, async () => {
    const budget = store.budgets.get(`${WEB}/${WEB}`);
    const saved = budget?.metadata.annotations?.[SAVED_ANNOTATION];
    const blocked = store.nodes
      .all()
      .filter((node) => node.spec.unschedulable)
      .map((node) => node.metadata.name)
      .some(
        (name) =>
          faults.isOn('blocked-drain', machineOf(name)?.identity.name ?? name) && store.podsOn(name).some(isWebPod),
      );
    if (!budget || blocked === (saved !== undefined)) return;
    await store.budgets.patch(budget, {
      metadata: { annotations: { [SAVED_ANNOTATION]: blocked ? String(budget.spec.minAvailable) : null } },
      spec: { minAvailable: blocked ? EVERY_POD : Number(saved) },
    });
  });
  store.nodes.on('change', reconciler.wake);
  faults.on('change', reconciler.wake);
  return reconciler;
}
