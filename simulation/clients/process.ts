import { SUSPENDED_AFTER_MS } from '../../clients/workstation/clock.js';
import type { Clock } from '../../clients/workstation/port.js';
import { Unreachable } from '../../model/util/errors.js';
import { EPOCH } from '../loop.js';
import type { Agent } from '../record.js';
import type { Stage } from '../world/stage.js';

/** A point in a run. It is always just before or just after a client call. */
export interface Moment {
  /** `start`, a client call such as `shutdown` or `view`, or `step:NAME` for the first call of that step. */
  readonly at: string;
  /** Which occurrence of `at` is meant. Default: the first. */
  readonly nth?: number;
  /** The moment comes this many calls later. */
  readonly skip?: number;
  /** `before` holds back the request, and `after` the reply. Default: `before`. */
  readonly side?: 'before' | 'after';
}

interface Tripwire {
  readonly moment: Moment;
  readonly trip: () => void;
  sightingsLeft: number;
  callsLeft: number;
}

export interface CallOptions {
  readonly seconds?: readonly [least: number, most: number];
  /** It changes something, so a lost reply leaves the caller in doubt. */
  readonly writes?: boolean;
}

/** One process of the product. Every reply that it gets, and the time, comes through this class. */
export class Process implements Clock {
  state: 'running' | 'paused' | 'dead' = 'running';
  private readonly held: (() => void)[] = [];
  private tripwires: Tripwire[] = [];
  private asleepMs = 0;
  private suspendedMs = 0;
  private losesReply = false;

  constructor(
    private readonly stage: Stage,
    readonly id: number,
  ) {}

  now(): number {
    return this.timerNow() - this.suspendedMs;
  }

  date(): number {
    return EPOCH + this.stage.loop.now;
  }

  sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const due = this.timerNow() + milliseconds;
      const abort = (): void => {
        cancel();
        this.whenAwake(() => reject(signal?.reason as Error));
      };
      const ring = (): void => {
        if (this.timerNow() < due) return void (cancel = this.after(due - this.timerNow(), ring));
        signal?.removeEventListener('abort', abort);
        resolve();
      };
      let cancel = this.after(milliseconds, ring);
      signal?.addEventListener('abort', abort);
    });
  }

  /** A request that has been sent has its effect, whatever becomes of the process. */
  call<Reply>(
    label: string,
    effect: (agent: Agent) => Reply | Promise<Reply>,
    options: CallOptions = {},
  ): Promise<Reply> {
    const { loop, random } = this.stage;
    const agent = this.stage.agent(this.id);
    const tripped = this.tripwires.length === 0 ? undefined : this.advance(label);
    const trip = (side: Moment['side']): void => {
      for (const wire of tripped ?? []) if ((wire.moment.side ?? 'before') === side) wire.trip();
    };
    return new Promise((resolve, reject) => {
      const reply = (deliver: () => void): void => {
        trip('after');
        if (!options.writes || !this.losesReply) {
          this.whenAwake(deliver);
          return;
        }
        this.losesReply = false;
        this.stage.note({ kind: 'signal', run: this.id, signal: 'lost-reply' });
        this.whenAwake(() => reject(new Unreachable(`The reply to ${label} was lost.`)));
      };
      const succeed = (value: Reply): void => reply(() => resolve(value));
      const fail = (error: Error): void => reply(() => reject(error));
      const arrive = (): void => {
        let outcome;
        try {
          outcome = effect(agent);
        } catch (error) {
          fail(error as Error);
          return;
        }
        if (outcome instanceof Promise) outcome.then(succeed, fail);
        else succeed(outcome);
      };
      trip('before');
      this.whenAwake(() =>
        loop.after(options.seconds ? random.seconds(...options.seconds) : random.between(10, 60), arrive),
      );
    });
  }

  at(moment: Moment, trip: () => void): void {
    const sightingsLeft = moment.at === 'start' ? 0 : (moment.nth ?? 1);
    this.tripwires.push({ moment, trip, sightingsLeft, callsLeft: moment.skip ?? 0 });
  }

  /** Counts something that a moment can name. */
  sight(label: string): void {
    for (const wire of this.tripwires) if (wire.moment.at === label && wire.sightingsLeft > 0) wire.sightingsLeft--;
  }

  /** A laptop that sleeps stops the timers too. SIGSTOP does not. */
  pause(milliseconds: number, { asleep = false } = {}): void {
    if (this.state !== 'running') return;
    const { stage } = this;
    this.state = 'paused';
    stage.note({ kind: 'signal', run: this.id, signal: 'pause' });
    stage.loop.after(milliseconds, () => {
      if (this.state !== 'paused') return;
      this.state = 'running';
      if (asleep) this.asleepMs += milliseconds;
      else if (milliseconds > SUSPENDED_AFTER_MS) this.suspendedMs += milliseconds;
      stage.note({ kind: 'signal', run: this.id, signal: 'resume' });
      for (const run of this.held.splice(0)) this.after(0, run);
    });
  }

  loseNextReply(): void {
    this.losesReply = true;
  }

  /**
   * Runs the function now, or when a pause ends. For a dead process it never runs, which freezes that process's
   * promises.
   */
  whenAwake(run: () => void): void {
    if (this.state === 'running') run();
    else if (this.state === 'paused') this.held.push(run);
  }

  private timerNow(): number {
    return this.stage.loop.now - this.asleepMs;
  }

  private after(milliseconds: number, run: () => void): () => void {
    return this.stage.loop.after(milliseconds, () => this.whenAwake(run));
  }

  private advance(label: string): Tripwire[] {
    this.sight(label);
    const tripped = this.tripwires.filter((wire) => wire.sightingsLeft === 0 && wire.callsLeft-- === 0);
    if (tripped.length > 0) this.tripwires = this.tripwires.filter((wire) => !tripped.includes(wire));
    return tripped;
  }
}
