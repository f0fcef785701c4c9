// What the verdict needs to know of a run in which servers came and went.
import { hostOf } from '../fleet/guests.js';
import { readMembers } from '../fleet/members.js';
import type { Fleet, ManagedNode } from '../fleet/fleet.js';
import { NodeHandle } from './node.js';
import type { Review } from './procedure.js';
import type { Session } from './session.js';
import type { Standard, Turnover, TurnoverEvidence } from './verdict-criteria.js';

export interface Judged {
  /** The fleet at the start of the run. */
  readonly start: Fleet;
  /** The nodes that the run worked on. */
  readonly subjects: readonly { readonly node: NodeHandle; readonly standard: Standard }[];
  readonly turnover?: Turnover;
}

/** A node that was there all along is still compared with how it was at the start, also if it has vanished since. */
export function afterTurnover(session: Session, { start, subjects }: Judged, { fleet, turnover }: Review): Judged {
  if (!turnover) return { start, subjects };
  const idOf = ({ server }: ManagedNode): number => server.id;
  const known = new Set(start.nodes.map(idOf));
  const gone = new Set(turnover.departed.map(({ serverId }) => serverId));
  const nodes = [...start.nodes, ...fleet.nodes.filter((node) => !known.has(idOf(node)))];
  const arrived = fleet.nodes.filter((node) => turnover.arrived.includes(idOf(node)));
  return {
    start: { ...fleet, nodes: nodes.filter((node) => !gone.has(idOf(node))) },
    subjects: [
      ...subjects,
      ...arrived.map((node) => ({ node: new NodeHandle(session, fleet, node), standard: 'sized' as const })),
    ],
    turnover,
  };
}

export async function readTurnover(
  session: Session,
  expected: Turnover,
  nodes: readonly ManagedNode[],
): Promise<TurnoverEvidence> {
  const asksEtcd = expected.changesMembers && nodes.some(({ server }) => hostOf(session, server));
  const [servers, state, kubeNodes, members] = await Promise.all([
    session.hetzner.servers(),
    session.project.terraform().then((terraform) => terraform.stateServers()),
    session.kubernetes.nodes(),
    asksEtcd ? readMembers(session, nodes) : undefined,
  ]);
  return { expected, servers, state, kubeNodes, members, nodeIds: nodes.map(({ server }) => server.id) };
}
