import { setTimeout as sleep } from 'node:timers/promises';
import { ignoring } from '../api/client.js';
import { pathOf } from '../api/collection.js';
import { RESOURCES } from '../api/resources.js';
import type { Store } from '../api/store.js';

const NAMESPACE = 'kube-node-lease';
/** Right after a restart, a run is waiting to see the lease renewed, so renewals come faster. */
const EAGER = { renewals: 20, intervalMs: 400 };

/** Renews a node's lease until the signal is aborted: each second, or in a big lab ten times per second across all nodes. */
export async function renewLease(store: Store, name: string, restarted: boolean, signal: AbortSignal): Promise<void> {
  for (let renewals = 0; !signal.aborted;) {
    if (store.live) {
      await renew(store, name).catch(store.report);
      renewals++;
    }
    const relaxedMs = Math.min(10_000, Math.max(1000, store.nodes.all().length * 100));
    await sleep(restarted && renewals < EAGER.renewals ? EAGER.intervalMs : relaxedMs, undefined, { ref: false });
  }
}

async function renew(store: Store, name: string): Promise<void> {
  const node = store.nodes.get(name);
  if (!node) return;
  const renewTime = new Date().toISOString().replace('Z', '000Z');
  const spec = { holderIdentity: name, leaseDurationSeconds: 40, renewTime };
  if (await store.client.send('PATCH', pathOf(RESOURCES.Lease, NAMESPACE, name), { spec }).catch(ignoring(404))) return;
  const ownerReferences = [{ apiVersion: 'v1', kind: 'Node', name, uid: node.metadata.uid }];
  await store.ensure({ kind: 'Lease', metadata: { name, namespace: NAMESPACE, ownerReferences }, spec });
}
