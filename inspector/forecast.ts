// What a plan will be once some of its resizes are done. A forecast is judged, and never applied.
import { changedAttributes, isUnknown } from './attributes.js';
import { type Change, isServer, type Plan } from './plan.js';
import { isResize, serversOf } from './servers.js';

/** The plan as it will be when the servers at these addresses have been resized. */
export function afterResizing(plan: Plan, addresses: ReadonlySet<string>): Plan {
  if (addresses.size === 0) return plan;
  const settled = withoutAwaitedValues(plan);
  const isDone = (change: Change): boolean => addresses.has(change.address) && change.action === 'update';
  return {
    ...settled,
    changes: settled.changes.map((change) => (isDone(change) ? unchanged(change) : change)),
    drift: settled.drift.filter(({ address }) => !addresses.has(address)),
  };
}

/** The plan as it will be once the configuration gives the server at this address these values. */
export function afterEditing(plan: Plan, address: string, values: { server_type: string; keep_disk: boolean }): Plan {
  const edited = (change: Change): Change => ({
    ...change,
    action: change.action === 'no-op' ? 'update' : change.action,
    after: { ...change.after, ...values },
  });
  return { ...plan, changes: plan.changes.map((change) => (change.address === address ? edited(change) : change)) };
}

/** The plan with each replacement as its creation alone, or as its deletion, so that both can be judged in turn. */
export function halfOf(plan: Plan, half: 'add' | 'retire'): Plan {
  const halved = (change: Change): Change => {
    const whole = { ...change, reason: undefined, replacedBy: undefined };
    // The old id still tells what is attached to a server.
    return half === 'add'
      ? { ...whole, action: 'create', before: { id: change.before.id } }
      : { ...whole, action: 'delete', after: {}, unknown: {} };
  };
  return { ...plan, changes: plan.changes.map((change) => (change.action === 'replace' ? halved(change) : change)) };
}

/**
 * Terraform defers reading a data source that refers to a server with a pending resize, such as a cloud-init template
 * with the first control plane's address. Values derived from it then seem to change, and a server seems to be
 * replaced, until that resize is done. This assumes that such values stay the same; the plan at each node's turn has
 * the real ones.
 */
export function withoutAwaitedValues(plan: Plan): Plan {
  const awaitsRead = plan.changes.some(({ managed, action, reason }) => !managed && action === 'read' && reason);
  if (!awaitsRead || !serversOf(plan).some(isResize)) return plan;
  return { ...plan, changes: plan.changes.map(withKnownValuesOnly) };
}

function withKnownValuesOnly(change: Change): Change {
  const { action, replacedBy = [], before, after } = change;
  if (action !== 'update' && action !== 'replace') return change;
  // Of a new object, every computed attribute is unknown.
  const causes = action === 'replace' ? replacedBy : changedAttributes(change).filter((name) => !isOfResize(name));
  const isAwaited = causes.length > 0 && causes.every((name) => isUnknown(change, name));
  if (!isAwaited || isUnknown(change, 'server_type')) return change;
  if (!isServer(change) || after.server_type === before.server_type) return unchanged(change);
  const { server_type, keep_disk } = after;
  return { ...unchanged(change), action: 'update', after: { ...before, server_type, keep_disk } };
}

function isOfResize(attribute: string): boolean {
  return attribute === 'server_type' || attribute === 'keep_disk';
}

function unchanged(change: Change): Change {
  return { ...change, action: 'no-op', reason: undefined, after: change.before, unknown: {} };
}
