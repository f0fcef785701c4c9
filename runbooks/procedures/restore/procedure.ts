import { Failure, messageOf } from '../../../model/util/errors.js';
import { runSteps, type RunnerOptions, StepTimeout } from '../../engine/runner.js';
import { rebuiltOf } from './commands.js';
import type { K3sServer } from './servers.js';
import { deleteStaleNode, registerAgain } from './stale-node.js';
import * as steps from './steps.js';
import type { Restore, ServerStep } from './steps.js';

/** k3s is untouched throughout, so the run can stop at any of these. */
export async function stage(restore: Restore, options: RunnerOptions): Promise<void> {
  const { first, peers } = restore;
  const on = inTurn(restore, options);
  await on([first, ...peers], [steps.stageSecrets]);
  await on([first], [steps.stageSnapshot]);
}

/** The data has not been touched yet, so starting k3s again undoes this. */
export async function stopEverywhere(restore: Restore, options: RunnerOptions): Promise<void> {
  const { first, peers, apiOnly } = restore;
  await inTurn(restore, options)([...apiOnly, ...peers, first], [steps.stopK3s]);
}

export async function replaceData(restore: Restore, options: RunnerOptions): Promise<void> {
  const { first, peers, apiOnly } = restore;
  const on = inTurn(restore, options);
  await on([first], [steps.resetCluster, steps.keepToken]);
  // Before anything starts: two peers that came up with their old data would have a quorum.
  await on(peers, [steps.pointAtFirst, steps.setAside]);
  await on([first, ...peers, ...apiOnly], [steps.startK3s]);
  await on(rebuiltOf(restore), [deleteStaleNode, registerAgain]);
  await runSteps([steps.oneCluster(restore)], options);
}

export async function cleanUp(restore: Restore, options: RunnerOptions): Promise<void> {
  const { first, peers } = restore;
  // The first server's directory has the note for a rerun, so it goes last.
  await inTurn(restore, options)([...peers, first], [steps.cleanUp]);
}

/** One server goes through all of the steps before the next begins. */
function inTurn(
  restore: Restore,
  options: RunnerOptions,
): (servers: readonly K3sServer[], list: ServerStep[]) => Promise<void> {
  return async (servers, list) => {
    for (const server of servers) {
      try {
        await runSteps(
          list.map((step) => step(restore, server)),
          { ...options, node: server.name },
        );
      } catch (error) {
        if (!(error instanceof StepTimeout) || error.step !== steps.START_K3S) throw error;
        const journal = await server.guest.k3s('server').journalTail(15).catch(messageOf);
        throw new Failure(`${error.message}\nThe end of k3s's journal:\n${journal}`);
      }
    }
  };
}
