import { changedAttributes } from './attributes.js';
import { isServer, type Plan } from './plan.js';

/** Settings that the provider keeps in the state and sends nowhere. An import leaves them unset. */
const STATE_ONLY = ['keep_disk', 'ignore_remote_firewall_ids', 'shutdown_before_deletion'];

interface ServerImport {
  readonly address: string;
  readonly adoptedId?: number;
}

/** Every way in which a plan does more, or less, than record these servers in the state. Empty for a pure import. */
export function adoptionFaults(plan: Plan, servers: readonly ServerImport[]): string[] {
  const changes = plan.changes.filter(({ managed }) => managed);
  const ids = new Map(servers.map(({ address, adoptedId }) => [address, String(adoptedId)]));
  const faults = changes.flatMap((change) => {
    const { address, action, importing, before } = change;
    if (action !== 'no-op' && action !== 'update') return `${address}: the plan would ${action} it`;
    if (!isServer(change) || !importing || before.id !== ids.get(address)) return `${address}: not the expected import`;
    const sent = changedAttributes(change).filter((name) => !STATE_ONLY.includes(name));
    return sent.length > 0 ? `${address}: the plan would change ${sent.join(', ')}` : [];
  });
  const planned = new Set(changes.map(({ address }) => address));
  return [
    ...(plan.errored ? ['the plan ended in an error'] : []),
    ...faults,
    ...servers.filter(({ address }) => !planned.has(address)).map(({ address }) => `${address}: not in the plan`),
    ...[...plan.deferred, ...plan.invocations, ...plan.unknownKeys].map((part) => `${part}: not part of an import`),
  ];
}
