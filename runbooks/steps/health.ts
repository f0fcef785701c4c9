import { healthProblems } from '../../model/rules/health.js';
import { explainHealth } from '../engine/explain.js';
import { Heartbeats } from '../engine/heartbeats.js';
import type { Work } from '../engine/procedure.js';
import { done, type Step, waiting, waitingOn } from '../engine/runner.js';
import { readOwners } from '../fleet/pod-owners.js';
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
  const heartbeats = new Heartbeats(session);
  return {
    workloads: {
      name: 'workloads healthy',
      limit: 'health',
      passes: 3,
      async check() {
        // The lease gets the time of this step to move in.
        const [view] = await Promise.all([kubernetes.view(), heartbeats.listen(node.nodeName)]);
        const owners = await readOwners(kubernetes, view, baseline);
        return waitingOn(healthProblems(view, baseline, required, owners), 'no worse than at the start');
      },
      explain: () => explainHealth(kubernetes, baseline),
    },
    heartbeat: {
      name: 'kubelet heartbeat',
      limit: 'boot',
      async check() {
        const isAlive = await heartbeats.listen(node.nodeName);
        return isAlive ? done() : waiting("the kubelet has not renewed the Node's lease");
      },
    },
    checks: operatorChecks(work),
  };
}

/** So that a prompt rerun does not take pods that are still starting for the normal state. It stops nothing. */
export function briefly(step: Step): Step {
  return { ...step, limit: 'answer', optional: true };
}
