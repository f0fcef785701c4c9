import { formatDuration } from '../../model/util/duration.js';
import { Failure, messageOf, Stopped } from '../../model/util/errors.js';
import { HEALTH_GATE, type HealthWatch } from '../health-gate.js';
import { pause } from '../pause.js';
import { done, runSteps, type Step } from '../engine/runner.js';
import { type Session, stoppable } from '../engine/session.js';
import { windowProblem } from './window.js';

/** One entry of a run's work list. */
export interface Stop {
  readonly node: string;
  /** False for work that disturbs no pod, and for a node that is out already: neither waits for anything. */
  readonly takesNodeOut: boolean;
  /** Quicker than the run's other work, so its time says nothing of theirs. */
  readonly isBrief?: boolean;
}

/** Decides when each node may start: after the soak, with the operator's word, and inside the window. */
export class Pace {
  private finished = 0;
  private longestMs: number | undefined;
  /** The last node that was disturbed. */
  private previous: HealthWatch | undefined;

  constructor(
    private readonly session: Session,
    private readonly stops: readonly Stop[],
  ) {}

  /** Runs the next stop's work once it may start, and times it. */
  async take<Result>(turn: HealthWatch, work: () => Promise<Result>): Promise<Result> {
    const { takesNodeOut, isBrief } = this.stops[this.finished] ?? {};
    const wasMarked = turn.marker !== undefined;
    await this.clearNext();
    const started = performance.now();
    const result = await work();
    if (takesNodeOut && !isBrief) this.longestMs = Math.max(this.longestMs ?? 0, performance.now() - started);
    if (takesNodeOut || wasMarked) this.previous = turn;
    this.finished++;
    return result;
  }

  /** Returns when the next stop may start. One that may not ends the run, saying what is left. */
  async clearNext(): Promise<void> {
    const stop = this.stops[this.finished];
    try {
      if (stop?.takesNodeOut) await this.clear(stop.node);
    } catch (error) {
      const Kind = error instanceof Stopped ? Stopped : Failure;
      throw new Kind(`${messageOf(error)}\n${this.standing()}`);
    }
  }

  private async clear(node: string): Promise<void> {
    const { session, previous } = this;
    const { soak, interactive } = session.settings;
    if (previous && soak > 0) {
      this.requireWindow(node, soak);
      await runSteps([soaking], session, stoppable(session));
      // What the soak is for is trouble that shows late.
      await runSteps(HEALTH_GATE, previous, stoppable(session, previous.name));
    }
    this.requireWindow(node, 0);
    if (!interactive) return;
    const question = `Start on ${node} (${this.finished + 1} of ${this.stops.length})?`;
    await session.confirm(question, { evenWithYes: true }).catch(() => {
      throw new Stopped(`Stopped before ${node}, which was not confirmed.`);
    });
    this.requireWindow(node, 0);
  }

  private requireWindow(node: string, delayMs: number): void {
    const { window, nodeEstimate } = this.session.settings;
    const problem = window && windowProblem(window, Date.now() + delayMs, this.longestMs ?? nodeEstimate);
    const soak = delayMs > 0 ? `, which would start after a soak of ${formatDuration(delayMs)}` : '';
    if (problem) throw new Stopped(`Stopped before ${node}${soak}. ${problem.message} ${problem.remedy}`);
  }

  private standing(): string {
    const names = (stops: readonly Stop[]): string => [...new Set(stops.map(({ node }) => node))].join(', ') || 'none';
    return [
      `Done: ${names(this.stops.slice(0, this.finished))}.`,
      `Left: ${names(this.stops.slice(this.finished))}.`,
      'No node is cordoned or off by our doing. The same command does what is left.',
    ].join('\n');
  }
}

const soaking: Step<Session> = {
  name: 'soak',
  limit: 'health',
  async check({ settings: { soak }, emit, signal }) {
    const problem = 'the cluster is left alone before the next node';
    emit({ type: 'step-waiting', node: undefined, step: soaking.name, problem, answered: true, limitMs: soak });
    await pause(soak, signal);
    return done();
  },
};
