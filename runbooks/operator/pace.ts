import type { Soak } from '../../model/stored/journal.js';
import { formatDuration } from '../../model/util/duration.js';
import { Failure, messageOf, Stopped } from '../../model/util/errors.js';
import { record } from '../engine/exclusive.js';
import { writeSoak } from '../engine/journal.js';
import { NodeHandle } from '../engine/node.js';
import { beginsOutage, type Job, type Review, type Run, type Work } from '../engine/procedure.js';
import { firstBaseline, type Pace, workFor } from '../engine/roll.js';
import { once, runSteps, type Step } from '../engine/runner.js';
import { stoppable } from '../engine/session.js';
import { nodeToAbort } from '../engine/soak.js';
import { windowProblem } from './window.js';

/** A node that was disturbed. The cluster's health is checked again before the next node starts. */
interface Watched {
  readonly work: Work;
  /** Undefined for a soak that has yet to begin. */
  readonly until: number | undefined;
}

/** Starts each node only after the soak, with the operator's confirmation, and inside the maintenance window. */
export class OperatorPace implements Pace {
  private readonly done: Job[] = [];
  private startedAt = 0;
  private longestMs: number | undefined;
  private watched: Watched | undefined;

  /** `gate` gives the steps that must pass after a soak. */
  constructor(
    private readonly run: Run,
    private readonly review: Pick<Review, 'fleet' | 'jobs'>,
    private readonly gate: (work: Work) => readonly Step[],
  ) {
    const { soak } = review.fleet.journal;
    this.watched = soak && this.resume(soak);
  }

  async clearNext(next: readonly Job[], later: readonly Job[]): Promise<void> {
    try {
      if (next.some(beginsOutage)) await this.clear(namesOf(next), next.length + later.length);
    } catch (error) {
      const Kind = error instanceof Stopped ? Stopped : Failure;
      throw new Kind(`${messageOf(error)}\n${this.standing([...next, ...later])}`);
    }
    this.startedAt = this.run.session.clock.now();
  }

  finished(work: Work): void {
    const { clock, settings } = this.run.session;
    const { job } = work;
    // A repair is quicker than the run's other jobs, so it is left out of the time estimate.
    const isBrief = job.outage === 'restart' && this.review.jobs.some(({ outage }) => outage === 'power-cycle');
    if (beginsOutage(job) && !isBrief) this.longestMs = Math.max(this.longestMs ?? 0, clock.now() - this.startedAt);
    if (settings.soak > 0 && job.outage !== 'none') this.watched = { work, until: undefined };
    this.done.push(job);
  }

  /** Continues a soak that an earlier run did not finish. */
  private resume(soak: Soak): Watched | undefined {
    const { fleet } = this.review;
    const target = fleet.nodes.find((node) => node.name === nodeToAbort(soak, fleet));
    if (!target) return undefined;
    const node = new NodeHandle(this.run.session, fleet, target);
    const work = workFor(this.run, { command: '' }, { target, outage: 'none' }, node, firstBaseline(fleet));
    return { work, until: Date.parse(soak.until) };
  }

  private async clear(node: string, left: number): Promise<void> {
    const { session } = this.run;
    if (this.watched) await this.soak(node, this.watched);
    this.requireWindow(node, 0);
    if (!session.settings.interactive) return;
    const question = `Start on ${node} (${this.done.length + 1} of ${this.done.length + left})?`;
    await session.confirm(question, { evenWithYes: true }).catch(() => {
      throw new Stopped(`Stopped before ${node}, which was not confirmed.`);
    });
    this.requireWindow(node, 0);
  }

  /** The pause is for trouble that shows late. Until the gate has passed, the journal keeps the baseline for a rerun. */
  private async soak(next: string, { work, until }: Watched): Promise<void> {
    const { session } = this.run;
    const { clock, emit, signal, settings } = session;
    const limitMs = Math.min(settings.soak, until === undefined ? Infinity : Math.max(until - clock.date(), 0));
    this.requireWindow(next, limitMs);
    const pause = async (): Promise<void> => {
      const problem = 'pausing before the next node';
      emit({ type: 'step-waiting', node: undefined, step: 'soak', problem, answered: true, limitMs });
      await clock.sleep(limitMs, signal);
    };
    await runSteps([{ ...once('soak', 'health', pause), when: () => limitMs > 0 }], stoppable(session));
    await runSteps(this.gate(work), stoppable(session, work.node.name));
    await record(this.run, () => writeSoak(session, undefined));
    this.watched = undefined;
  }

  private requireWindow(node: string, delayMs: number): void {
    const { clock, settings } = this.run.session;
    const { window, nodeEstimate } = settings;
    const problem = window && windowProblem(window, clock.date() + delayMs, this.longestMs ?? nodeEstimate);
    const soak = delayMs > 0 ? `, which would start after a soak of ${formatDuration(delayMs)}` : '';
    if (problem) throw new Stopped(`Stopped before ${node}${soak}. ${problem.message} ${problem.remedy}`);
  }

  private standing(left: readonly Job[]): string {
    return [
      `Done: ${namesOf(this.done)}.`,
      `Left: ${namesOf(left)}.`,
      'k3s-rescale has left no node cordoned or off. Run the same command again to do the rest.',
    ].join('\n');
  }
}

function namesOf(jobs: readonly Job[]): string {
  return [...new Set(jobs.map(({ target }) => target.name))].join(', ') || 'none';
}
