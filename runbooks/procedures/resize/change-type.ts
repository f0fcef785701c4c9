import { StalePlan } from '../../../clients/terraform/failures.js';
import type { SavedPlan } from '../../../clients/terraform/port.js';
import { type HetznerServer, isBusy } from '../../../model/hetzner/objects.js';
import { Failure, Unreachable } from '../../../model/util/errors.js';
import { listed } from '../../../model/util/text.js';
import { whileBusy } from '../../engine/power.js';
import type { Work } from '../../engine/procedure.js';
import { done, missing, NotYet, type Step } from '../../engine/runner.js';
import { LockLost } from '../../exclusion/lock.js';
import { planNodes, planRefused } from '../../fleet/node-plan.js';
import { jobOf } from './jobs.js';
import { hasJustPassed } from './plan-ahead.js';

const MOST_APPLIES = 5;

/** One wave's plan, from its inspection to its apply. No other file is ever applied. */
export class TypeChange {
  private saved: SavedPlan | undefined;
  /** The nodes whose type the saved plan changes. */
  private planned: readonly Work[] = [];
  private failedApplies = 0;
  private sawStalePlan = false;

  /** `whole` is for a plan that somebody's own deploy will make again, with no `-target`. */
  constructor(
    private readonly wave: readonly Work[],
    private readonly whole: boolean,
  ) {}

  /** The inspection before the cordon. */
  inspectFirst(work: Work): Step {
    const step = this.inspect(work, 'plan and inspect');
    const check: Step['check'] = () =>
      hasJustPassed(work) ? done(`${this.outcome}, as planned during the health gate`) : step.check();
    return { ...step, check };
  }

  inspect(work: Work, name: string): Step {
    const check: Step['check'] = () => this.plan(work, this.wave).then(() => done(this.outcome));
    return { name, limit: 'plan', when: () => work === this.wave[0], check };
  }

  /** Hetzner, not Terraform's exit code, says whether a type has changed. The first node's step applies for all. */
  apply(work: Work): Step {
    const { guard, node } = work;
    const members = work === this.wave[0] ? this.wave : [work];
    return {
      name: 'apply',
      limit: 'resize',
      check: async () => {
        const busy = (await readServers(members)).map(whileBusy).find(Boolean);
        if (busy) return busy;
        const left = unchanged(members).map((each) => each.node);
        const running = left.find((each) => each.server.status !== 'off' && guard.lastSent(each, 'change the type'));
        if (running) throw new Failure(`${running.name} was not resized: it is running again as ${running.type}.`);
        return left[0]
          ? missing(`the server is still ${left[0].type}`)
          : done(`${node.type}, ${node.server.primary_disk_size} GB disk`);
      },
      act: async () => {
        const { saved } = this;
        const left = unchanged(members);
        const [first = node, ...others] = left.map((each) => each.node);
        // Somebody else may have resized and started one of them, and the saved plan would cut its power.
        if (!saved || this.planned.some((each) => !left.includes(each))) {
          await this.plan(work, left);
          throw new NotYet('the plan was made and inspected again');
        }
        const sentBefore = guard.sent.length;
        try {
          await guard.applyPlan('change the type', first, saved, others);
        } catch (error) {
          throw guard.sent.length === sentBefore ? error : await this.whatNext(members, error);
        }
      },
    };
  }

  private get outcome(): string {
    const addresses = listed(this.wave.map(({ node }) => node.target.address));
    return `one in-place update of ${this.wave.length > 1 ? 'each of ' : ''}${addresses}, and no volume change`;
  }

  private async plan({ session, request, node }: Work, members: readonly Work[]): Promise<void> {
    const options = { allowAttributes: request.allowAttributes, whole: this.whole };
    this.saved = undefined;
    const { saved, refusals } = await planNodes(session, node.fleet, members.map(jobOf), options);
    if (refusals.length > 0) throw planRefused(namesOf(members), refusals);
    [this.saved, this.planned] = [saved, members];
  }

  /** For the two errors that can be retried, the runner checks the servers, and a new plan is made if work remains. */
  private async whatNext(members: readonly Work[], error: unknown): Promise<unknown> {
    this.saved = undefined;
    if (!(error instanceof Failure) || error instanceof LockLost) return error;
    if (error instanceof StalePlan && !this.sawStalePlan) {
      this.sawStalePlan = true;
      return new NotYet('the state has changed since the plan was made');
    }
    if (error instanceof Unreachable && ++this.failedApplies < MOST_APPLIES) return error;
    await readServers(members);
    const left = unchanged(members);
    const wentThrough =
      left.length === 0 || (left.every(({ node }) => isBusy(node.server)) && ++this.failedApplies <= MOST_APPLIES);
    const verb = left.length > 1 ? 'were' : 'was';
    return wentThrough
      ? new NotYet(error.message)
      : new Failure(`${namesOf(left)} ${verb} not resized. ${error.message}`);
  }
}

function readServers(members: readonly Work[]): Promise<HetznerServer[]> {
  return Promise.all(members.map(({ node }) => node.readServer()));
}

/** As last read. */
function unchanged(members: readonly Work[]): Work[] {
  return members.filter((work) => work.node.type !== jobOf(work).goal.to);
}

function namesOf(members: readonly Work[]): string {
  return listed(members.map(({ node }) => node.name));
}
