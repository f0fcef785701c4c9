// A node can have several turns in one run: kube-hetzner's control plane is resized and later gets a restart of k3s,
// and a server that was off is started before it is resized. A summary shows each node once.
import { groupBy } from '../util/group.js';
import type { NodeReport, Outage } from './nodes.js';

/** Each node's turns, in order. A server that comes or goes may share its name with another, so it stays apart. */
export function turnsByNode<Turn extends Pick<NodeReport, 'node' | 'fate'>>(
  turns: readonly Turn[],
  comesOrGoes: (turn: Turn) => boolean = ({ fate }) => fate !== undefined,
): [Turn, ...Turn[]][] {
  const groups = groupBy(turns, (turn) => (comesOrGoes(turn) ? String(turns.indexOf(turn)) : `node ${turn.node}`));
  return [...groups.values()].flatMap(([first, ...later]) => (first ? [[first, ...later]] : []));
}

export function reportedTurns(turns: readonly NodeReport[]): [NodeReport, ...NodeReport[]][] {
  return turnsByNode(
    turns,
    ({ fate, planned }) => fate !== undefined || /^(add|retire|replace)$/.test(planned?.work ?? ''),
  );
}

/** One entry per node: its sizes before its first turn and after its last, with the outages added up. */
export function oncePerNode(turns: readonly NodeReport[]): NodeReport[] {
  return reportedTurns(turns).map((own) => own.reduce(join));
}

function join(first: NodeReport, next: NodeReport): NodeReport {
  return {
    node: first.node,
    outcome: first.outcome === 'done' ? next.outcome : first.outcome,
    planned: next.planned ?? first.planned,
    typeChanged: first.typeChanged || next.typeChanged,
    before: first.before,
    // A restart of k3s has no plan of its own, and measures no sizes.
    after: next.planned ? next.after : (next.after ?? first.after),
    outOfService: sum(first.outOfService, next.outOfService),
    apiDowntime: sum(first.apiDowntime, next.apiDowntime),
    steps: [...first.steps, ...next.steps],
  };
}

function sum(first: Outage | undefined, next: Outage | undefined): Outage | undefined {
  return first && next ? { from: first.from, ms: first.ms + next.ms, ended: next.ended } : (first ?? next);
}
