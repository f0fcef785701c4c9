import { belongingChanges, isRelinking } from './belongings.js';
import { runsCommands } from './kube-hetzner.js';
import { type Change, isServer, type Plan } from './plan.js';
import { matchesNode, type Server } from './servers.js';
import type { Mode } from './verdict.js';

/** The one server that a plan adds or retires. */
export interface Member {
  readonly address: string;
  /** Absent if it has been deleted already, and only what belonged to it is left. */
  readonly server: Server | undefined;
  /** The changes that the addition or retirement consists of. */
  readonly changes: ReadonlySet<Change>;
}

export function changesMembers(mode: Mode): mode is 'add' | 'retire' {
  return mode === 'add' || mode === 'retire';
}

/**
 * If an apply was cut short after the server itself, only `node` can say which server the remaining changes belong to.
 */
export function memberOf(
  plan: Plan,
  servers: readonly Server[],
  mode: Mode,
  node: string | undefined,
): Member | undefined {
  if (!changesMembers(mode)) return undefined;
  const wanted = mode === 'add' ? 'create' : 'delete';
  const [server, second] = servers.filter((each) => (node ? matchesNode(each, node) : each.action === wanted));
  const isHalfDone = mode === 'add' ? server?.action === 'no-op' : !server;
  const address = server?.address ?? node;
  if (second || address === undefined || (server?.action !== wanted && !isHalfDone)) return undefined;
  const isPart = (change: Change): boolean =>
    change.action === wanted ||
    (!isServer(change) && isRelinking(change)) ||
    // An installer that failed is tainted, and runs again.
    (mode === 'add' && runsCommands(change) && change.reason === 'replace_because_tainted');
  const changes = belongingChanges(plan, address).filter(isPart);
  return changes.length > 0 ? { address, server, changes: new Set(changes) } : undefined;
}
