// The phases in which a successor joins, and the old node is removed. Start reading here.
import type { Spare } from '../../../model/stored/spare.js';
import { shutDown } from '../../engine/power.js';
import type { Job, Phase, Work } from '../../engine/procedure.js';
import { once, type Step } from '../../engine/runner.js';
import { RERUN } from '../../engine/way-back.js';
import { afterUncordonHooks, beforeDrainHooks, checksBeforeCordon } from '../../operator/hooks.js';
import { drain, switchover, volumesDetached } from '../../steps/drain.js';
import { healthGate, healthSteps } from '../../steps/health.js';
import { leaveLoadBalancers } from '../../steps/load-balancers.js';
import { cordon, mark } from '../../steps/marking.js';
import { awaitLateWork, awaitRunningWork } from '../../steps/running-work.js';
import { steerPods } from '../../steps/steering.js';
import { addSecondPods, removeSecondPods } from '../../steps/surge.js';
import { lastLook, preflight, snapshot } from '../../steps/take-out.js';
import type { Configuration } from './configuration.js';
import { Creation } from './creation.js';
import { Deletion } from './deletion.js';
import { imagesRun } from './images.js';
import { Joining } from './joining.js';
import { handOver, hasLeftEtcd, kubeconfigWorks, leaveEtcd } from './membership.js';
import { lastPodsMove } from './last-pods.js';
import { type Departure, isRebuild, withNodes } from './moves.js';
import { liftSideline } from './sideline.js';
import { recordSpare } from './spare.js';
import { replicasMoved } from './storage.js';
import { afterFailure, pastReturn } from './ways-back.js';

export interface Turn {
  readonly phases: Phase[];
  readonly joining: Joining | undefined;
}

/** `isUndoing` is for a successor that `abort` takes away again, which does not wait for the workloads. */
export function departureOf(work: Work, configuration: Configuration, move: Departure, isUndoing: boolean): Turn {
  const { session, node } = work;
  const creation = move.successor && new Creation(work, configuration, move.successor, work.job.resumes);
  const joining = creation && new Joining(session, creation, node.nodeName);
  const deletion = new Deletion(work, configuration, move);
  const hasNode = onlyIf(() => node.seen.node !== undefined);
  const unlessUndoing = (steps: Step[]): Step[] => (isUndoing ? [] : steps);
  // A control plane that has left etcd was emptied before that, and its kubelet is gone.
  const beforeEtcd = onlyIf(() => !hasLeftEtcd(node.seen));
  const { workloads, checks } = healthSteps(work);

  const bringSuccessor = [
    ...(creation ? [liftSideline(work, creation.seat)] : []),
    preflight(work),
    checksBeforeCordon(work),
    ...(node.isControlPlane && creation
      ? [beforeEtcd({ ...snapshot({ ...work, job: asStaying(work.job) }), name: 'snapshot before the join' })]
      : []),
    mark(work),
    ...(creation && joining
      ? [...creation.steps(), ...joining.steps(), ...takeOver(work, joining, isRebuild(move))]
      : []),
  ];
  const movePods = [
    ...[steerPods(work), beforeDrainHooks(work), switchover(work), replicasMoved(work), awaitRunningWork(work)],
    ...[addSecondPods(work), drain(work), removeSecondPods(work), volumesDetached(work)],
  ];
  const emptyTheNode = [
    beforeEtcd(hasNode(imagesRun(work, () => joining?.joined.nodeName))),
    deletion.rehearse(),
    beforeEtcd(snapshot(work)),
    hasNode(cordon(work)),
    ...movePods.map(hasNode).map(beforeEtcd),
    ...unlessUndoing([{ ...workloads, name: 'moved pods are Ready' }, checks]).map(beforeEtcd),
    ...leaveLoadBalancers(work).map(hasNode),
    beforeEtcd(hasNode(awaitLateWork(work))),
    ...handOver(work, configuration),
  ];
  const turnOff = [...leaveEtcd(work), lastLook(work), shutDown(work, node), afterUncordonHooks(work)];
  const awaited = (): Spare['awaited'] => {
    const { labels = {}, taints = [] } = node.marker?.removal ?? {};
    return { address: move.address, labels, taints };
  };
  const tellSpare = joining && isRebuild(move) ? [recordSpare(session, () => joining.joined, awaited)] : [];
  const wayBack: Phase['wayBack'] = (error) => afterFailure(work, error, { creation, joining, deletion });
  const epitaph = `${node.name} is deleted.`;
  const unconfirmed = `Terraform has deleted ${node.name}, but Hetzner has not confirmed that.`;
  const phases: Phase[] = [
    { steps: [...bringSuccessor, ...emptyTheNode], stoppable: true, wayBack },
    { steps: turnOff, stoppable: false, wayBack },
    // A deleted server cannot be brought back, so a stop that came during the shutdown still counts.
    { steps: [], stoppable: !node.isControlPlane, wayBack },
    { steps: [...tellSpare, ...deletion.prepare()], stoppable: false, wayBack },
    {
      steps: deletion.carryOut(),
      stoppable: false,
      wayBack(error) {
        if (deletion.isGone) return { steps: [], epitaph, advice: RERUN };
        if (deletion.isComplete) return { steps: [], epitaph: unconfirmed, advice: RERUN };
        return deletion.hasFailed ? pastReturn(work) : wayBack(error);
      },
    },
    {
      steps: [kubeconfigWorks(work), ...unlessUndoing([...lastPodsMove(work), ...healthGate(work)])],
      stoppable: true,
      wayBack: () => ({ steps: [], epitaph, advice: RERUN }),
    },
  ];
  return { phases, joining };
}

/** From here on the successor is one of the nodes that must stay up, and the checks go by its real Node. */
function takeOver(work: Work, joining: Joining, isSpare: boolean): Step[] {
  const { session, job, node } = work;
  const surround = once('count on the new node', 'answer', async () => {
    const { fleet } = joining.joined;
    node.surroundWith(withNodes(fleet, [node.seen]));
    await node.readFleet();
  });
  const now: Job = { ...job, resumes: true, removal: job.removal && { ...job.removal, arriving: [] } };
  return [
    ...(isSpare ? [recordSpare(session, () => joining.joined)] : []),
    joining.inherit(() => node.marker?.removal, node.nodeName),
    surround,
    { ...preflight({ ...work, job: now }), name: 'preflight with the new node' },
  ];
}

/** Before its successor has joined, a lone control plane is the only one that can take a snapshot. */
function asStaying(job: Job): Job {
  return { ...job, removal: undefined };
}

/** It changes the step in place, because a copy would freeze a getter such as `remedy`. */
function onlyIf(condition: () => boolean): (step: Step) => Step {
  return (step) => {
    const { when } = step;
    return Object.assign(step, { when: () => condition() && when?.() !== false });
  };
}
