import type { StateServer } from '../../clients/terraform/state.js';
import type { GuestFacts } from '../../model/guest/facts.js';
import {
  checkCapacity,
  checkNodeAlone,
  checkStorage,
  describeMeasurement,
  type Measurement,
} from '../../model/guest/growth.js';
import type { HetznerServer } from '../../model/hetzner/objects.js';
import { bootId, capacityOf, isReady, type KubeNode } from '../../model/kube/objects.js';

/** A way in which a node's records or sizes lag behind its server. `apply` repairs it without changing the type. */
export interface Mismatch {
  /** These are public, as kinds of drift. */
  readonly kind: 'server-off' | 'storage-lags' | 'capacity-lags' | 'state-lags' | 'label-lags';
  readonly message: string;
}

/** The cloud controller copies the second over the first, so both must be set. */
const TYPE_LABELS = ['node.kubernetes.io/instance-type', 'beta.kubernetes.io/instance-type'];

interface Seen {
  readonly server: HetznerServer;
  readonly inState?: StateServer;
  readonly node?: KubeNode;
}

export function mismatchesOf({ server, node, inState }: Seen, guest: GuestFacts | undefined): Mismatch[] {
  const type = server.server_type.name;
  const storage = guest && checkStorage(guest, server.primary_disk_size).find(({ ok }) => !ok);
  const capacity = node && staleCapacity(server, node, guest);
  const [label] = node ? staleTypeLabels(node, server) : [];
  const remembered = inState?.serverType ?? type;
  const found: [Mismatch['kind'], string | false | undefined][] = [
    ['server-off', server.status === 'off' && 'the server is off'],
    ['storage-lags', storage && describeMeasurement(storage)],
    ['capacity-lags', capacity && describeMeasurement(capacity)],
    ['state-lags', remembered !== type && `the state says ${remembered} and the server is ${type}`],
    ['label-lags', label && `label ${label} says ${String(node?.metadata.labels[label])} and the server is ${type}`],
  ];
  return found.flatMap(([kind, message]) => (message ? [{ kind, message }] : []));
}

/** Whether repairing it means a start or restart of k3s, and so a cordon. */
export function needsCordon({ kind }: Mismatch): boolean {
  return kind !== 'state-lags' && kind !== 'label-lags';
}

/** Without Hetzner's cloud controller the label says "k3s", and is left alone. */
export function staleTypeLabels({ metadata }: KubeNode, server: HetznerServer): string[] {
  return TYPE_LABELS.filter((label) => {
    const value = metadata.labels[label] ?? '';
    return /^c[a-z]+\d+$/.test(value) && value !== server.server_type.name;
  });
}

/**
 * Whether the server was changed from this type outside Terraform. Any apply refreshes the state, but the Node's label
 * keeps the old type.
 */
export function wasLastSeenAs({ server, inState, node }: Seen, type: string): boolean {
  const labelled = TYPE_LABELS.some((label) => node?.metadata.labels[label] === type);
  return server.server_type.name !== type && (inState?.serverType === type || labelled);
}

function staleCapacity(server: HetznerServer, node: KubeNode, guest: GuestFacts | undefined): Measurement | undefined {
  if (server.status !== 'running') return undefined;
  const capacity = capacityOf(node);
  if (guest && isReady(node) && bootId(node) === guest.bootId)
    return checkCapacity(guest, capacity).find(({ ok }) => !ok);
  // If the kubelet has not reported since the boot, compare the Node with the server's type. That leaves out the disk,
  // because it is not known how much of it the kubelet should see.
  const { cores, memory: memoryGb } = server.server_type;
  const diskGb = server.primary_disk_size;
  return checkNodeAlone(capacity, { cores, memoryGb }, { diskGb, capacity }, diskGb).find(
    ({ ok, layer }) => !ok && layer !== 'Node storage',
  );
}
