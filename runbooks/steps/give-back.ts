// The ways in which a node goes back into service.
import { type Soak, soakOn } from '../../model/stored/journal.js';
import { keptOn, powerOn } from '../engine/power.js';
import type { Phase, Standing, Work } from '../engine/procedure.js';
import type { Step } from '../engine/runner.js';
import { holdNode } from '../engine/way-back.js';
import { afterUncordonHooks } from '../operator/hooks.js';
import { stillAttached } from './attachments.js';
import { remember, stateAgrees, typeLabel } from './bookkeeping.js';
import { floatingIpsBack } from './floating-ips.js';
import { briefly, healthGate, healthSteps } from './health.js';
import { rejoinLoadBalancers } from './load-balancers.js';
import { uncordon, unmark } from './marking.js';
import { removeSecondPods } from './surge.js';
import { controlPlaneBack, diskGrew, guestHardware, nodeBack } from './verify.js';

interface Manner {
  /** Whether the operator's after-uncordon hooks run. */
  readonly hooks: boolean;
  /** A node that matches its server goes back into service, even if the planned change did not happen. */
  readonly asItIs?: boolean;
  /** Run after the uncordon, before all else. */
  readonly first?: readonly Step[];
  /** Runs instead of removing the marker. */
  readonly last?: Step;
  /** A read for the next node, made in the health gate's last pause. */
  readonly readAhead?: () => Promise<void>;
}

/** For a node whose server was not touched: only our cordon and marker have to go. */
export function giveBack(work: Work, { hooks, first = [], last }: Manner): Step[] {
  const { session, node, baseline } = work;
  const { workloads } = healthSteps(work);
  let isWell = false;
  const check: Step['check'] = async () => {
    const result = await workloads.check();
    isWell = result.state === 'done';
    return result;
  };
  // Otherwise a rerun would take what the drain has left behind for the normal state.
  const soak = (): Soak | undefined => (isWell ? undefined : soakOn(node.name, baseline, session.clock.date()));
  const ifMarked = (step: Step): Step => ({
    ...step,
    when: () => (node.marker ?? node.entry) !== undefined && step.when?.() !== false,
  });
  return [
    { ...nodeBack(work), when: () => !node.seen.node },
    uncordon(work),
    rejoinLoadBalancers(work),
    removeSecondPods(work),
    ...first,
    ...(hooks ? [afterUncordonHooks(work)] : []),
    briefly({ ...workloads, check }),
    last ?? unmark({ ...work, soak }),
  ].map(ifMarked);
}

/** For a server that may be off, or have another type: starts it, verifies each layer, and ends with the node unmarked. */
export function returnToService(work: Work, manner: Manner): [Phase, Phase] {
  const { hooks, asItIs = false, first = [], last } = manner;
  const { node } = work;
  const verify = nodeBack(work);
  // Somebody's deploy may change the type again while the node settles.
  let verifiedAs: string | undefined;
  const check: Step['check'] = async () => {
    const result = await verify.check();
    verifiedAs = node.type;
    return result;
  };
  const comeBack = [
    powerOn(work, node),
    ...(asItIs ? [] : [stillAttached(work)]),
    keptOn(work, node, guestHardware(work)),
    diskGrew(work, { asPlanned: !asItIs }),
    keptOn(work, node, controlPlaneBack(work)),
    keptOn(work, node, { ...verify, check }),
    uncordon(work),
    rejoinLoadBalancers(work),
  ];
  const { workloads, heartbeat } = healthSteps(work);
  const state = stateAgrees(work);
  const readAhead = async (): Promise<void> => {
    await Promise.all([state.readAhead(), manner.readAhead?.()]);
  };
  const settle = [
    ...(asItIs ? [briefly(workloads)] : []),
    ...first,
    typeLabel(work),
    ...(hooks ? [afterUncordonHooks(work)] : []),
    ...(asItIs ? [heartbeat] : [floatingIpsBack(work), ...healthGate(work, readAhead)]),
    state,
    remember(work),
    last ?? unmark(work),
  ];
  const stillMarked = ({ inService, marked, type }: Standing): string | false =>
    inService &&
    marked &&
    type === verifiedAs &&
    `${node.name} is verified and in service as ${type}, but stays marked, so no other node is touched.`;
  return [
    { steps: comeBack, stoppable: false, wayBack: (error) => holdNode(work, error) },
    {
      steps: settle,
      stoppable: true,
      async wayBack(error) {
        const hold = await holdNode(work, error);
        const advice = `Run this again to finish, or "k3s-rescale abort ${node.name}" to stop waiting.`;
        return hold.steps.length > 0 ? hold : { steps: [], describe: stillMarked, advice };
      },
    },
  ];
}
