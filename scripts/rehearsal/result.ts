// Reads what happened from the events of the run on the copy.
import type { HeldDrain, RehearsedNode } from '../../model/copy/rehearsal.js';
import type { CopyEvent } from './run-on-copy.js';

/** The steps that wait for a node's pods to leave. */
const EMPTYING = ['database switchover', 'running work', 'drain', 'work that came late', 'volumes detached'];
/** How the drain reports an eviction that the API server has refused. */
const REFUSED_EVICTION = /^[\w.-]+\/[\w.-]+: /;

export function nodesIn(
  events: readonly CopyEvent[],
  planned: readonly Omit<RehearsedNode, 'result'>[],
): RehearsedNode[] {
  const started = new Set(events.flatMap((event) => (event.type === 'node-started' ? event.node : [])));
  const finished = new Set(events.flatMap((event) => (event.type === 'node-finished' ? event.result.node : [])));
  const order = [...new Set([...started, ...planned.map(({ node }) => node)])];
  return order
    .flatMap((name) => planned.filter(({ node }) => node === name))
    .map((each) => {
      const unfinished = started.has(each.node) ? 'failed' : 'not-reached';
      return { ...each, result: finished.has(each.node) ? 'resized' : unfinished };
    });
}

export function drainsIn(events: readonly CopyEvent[]): HeldDrain[] {
  const drains = new Map<string, HeldDrain>();
  for (const event of events) {
    if (!('step' in event) || event.node === undefined || !EMPTYING.includes(event.step)) continue;
    const { node } = event;
    if (event.type === 'step-failed') drains.set(node, { node, blocked: true, reasons: [event.message] });
    else if (REFUSED_EVICTION.test(event.problem)) {
      drains.set(node, { node, blocked: false, reasons: [...new Set(drains.get(node)?.reasons).add(event.problem)] });
    }
  }
  return [...drains.values()];
}

/** A refusal's own message only points to the reasons, which are in the plan. */
export function failureIn(events: readonly CopyEvent[]): string | undefined {
  const last = events.at(-1);
  if (last?.type === 'run-finished' && last.ok) return undefined;
  const refusals = events
    .flatMap((event) => (event.type === 'planned' ? event.plan.concerns : []))
    .filter(({ severity }) => severity === 'refusal')
    .map(({ rule, message }) => `[${rule}] ${message}`);
  if (refusals.length > 0) return `The preflight refused on the copy: ${refusals.join(' ')}`;
  const failed = events.find((event) => event.type === 'step-failed');
  if (failed) return `${failed.node === undefined ? '' : `${failed.node}: `}${failed.step}: ${failed.message}`;
  return (last?.type === 'run-finished' ? last.message : undefined) ?? 'The run did not finish.';
}
