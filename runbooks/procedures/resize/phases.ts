// The phases of one node's resize. Start reading here.
import { shutDown } from '../../engine/power.js';
import type { Phase, Work } from '../../engine/procedure.js';
import { RERUN } from '../../engine/way-back.js';
import { beforeDrainHooks, checksBeforeCordon } from '../../operator/hooks.js';
import { stateAgrees, typeLabel } from '../../steps/bookkeeping.js';
import { drain, switchover, volumesDetached } from '../../steps/drain.js';
import { returnToService } from '../../steps/give-back.js';
import { leaveLoadBalancers } from '../../steps/load-balancers.js';
import { cordon } from '../../steps/marking.js';
import { replacementsServe } from '../../steps/replacements.js';
import { awaitLateWork, awaitRunningWork } from '../../steps/running-work.js';
import { steerPods } from '../../steps/steering.js';
import { addSecondPods, removeSecondPods } from '../../steps/surge.js';
import { lastLook, preflight, snapshot, useAnotherMember } from '../../steps/take-out.js';
import { TypeChange } from './change-type.js';
import { TypeEdit } from './edit.js';
import type { ResizeJob } from './jobs.js';
import { planAhead } from './plan-ahead.js';
import { afterChange, beforeChange } from './ways-back.js';

const shared = new WeakMap<readonly Work[], { edit: TypeEdit; change: TypeChange }>();

/** A wave has one edit of the configuration, and one plan. */
function sharedBy(wave: readonly Work[]): { edit: TypeEdit; change: TypeChange } {
  const parts = shared.get(wave) ?? { edit: new TypeEdit(wave), change: new TypeChange(wave, false) };
  shared.set(wave, parts);
  return parts;
}

export function resizePhases(work: Work, job: ResizeJob): Phase[] {
  const { edit, change } = sharedBy(work.wave);
  const comeBack = (): Phase[] => returnToService(work, { hooks: true, first: [edit.make(work)] });
  switch (job.outage) {
    case 'power-cycle':
      return [
        ...takeOut(work, job, edit, change),
        { steps: [change.apply(work)], stoppable: false, together: true, wayBack: () => afterChange(work, job) },
        ...returnToService(work, { hooks: true, readAhead: planAhead(work) }),
      ];
    case 'restart':
    case 'return': {
      // A repair may restart k3s, so it needs a cordon. It needs no drain, because containers survive a restart.
      const begin: Phase = { steps: [cordon(work)], stoppable: true, wayBack: () => beforeChange(work, job, edit) };
      return job.work === 'mend' ? [begin, ...comeBack()] : comeBack();
    }
    case 'none':
      return [
        {
          steps: [edit.make(work), typeLabel(work), stateAgrees(work)],
          stoppable: true,
          wayBack: () => ({ steps: [], advice: RERUN }),
        },
      ];
  }
}

/** Ends with the node drained and its server off. */
export function takeOut(work: Work, job: ResizeJob, edit: TypeEdit, change: TypeChange): Phase[] {
  const emptyTheNode = [
    preflight(work),
    checksBeforeCordon(work),
    edit.make(work),
    change.inspectFirst(work),
    snapshot(work),
    useAnotherMember(work),
    cordon(work),
    steerPods(work),
    beforeDrainHooks(work),
    switchover(work),
    awaitRunningWork(work),
    addSecondPods(work),
    drain(work),
    removeSecondPods(work),
    volumesDetached(work),
    replacementsServe(work),
    ...leaveLoadBalancers(work, [change.inspect(work, 'plan and inspect again')]),
    awaitLateWork(work),
    lastLook(work),
  ];
  const wayBack: Phase['wayBack'] = () => beforeChange(work, job, edit);
  return [
    { steps: emptyTheNode, stoppable: true, together: true, wayBack },
    { steps: [shutDown(work, work.node)], stoppable: false, together: true, wayBack },
    // A disk cannot shrink again, so a stop that was requested during the shutdown still takes effect here.
    { steps: [], stoppable: true, together: true, wayBack },
  ];
}
