import { Failure, messageOf } from '../../../model/util/errors.js';
import { runSteps, type RunnerOptions, type Step, StepTimeout } from '../../engine/runner.js';
import type { K3sServer } from './servers.js';
import * as steps from './steps.js';
import type { Restore, Turn } from './steps.js';

/** k3s is untouched throughout, so the run can stop at any of these. */
export async function stage(restore: Restore, options: RunnerOptions): Promise<void> {
  const { first, peers } = restore;
  const on = inTurn(restore, options);
  await on([first, ...peers], [steps.stageSecrets]);
  await on([first], [steps.stageSnapshot]);
}

/** The data is untouched still, so starting k3s again undoes this. */
export async function stopEverywhere(restore: Restore, options: RunnerOptions): Promise<void> {
  const { first, peers, apiOnly } = restore;
  await inTurn(restore, options)([...apiOnly, ...peers, first], [steps.stopK3s]);
}

export async function replaceData(restore: Restore, options: RunnerOptions): Promise<void> {
  const { first, peers, apiOnly } = restore;
  const on = inTurn(restore, options);
  await on([first], [steps.resetCluster]);
  // Before anything starts: two peers that came up with their old data would have a quorum.
  await on(peers, [steps.pointAtFirst, steps.setAside]);
  await on([first, ...peers, ...apiOnly], [steps.startK3s]);
  await runSteps([steps.oneCluster], restore, options);
}

export async function cleanUp(restore: Restore, options: RunnerOptions): Promise<void> {
  const { first, peers } = restore;
  const on = inTurn(restore, options);
  await on([first, ...peers], [steps.cleanUp]);
}

/** One server goes through all of the steps before the next begins. */
function inTurn(
  restore: Restore,
  options: RunnerOptions,
): (servers: readonly K3sServer[], list: Step<Turn>[]) => Promise<void> {
  return async (servers, list) => {
    for (const server of servers) await takeTurn({ restore, server }, list, options);
  };
}

async function takeTurn(turn: Turn, list: Step<Turn>[], options: RunnerOptions): Promise<void> {
  try {
    await runSteps(list, turn, { ...options, node: turn.server.name });
  } catch (error) {
    if (!(error instanceof StepTimeout) || error.step !== steps.startK3s.name) throw error;
    const journal = await steps.serviceOf(turn.server).journalTail(15).catch(messageOf);
    throw new Failure(`${error.message}\nThe end of k3s's journal:\n${journal}`);
  }
}
