import { StalePlan } from '../../../../clients/terraform/failures.js';
import { pendingChanges } from '../../../../inspector/index.js';
import { Failure, Unreachable } from '../../../../model/util/errors.js';
import { whileBusy } from '../../../power.js';
import { done, missing, type Step } from '../../../engine/runner.js';
import type { Turn } from '../turn.js';
import { inspectedPlan } from './get-ready.js';

const MOST_APPLIES = 5;

/** Hetzner, not Terraform's exit code, says whether the type has changed. */
export const applySavedPlan: Step<Turn> = {
  name: 'apply',
  limit: 'resize',
  async check(turn) {
    const busy = whileBusy(await turn.readServer());
    if (busy) return busy;
    if (turn.type === turn.job.to) return done(`${turn.type}, ${turn.server.primary_disk_size} GB disk`);
    if (turn.server.status !== 'off') {
      throw new Failure(`${turn.name} is running again as ${turn.type}, and an apply now would cut its power.`);
    }
    return missing(`the server is still ${turn.type}`);
  },
  async act(turn) {
    const { saved } = turn;
    if (!saved) {
      await inspectedPlan(turn);
      throw new Unreachable('the plan was made and inspected again');
    }
    turn.saved = undefined;
    try {
      await (await turn.session.project.terraform()).apply(saved);
    } catch (error) {
      throw await whatNext(turn, error);
    }
  },
};

/** `Unreachable` has the runner look at the server, and come back with a new plan if there is still something to do. */
async function whatNext(turn: Turn, error: unknown): Promise<unknown> {
  if (!(error instanceof Failure)) return error;
  if (error instanceof StalePlan && !turn.sawStalePlan) {
    turn.sawStalePlan = true;
    return new Unreachable('the state has changed since the plan was made');
  }
  if (error instanceof Unreachable && ++turn.failedApplies < MOST_APPLIES) return error;
  const server = await turn.readServer();
  const wentThrough =
    turn.type === turn.job.to || (whileBusy(server) !== undefined && ++turn.failedApplies <= MOST_APPLIES);
  return wentThrough ? new Unreachable(error.message) : new Failure(`${turn.name} was not resized. ${error.message}`);
}

/** After an apply that was cut short, or a resize made elsewhere, the state still has the old type. */
export const stateAgrees: Step<Turn> = {
  name: 'state',
  limit: 'plan',
  async check({ session, serverId, type }) {
    const state = await (await session.project.terraform()).stateServers();
    const inState = state.find(({ id }) => id === serverId)?.serverType;
    return inState === type ? done() : missing(`the state says ${inState ?? 'nothing'} and the server is ${type}`);
  },
  async act({ session, job }) {
    const terraform = await session.project.terraform();
    const saved = await terraform.plan({ target: job.target.address, refreshOnly: true });
    if (pendingChanges(saved.plan).length > 0)
      throw new Failure('A refresh-only plan had changes, and was not applied.');
    await terraform.apply(saved).catch((error: unknown) => {
      throw error instanceof StalePlan ? new Unreachable(error.message) : error;
    });
  },
};
