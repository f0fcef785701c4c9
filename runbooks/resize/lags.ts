import { checkCapacity, checkStorage, describeMeasurement } from '../../model/growth.js';
import type { GuestFacts } from '../../model/guest.js';
import type { HetznerServer } from '../../model/hetzner.js';
import { bootId, capacityOf, isReady, type KubeNode } from '../../model/kube/objects.js';
import type { ManagedNode } from '../inventory.js';

/** A way in which a node has fallen behind its server, that `apply` mends without changing a type. */
export interface Lag {
  readonly kind: 'server-off' | 'storage-lags' | 'capacity-lags' | 'state-lags' | 'label-lags';
  readonly message: string;
}

/** The cloud controller copies the second over the first, so both must be set. */
const TYPE_LABELS = ['node.kubernetes.io/instance-type', 'beta.kubernetes.io/instance-type'];

export function lagsOf({ server, node, inState }: ManagedNode, guest: GuestFacts | undefined): Lag[] {
  const type = server.server_type.name;
  const storage = guest && checkStorage(guest, server.primary_disk_size).find(({ ok }) => !ok);
  const isCurrent = guest && isReady(node) && bootId(node) === guest.bootId;
  const capacity = isCurrent ? checkCapacity(guest, capacityOf(node)).find(({ ok }) => !ok) : undefined;
  const [label] = staleTypeLabels(node, server);
  const lags: [Lag['kind'], string | false | undefined][] = [
    ['server-off', server.status === 'off' && 'the server is off'],
    ['storage-lags', storage && describeMeasurement(storage)],
    ['capacity-lags', capacity && describeMeasurement(capacity)],
    ['state-lags', inState.serverType !== type && `the state says ${inState.serverType} and the server is ${type}`],
    ['label-lags', label && `label ${label} says ${String(node.metadata.labels[label])} and the server is ${type}`],
  ];
  return lags.flatMap(([kind, message]) => (message ? [{ kind, message }] : []));
}

/** Whether mending it means a start or restart of k3s, and so a cordon. */
export function needsCordon({ kind }: Lag): boolean {
  return kind !== 'state-lags' && kind !== 'label-lags';
}

/** Without Hetzner's cloud controller the label says "k3s", which is not ours to change. */
export function staleTypeLabels({ metadata }: KubeNode, server: HetznerServer): string[] {
  return TYPE_LABELS.filter((label) => {
    const value = metadata.labels[label] ?? '';
    return /^c[a-z]+\d+$/.test(value) && value !== server.server_type.name;
  });
}
