import { timestamp } from '../timestamp.js';
import { ApiError } from './errors.js';

/** An action in the form that the API sends. */
export interface Action {
  readonly id: number;
  readonly command: string;
  status: 'running' | 'success' | 'error';
  progress: number;
  readonly started: string;
  finished: string | null;
  readonly resources: readonly Resource[];
  error: { code: string; message: string } | null;
}

export interface Resource {
  readonly id: number;
  readonly type: string;
}

interface Work {
  readonly milliseconds?: number;
  /** Runs when the time is up. Returning a message fails the action. */
  readonly finish?: () => string | undefined;
}

/** The clock and timers that actions use. The simulation supplies its own. */
export interface Time {
  readonly stamp: () => string;
  /** Returns a function that cancels the timer. */
  readonly after: (milliseconds: number, run: () => void) => () => void;
}

const REAL_TIME: Time = {
  stamp: timestamp,
  after(milliseconds, run) {
    const timer = setTimeout(run, milliseconds);
    return () => clearTimeout(timer);
  },
};

/** Every action of a project. A running one locks the resources that it names. */
export class Actions {
  readonly all = new Map<number, Action>();
  private readonly running = new Map<Action, { cancel: () => void; waiters: (() => void)[] }>();

  constructor(
    private readonly nextId: () => number,
    private readonly pace: number,
    private readonly time = REAL_TIME,
  ) {}

  start(command: string, resources: readonly Resource[], { milliseconds = 100, finish }: Work = {}): Action {
    const action = this.add(command, resources);
    const waiters: (() => void)[] = [];
    const cancel = this.time.after(milliseconds * this.pace, () => {
      this.running.delete(action);
      end(action, finish?.(), this.time);
      for (const wake of waiters) wake();
    });
    this.running.set(action, { cancel, waiters });
    return action;
  }

  /** Records an action that took no time. */
  done(command: string, resources: readonly Resource[]): Action {
    const action = this.add(command, resources);
    end(action, undefined, this.time);
    return action;
  }

  finished(action: Action): Promise<void> {
    const waiters = this.running.get(action)?.waiters;
    return waiters ? new Promise((resolve) => waiters.push(resolve)) : Promise.resolve();
  }

  /** Ids are unique across all kinds of resource, so the kind need not be given. */
  isLocked(id: number): boolean {
    return [...this.running.keys()].some(({ resources }) => resources.some((resource) => resource.id === id));
  }

  requireUnlocked(id: number): void {
    if (this.isLocked(id)) throw new ApiError('locked', 'the resource is locked by an action that is still running');
  }

  close(): void {
    for (const [action, { cancel, waiters }] of this.running) {
      cancel();
      end(action, 'the lab was closed', this.time);
      for (const wake of waiters) wake();
    }
    this.running.clear();
  }

  private add(command: string, resources: readonly Resource[]): Action {
    const action: Action = {
      id: this.nextId(),
      command,
      status: 'running',
      progress: 0,
      started: this.time.stamp(),
      finished: null,
      resources,
      error: null,
    };
    this.all.set(action.id, action);
    return action;
  }
}

function end(action: Action, failure: string | undefined, time: Time): void {
  action.status = failure === undefined ? 'success' : 'error';
  action.error = failure === undefined ? null : { code: 'action_failed', message: failure };
  action.progress = 100;
  action.finished = time.stamp();
}
