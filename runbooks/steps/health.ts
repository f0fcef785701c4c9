import { healthProblems } from '../../model/rules/health.js';
import type { Work } from '../engine/procedure.js';
import { done, type Step, waiting, waitingOn } from '../engine/runner.js';
import { operatorChecks } from '../operator/hooks.js';

export interface HealthGate {
  readonly workloads: Step;
  readonly heartbeat: Step;
  readonly checks: Step;
}

/** What must pass before the next node's turn, in this order. */
export function healthGate(work: Work): Step[] {
  const { workloads, heartbeat, checks } = healthSteps(work);
  return [workloads, heartbeat, checks];
}

export function healthSteps(work: Work): HealthGate {
  const { session, node, baseline } = work;
  const { kubernetes } = session;
  const required = node.fleet.nodes.map(({ nodeName }) => nodeName);
  const readRenewal = async (): Promise<string> => (await kubernetes.nodeLease(node.nodeName))?.spec.renewTime ?? '';
  // The first look is taken with the workloads', so that the lease has that time to move in.
  let firstRenewal: string | undefined;
  return {
    workloads: {
      name: 'workloads healthy',
      limit: 'health',
      passes: 3,
      async check() {
        const [view, renewal] = await Promise.all([kubernetes.view(), firstRenewal ?? readRenewal()]);
        firstRenewal = renewal;
        return waitingOn(healthProblems(view, baseline, required), 'no worse than at the start');
      },
    },
    // `Ready` outlives a dead kubelet by most of a minute; a lease that moves does not.
    heartbeat: {
      name: 'kubelet heartbeat',
      limit: 'boot',
      async check() {
        const renewal = await readRenewal();
        firstRenewal ??= renewal;
        return renewal === firstRenewal ? waiting("the kubelet has not renewed the Node's lease") : done();
      },
    },
    checks: operatorChecks(work),
  };
}

/** So that a prompt rerun does not take pods that are still starting for the normal state. It stops nothing. */
export function briefly(step: Step): Step {
  return { ...step, limit: 'answer', optional: true };
}
