// `--wait-for-stock`, and `--to` with several types. Each attempt is a whole run of its own, so nothing is held between two of them.
import { type Concern, isRefusal } from '../../../model/consent/concern.js';
import { type HetznerType, isSoldOut, stockOf } from '../../../model/hetzner/objects.js';
import { canBecome } from '../../../model/hetzner/type-choices.js';
import { formatDuration } from '../../../model/util/duration.js';
import { Failure, messageOf, Stopped, UsageError } from '../../../model/util/errors.js';
import { listed } from '../../../model/util/text.js';
import type { NodeResult } from '../../engine/events.js';
import { beginsOutage, type Procedure, type Request, type Run } from '../../engine/procedure.js';
import { done, runSteps, type Step, StepTimeout, waiting } from '../../engine/runner.js';
import { type Session, stoppable } from '../../engine/session.js';
import { RERUN } from '../../engine/way-back.js';
import { LockTaken } from '../../exclusion/acquire.js';
import { readBareFleet } from '../../fleet/read.js';
import { attempt } from '../../fleet/reader.js';
import { lastWords } from '../../fleet/unapplied.js';
import { windowProblem } from '../../operator/window.js';
import { perform, type Performed } from '../perform.js';
import { apply } from './apply.js';
import type { ResizeJob } from './jobs.js';
import { type ResizeReview, reviewResizes } from './review.js';

const STEP = 'wait for stock';
/** The steps that fail when a type has sold out. */
const NEEDING_STOCK = ['preflight', 'last look', 'apply'];

/** Ends an attempt at a point where every node is in service. */
class MustWait extends Failure {}

/** `apply`. If it may wait, or has another type to fall back on, it is tried again whenever its type sells out. */
export function applyWhenInStock(session: Session, request: Request): Promise<Performed<ResizeJob>> {
  const { waitForStockMs, to = [] } = request;
  const triesAnyway = session.accepted.includes('out-of-stock');
  if (waitForStockMs !== undefined && triesAnyway) {
    throw new UsageError('Give either --wait-for-stock, or --accept out-of-stock to try at once. Nothing was changed.');
  }
  return waitForStockMs === undefined && (to.length < 2 || triesAnyway)
    ? perform(session, apply, request)
    : new StockWait(session, request, waitForStockMs ?? 0).run();
}

class StockWait {
  private readonly deadline: number;
  private readonly results: NodeResult[] = [];
  private readonly agreed = new Set<string>();
  /** The resizes of the latest attempt that are still to do. */
  private left: readonly ResizeJob[] = [];
  private failedStep: string | undefined;

  constructor(
    private readonly session: Session,
    private readonly request: Request,
    private readonly limitMs: number,
  ) {
    this.deadline = session.clock.date() + limitMs;
  }

  async run(): Promise<Performed<ResizeJob>> {
    const procedure: Procedure<ResizeJob> = {
      ...apply,
      review: (run) => this.review(run),
      beforeTurn: (_, job) => this.requireStock(job),
    };
    for (;;) {
      const earlier = [...this.results];
      try {
        const performed = await perform(this.listening(), procedure, this.request);
        return { ...performed, nodes: [...earlier, ...performed.nodes] };
      } catch (error) {
        // Several runs may have waited for the same stock, and only one can be first.
        const isQueued = error instanceof LockTaken && this.left.length > 0 && this.limitMs > 0;
        if (!(isQueued || error instanceof MustWait || (await this.hasSoldOutUnderUs(error)))) throw error;
        if (!isQueued) this.session.emit({ type: 'notice', message: messageOf(error).replace(`\n${RERUN}`, '') });
        await this.wait(isQueued ? 'another run holds the lock' : undefined);
        await this.session.project.reload();
      }
    }
  }

  private listening(): Session {
    const { session } = this;
    this.failedStep = undefined;
    const emit: Session['emit'] = (event) => {
      if (event.type === 'step-failed') this.failedStep ??= event.step;
      if (event.type === 'node-finished') {
        const { node, after } = event.result;
        this.results.push(event.result);
        this.left = this.left.filter(({ target, goal }) => target.name !== node || goal.to !== after.type);
      }
      session.emit(event);
    };
    return { ...session, emit };
  }

  /** The operator is asked before the wait, and again after it only about work that they have not seen. */
  private async review({ session, request }: Run): Promise<ResizeReview> {
    const review = await reviewResizes(session, request);
    const { jobs, concerns, event, question } = review;
    this.requireStillWanted(review);
    this.left = jobs.filter(({ outage }) => outage === 'power-cycle');
    // The plan before a wait shows every type that it may end with.
    const types = concerns.some(isAwaited) ? request.to : undefined;
    const termsOf = (job: ResizeJob, type: string): string =>
      [job.target.server.id, job.work, type, job.goal.keepDisk].join();
    const isAgreed = jobs.length > 0 && jobs.every((job) => this.agreed.has(termsOf(job, job.goal.to)));
    if (concerns.some(isRefusal)) return review;
    for (const job of jobs) for (const type of types ?? [job.goal.to]) this.agreed.add(termsOf(job, type));
    if (!concerns.some(isAwaited)) return isAgreed ? { ...review, question: undefined } : review;
    if (event) session.emit(event);
    if (!isAgreed && question) await session.confirm(question.replace(/\?$/, ', when the wait is over?'));
    throw new MustWait('The run cannot start yet.');
  }

