import { stopsApi } from '../../../model/kube/etcd.js';
import { operatorChecks } from '../../operator/steps.js';
import type { NodeResult } from '../../engine/events.js';
import { workloadsHealthy } from '../../health-gate.js';
import { sizesOf } from '../../marking.js';
import { runSteps } from '../../engine/runner.js';
import { stoppable, unstoppable } from '../../engine/session.js';
import {
  BEGIN_MENDING,
  BRING_BACK,
  CHANGE_TYPE,
  EMPTY_THE_NODE,
  MEND_QUIETLY,
  SETTLE,
  SHUT_DOWN,
} from './procedure.js';
import { afterFailedChange, afterFailedReturn, afterFailureInService, waitBrieflyForWorkloads } from './recovery.js';
import type { Turn } from './turn.js';

/** One node, from preflight to unmark. Whatever fails, the error says what state the node is left in. */
export async function takeTurn(turn: Turn): Promise<NodeResult> {
  const { job, session, name } = turn;
  try {
    if (!job.disrupts) {
      await runSteps(MEND_QUIETLY, turn, stoppable(session, name));
      return resultOf(turn);
    }
    if (job.changesType) {
      await takeOut(turn);
      await runSteps(CHANGE_TYPE, turn, unstoppable(session, name)).catch((error: unknown) =>
        afterFailedChange(turn, error),
      );
    } else {
      if (job.work === 'mend') session.signal.throwIfAborted();
      await runSteps(BEGIN_MENDING, turn, unstoppable(session, name));
    }
    await runSteps(BRING_BACK, turn, unstoppable(session, name)).catch((error: unknown) =>
      afterFailedReturn(turn, error),
    );
    turn.times.uncordoned = performance.now();
    if (turn.run.givesUp) await waitBrieflyForWorkloads(turn);
    const settle = turn.run.givesUp
      ? SETTLE.filter((step) => step !== workloadsHealthy && step !== operatorChecks)
      : SETTLE;
    await runSteps(settle, turn, stoppable(session, name)).catch((error: unknown) => afterFailedReturn(turn, error));
    return resultOf(turn);
  } finally {
    turn.closeRoutes();
  }
}

/** Ends with the node drained and its server off. */
export async function takeOut(turn: Turn, beforeShutdown?: () => Promise<void>): Promise<void> {
  const { session, name } = turn;
  await runSteps(EMPTY_THE_NODE, turn, stoppable(session, name)).catch((error: unknown) =>
    afterFailureInService(turn, error),
  );
  await beforeShutdown?.().catch((error: unknown) => afterFailureInService(turn, error));
  await runSteps(SHUT_DOWN, turn, unstoppable(session, name)).catch((error: unknown) =>
    afterFailureInService(turn, error),
  );
  // A grown disk cannot be taken back, so a stop that came during the shutdown still counts.
  if (session.signal.aborted) await afterFailedChange(turn, session.signal.reason);
}

export function resultOf({ name, before, server, node, guest, job, times, view, nodeName }: Turn): NodeResult {
  const between = (start?: number, end?: number): number | undefined =>
    start === undefined || end === undefined ? undefined : Math.round(end - start);
  return {
    node: name,
    before,
    after: sizesOf(server, node, guest?.facts),
    keepDisk: job.keepDisk,
    outOfServiceMs: between(times.cordoned, times.uncordoned),
    apiDowntimeMs: stopsApi(view, nodeName) ? between(times.shutdown, times.apiBack) : 0,
  };
}
