import { StalePlan } from '../../../clients/terraform/failures.js';
import type { SavedPlan } from '../../../clients/terraform/port.js';
import { describeConcern } from '../../../model/consent/concern.js';
import { isBusy } from '../../../model/hetzner/objects.js';
import { Failure, Unreachable } from '../../../model/util/errors.js';
import { whileBusy } from '../../engine/power.js';
import type { Work } from '../../engine/procedure.js';
import { done, missing, NotYet, type Step } from '../../engine/runner.js';
import { LockLost } from '../../exclusion/lock.js';
import type { TypeGoal } from '../../fleet/fleet.js';
import { planNode } from '../../fleet/node-plan.js';

const MOST_APPLIES = 5;

/** One node's plan, from its inspection to its apply. No other file is ever applied. */
export class TypeChange {
  private saved: SavedPlan | undefined;
  private failedApplies = 0;
  private sawStalePlan = false;

  /** `whole` is for a plan that somebody's own deploy will make again, with no `-target`. */
  constructor(
    private readonly work: Work,
    private readonly goal: TypeGoal,
    private readonly whole: boolean,
  ) {}

  inspect(name: string): Step {
    const detail = `one in-place update of ${this.work.node.target.address}, and no volume change`;
    return { name, limit: 'plan', check: () => this.plan().then(() => done(detail)) };
  }

  /** Hetzner, not Terraform's exit code, says whether the type has changed. */
  apply(): Step {
    const { guard, node } = this.work;
    return {
      name: 'apply',
      limit: 'resize',
      check: async () => {
        const busy = whileBusy(await node.readServer());
        if (busy) return busy;
        if (node.type === this.goal.to) return done(`${node.type}, ${node.server.primary_disk_size} GB disk`);
        if (node.server.status !== 'off' && guard.lastSent(node, 'change the type')) {
          throw new Failure(`${node.name} was not resized: it is running again as ${node.type}.`);
        }
        return missing(`the server is still ${node.type}`);
      },
      act: async () => {
        const { saved } = this;
        if (!saved) {
          await this.plan();
          throw new NotYet('the plan was made and inspected again');
        }
        const sentBefore = guard.sent.length;
        try {
          await guard.applyPlan('change the type', node, saved);
        } catch (error) {
          throw guard.sent.length === sentBefore ? error : await this.whatNext(error);
        }
      },
    };
  }

  private async plan(): Promise<void> {
    const { session, request, node } = this.work;
    const options = { allowAttributes: request.allowAttributes, whole: this.whole };
    this.saved = undefined;
    const { saved, refusals } = await planNode(session, node.fleet, node.target, this.goal, options);
    if (refusals.length > 0) {
      throw new Failure([`The plan for ${node.name} is refused:`, ...refusals.map(describeConcern)].join('\n  '));
    }
    this.saved = saved;
  }

  /** After either error that lets it go on, the runner looks at the server, and a new plan is made if there is still something to do. */
  private async whatNext(error: unknown): Promise<unknown> {
    const { node } = this.work;
    this.saved = undefined;
    if (!(error instanceof Failure) || error instanceof LockLost) return error;
    if (error instanceof StalePlan && !this.sawStalePlan) {
      this.sawStalePlan = true;
      return new NotYet('the state has changed since the plan was made');
    }
    if (error instanceof Unreachable && ++this.failedApplies < MOST_APPLIES) return error;
    const server = await node.readServer();
    const wentThrough = node.type === this.goal.to || (isBusy(server) && ++this.failedApplies <= MOST_APPLIES);
    return wentThrough ? new NotYet(error.message) : new Failure(`${node.name} was not resized. ${error.message}`);
  }
}
