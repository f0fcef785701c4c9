// Cordons and drains a successor on which pods fail, so that they can return to the old node.
import { evictablePods } from '../../../model/kube/eviction.js';
import { isServing } from '../../../model/kube/objects.js';
import { NodeHandle } from '../../engine/node.js';
import type { Job, Work } from '../../engine/procedure.js';
import { workFor } from '../../engine/roll.js';
import { once, runSteps, type Step } from '../../engine/runner.js';
import { stoppable } from '../../engine/session.js';
import type { ManagedNode } from '../../fleet/fleet.js';
import { readFleetWithoutPlan } from '../../fleet/read.js';
import { drain } from '../../steps/drain.js';
import { cordon, uncordon, unmark } from '../../steps/marking.js';
import { hasLeftEtcd } from './membership.js';
import type { Seat } from './moves.js';

export async function hasFailingPods({ session }: Work, { nodeName }: NodeHandle): Promise<boolean> {
  return evictablePods(await session.kubernetes.podsOn(nodeName), nodeName).some((pod) => !isServing(pod));
}

/** It leaves the successor cordoned and marked, as the first half of a `retire` would. */
export function sideline(work: Work, successor: NodeHandle): Step[] {
  const job: Job = { target: successor.seen, outage: 'power-cycle', removal: { arriving: [], stranded: [] } };
  const own = workFor(work, { command: 'retire' }, job, successor, work.baseline);
  const isCordoned = (): boolean => successor.marker !== undefined;
  return [
    { ...cordon(own), name: 'cordon the new node', optional: true },
    { ...drain(own), name: 'drain the new node', optional: true, when: isCordoned },
  ];
}

/**
 * Returns a sidelined successor to service for another try. One that `abort` has begun to shut down keeps its marker,
 * which refuses the run.
 */
export function liftSideline(work: Work, { address }: Seat): Step {
  const { session, guard, node } = work;
  const lift = async (): Promise<void> => {
    const fleet = await readFleetWithoutPlan(session);
    const target = fleet.nodes.find((each) => each.address === address);
    if (!target || !isSidelined(target)) return;
    const own = { session, guard, node: new NodeHandle(session, fleet, target), soak: () => undefined };
    await runSteps([uncordon(own), unmark(own)], { ...stoppable(session, target.name), fence: guard.fence(own.node) });
  };
  return { ...once('take the new node back', 'answer', lift), when: () => node.fleet.marked.length > 1 };
}

export function isSidelined(target: ManagedNode): boolean {
  const { marker, node } = target;
  return marker?.removal !== undefined && !marker.shutdownAsked && node !== undefined && !hasLeftEtcd(target);
}