  /** A checkout that was switched or stashed during the wait would otherwise end it with "nothing to do". */
  private requireStillWanted({ fleet, jobs }: ResizeReview): void {
    const dropped = this.left.filter(
      ({ target: { server } }) =>
        jobs.every((job) => job.outage !== 'power-cycle' || job.target.server.id !== server.id) &&
        fleet.nodes.some(
          (node) => node.server.id === server.id && node.server.server_type.name === server.server_type.name,
        ),
    );
    if (dropped.length === 0) return;
    throw new Failure(
      `The configuration has been changed during the wait, and no longer asks to resize ${listed(dropped.map(({ target }) => target.name))}. No further node was touched.\nIf that is not intended, restore it and run this again.`,
    );
  }

  private async requireStock(job: ResizeJob): Promise<void> {
    if (job.outage !== 'power-cycle' || !beginsOutage(job)) return;
    const types = await this.session.ask('read the stock', () => this.session.hetzner.serverTypes());
    if (hasSoldOut(job, types)) throw new MustWait(`${job.goal.to} has sold out before ${job.target.name}'s turn.`);
  }

  /** While Hetzner lists the type as in stock, another attempt would only take the node down for nothing again. */
  private async hasSoldOutUnderUs(error: unknown): Promise<boolean> {
    const { session, failedStep = '', left } = this;
    if (!(error instanceof Failure) || session.signal.aborted || !NEEDING_STOCK.includes(failedStep)) return false;
    const { value } = await attempt(() => Promise.all([session.hetzner.serverTypes(), readBareFleet(session)]));
    return (
      value !== undefined && left[0] !== undefined && hasSoldOut(left[0], value[0]) && value[1].marked.length === 0
    );
  }

  /**
   * `known` is an obstacle that cannot be polled, such as another run's lock. The run then waits for one polling
   * interval before it checks the stock.
   */
  private async wait(known: string | undefined): Promise<void> {
    const { session, limitMs, deadline } = this;
    const { clock, settings, emit } = session;
    let obstacle: string | undefined;
    const check: Step['check'] = async () => {
      // The runner's clock stands still while a laptop sleeps, and a run must not start later than was asked.
      const isFirst = obstacle === undefined;
      const isLate = clock.date() >= deadline;
      if (isFirst || !isLate) obstacle = (isFirst ? known : undefined) ?? (await this.obstacle());
      if (obstacle === undefined) return done();
      if (isLate) throw new StepTimeout(STEP, true, 'The time is up.');
      const types = [...new Set(this.left.flatMap((job) => this.wantedFor(job)))];
      if (isFirst && !known) emit({ type: 'stock-awaited', types, until: new Date(deadline).toISOString() });
      return waiting(obstacle);
    };
    const timeouts = {
      ...settings.timeouts,
      poll: settings.timeouts.stockPoll,
      answer: Math.max(deadline - clock.date(), 0),
    };
    await runSteps([{ name: STEP, limit: 'answer', check }], { ...stoppable(session), timeouts }).catch(
      (error: unknown) => {
        if (!(error instanceof Failure)) throw error;
        const late = `${limitMs > 0 ? `The wait has ended after ${formatDuration(limitMs)}, and` : 'The run cannot go on, because'} ${String(obstacle)}.`;
        const message = `${error instanceof StepTimeout && error.answered ? late : error.message}\n${this.standing()}`;
        throw error instanceof Stopped ? new Stopped(message) : new Failure(message);
      },
    );
  }

  /** Makes one request per check, and none while the window is closed. */
  private async obstacle(): Promise<string | undefined> {
    const { hetzner, clock, settings } = this.session;
    const closed = settings.window && windowProblem(settings.window, clock.date(), settings.nodeEstimate);
    if (closed) return `the maintenance window (${String(settings.window?.text)}) has no time for a node now`;
    const types = await hetzner.serverTypes();
    const lacking = this.left.filter((job) => {
      const { server } = job.target;
      const possible = types.filter((type) => this.wantedFor(job).includes(type.name) && canBecome(server, type));
      const stocks = possible.map((type) => stockOf(type, server.location.name));
      // A type that has been withdrawn will not come back, and the next attempt refuses it.
      return stocks.includes('sold-out') && !stocks.includes('available');
    });
    const problems = lacking.map(
      (job) => `no ${this.wantedFor(job).join(' or ')} in ${job.target.server.location.name}`,
    );
    return problems.length > 0 ? `Hetzner has ${[...new Set(problems)].join(', and ')}` : undefined;
  }

  private wantedFor({ goal }: ResizeJob): readonly string[] {
    return this.request.to ?? [goal.to];
  }

  private standing(): string {
    // A change of type that failed has left its edit in the configuration.
    const pending = this.left.filter(
      ({ goal }, index) => !goal.needsEdit || (index === 0 && this.failedStep === 'apply'),
    );
    const names = (some: readonly string[]): string => listed([...new Set(some)], Infinity) || 'none';
    return [
      `Done: ${names(this.results.map(({ node }) => node))}.`,
      `Left: ${names(this.left.map(({ target }) => target.name))}.`,
      'k3s-rescale has left no node cordoned or off. Run the same command again to do the rest.',
      ...lastWords({ resizes: pending.map(({ target }) => target.name), doomed: [] }),
    ].join('\n');
  }
}

function isAwaited({ rule }: Concern): boolean {
  return rule === 'out-of-stock' || rule === 'outside-window';
}

function hasSoldOut({ target, goal }: ResizeJob, types: readonly HetznerType[]): boolean {
  return isSoldOut(goal.to, target.server.location.name, types);
}
