import { isNewerThan } from '../../model/kube/baseline.js';
import type { ClusterView } from '../../model/kube/view.js';
import { healthProblems } from '../../model/rules/health.js';
import { mapInParallel } from '../../model/util/parallel.js';
import { explainHealth } from '../engine/explain.js';
import { Heartbeats } from '../engine/heartbeats.js';
import type { Work } from '../engine/procedure.js';
import { done, type Step, waiting, waitingOn } from '../engine/runner.js';
import type { ManagedNode } from '../fleet/fleet.js';
import { GUESTS_AT_ONCE } from '../fleet/guests.js';
import { readOwners } from '../fleet/pod-owners.js';
import { attempt } from '../fleet/reader.js';
import { operatorChecks } from '../operator/hooks.js';

interface HealthGate {
  readonly workloads: Step;
  readonly heartbeat: Step;
  readonly checks: Step;
}

/** What must pass before the next node's turn, in this order. */
export function healthGate(work: Work, readAhead?: Step['beforeLastPass']): Step[] {
  const { workloads, heartbeat, checks } = healthSteps(work);
  // The operator's checks may take long, and may change what was read.
  const beforeLastPass = checks.when?.() ? undefined : readAhead;
  return [{ ...workloads, beforeLastPass }, heartbeat, checks];
}

export function healthSteps(work: Work): HealthGate {
  const { session, job, node, baseline } = work;
  const { kubernetes } = session;
  // A node that is being removed is not expected back, and its successor has been checked separately.
  const isExempt = ({ name, node: seen }: ManagedNode): boolean =>
    job.removal !== undefined && (name === node.name || !seen || isNewerThan(baseline, seen));
  const required = node.fleet.nodes.filter((each) => !isExempt(each)).map(({ nodeName }) => nodeName);
  const heartbeats = new Heartbeats(session);
  let hasListened = false;
  // After the last node, every kubelet can renew its lease during this gate, and the verdict need not wait for that.
  const listenForVerdict = async (): Promise<void> => {
    if (work.later.length > 0 || hasListened) return;
    hasListened = true;
    await attempt(() => mapInParallel(required, GUESTS_AT_ONCE, (name) => work.guard.heartbeats.listen(name)));
  };
  return {
    workloads: {
      name: 'workloads healthy',
      limit: 'health',
      passes: 3,
      async check() {
        // Read the lease now, so that the kubelet can renew it during this step.
        const [view] = await Promise.all([kubernetes.view(), heartbeats.listen(node.nodeName), listenForVerdict()]);
        const owners = await readOwners(kubernetes, view, baseline);
        const judged = job.removal ? asLeaving(view, node.nodeName) : view;
        return waitingOn(healthProblems(judged, baseline, required, owners), 'no worse than at the start');
      },
      explain: () => explainHealth(kubernetes, baseline),
    },
    heartbeat: {
      name: 'kubelet heartbeat',
      limit: 'boot',
      when: () => !job.removal,
      async check() {
        const isAlive = await heartbeats.listen(node.nodeName);
        return isAlive ? done() : waiting("the kubelet has not renewed the Node's lease");
      },
    },
    checks: operatorChecks(work),
  };
}

/** Neither a Node that is being deleted nor its daemons are waited for. An earlier run may have shut this one down. */
function asLeaving(view: ClusterView, nodeName: string): ClusterView {
  const deletionTimestamp = new Date(view.readAt).toISOString();
  const nodes = view.nodes.map((each) =>
    each.metadata.name === nodeName ? { ...each, metadata: { ...each.metadata, deletionTimestamp } } : each,
  );
  return { ...view, nodes };
}

/**
 * A short wait, so that a quick rerun does not take its baseline while pods are still starting. It never fails the run.
 */
export function briefly(step: Step): Step {
  return { ...step, limit: 'answer', optional: true };
}
