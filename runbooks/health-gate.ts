import { readClusterView } from '../clients/kubernetes/cluster-view.js';
import type { Kubectl } from '../clients/kubernetes/kubectl.js';
import type { Baseline } from '../model/kube/baseline.js';
import { healthProblems } from '../model/rules/health.js';
import { type NodeInHand, operatorChecks } from './operator/steps.js';
import { type Step, waiting, waitingOn } from './engine/runner.js';

export interface HealthWatch extends NodeInHand {
  readonly kubectl: Kubectl;
  readonly baseline: Baseline;
  /** The Nodes that must be there and Ready. */
  readonly requiredNodes: readonly string[];
  /** The Node that was worked on. */
  readonly nodeName: string;
  /** Its lease's renewal time, when first seen. */
  firstHeartbeat?: string;
}

/** `Ready` outlives a dead kubelet by most of a minute; a lease that moves does not. */
const heartbeat: Step<HealthWatch> = {
  name: 'kubelet heartbeat',
  limit: 'boot',
  async check(watch) {
    const renewed = await readHeartbeat(watch);
    watch.firstHeartbeat ??= renewed;
    return renewed === watch.firstHeartbeat ? waiting("the kubelet has not renewed the Node's lease") : waitingOn([]);
  },
};

export const workloadsHealthy: Step<HealthWatch> = {
  name: 'workloads healthy',
  limit: 'health',
  passes: 3,
  async check(watch) {
    const [view, renewed] = await Promise.all([
      readClusterView(watch.kubectl),
      watch.firstHeartbeat ?? readHeartbeat(watch),
    ]);
    watch.firstHeartbeat = renewed;
    return waitingOn(healthProblems(view, watch.baseline, watch.requiredNodes), 'no worse than at the start');
  },
};

/** What must pass before the next node's turn. */
export const HEALTH_GATE: readonly Step<HealthWatch>[] = [workloadsHealthy, heartbeat, operatorChecks];

async function readHeartbeat({ kubectl, nodeName }: HealthWatch): Promise<string> {
  return (await kubectl.nodeLease(nodeName))?.spec.renewTime ?? '';
}
