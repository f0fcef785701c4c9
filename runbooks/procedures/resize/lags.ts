import { checkCapacity, checkStorage, describeMeasurement } from '../../../model/guest/growth.js';
import type { GuestFacts } from '../../../model/guest/facts.js';
import type { HetznerServer } from '../../../model/hetzner/objects.js';
import { bootId, capacityOf, isReady, type KubeNode } from '../../../model/kube/objects.js';
import type { ManagedNode } from '../../inventory.js';

/** A way in which a node has fallen behind its server, that `apply` mends without changing a type. */
export interface Lag {
  readonly kind: 'server-off' | 'storage-lags' | 'capacity-lags' | 'state-lags' | 'label-lags';
  readonly message: string;
}

/** The cloud controller copies the second over the first, so both must be set. */
const TYPE_LABELS = ['node.kubernetes.io/instance-type', 'beta.kubernetes.io/instance-type'];

/** `status` also asks when the state or Kubernetes did not answer. */
type Seen = Pick<ManagedNode, 'server'> & Partial<Pick<ManagedNode, 'inState' | 'node'>>;

export function lagsOf({ server, node, inState }: Seen, guest: GuestFacts | undefined): Lag[] {
  const type = server.server_type.name;
  const storage = guest && checkStorage(guest, server.primary_disk_size).find(({ ok }) => !ok);
  const isCurrent = guest && node && isReady(node) && bootId(node) === guest.bootId;
  const capacity = isCurrent ? checkCapacity(guest, capacityOf(node)).find(({ ok }) => !ok) : undefined;
  const [label] = node ? staleTypeLabels(node, server) : [];
  const remembered = inState?.serverType ?? type;
  const lags: [Lag['kind'], string | false | undefined][] = [
    ['server-off', server.status === 'off' && 'the server is off'],
    ['storage-lags', storage && describeMeasurement(storage)],
    ['capacity-lags', capacity && describeMeasurement(capacity)],
    ['state-lags', remembered !== type && `the state says ${remembered} and the server is ${type}`],
    ['label-lags', label && `label ${label} says ${String(node?.metadata.labels[label])} and the server is ${type}`],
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

/** Whether a server left this type behind Terraform's back. Any apply refreshes the state; the label outlasts that. */
export function wasLastSeenAs({ server, inState, node }: Seen, type: string): boolean {
  const labelled = TYPE_LABELS.some((label) => node?.metadata.labels[label] === type);
  return server.server_type.name !== type && (inState?.serverType === type || labelled);
}
