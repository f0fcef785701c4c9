import type { Clock } from '../../clients/workstation/port.js';
import type { Measurement } from '../../model/guest/growth.js';
import type { Timeouts } from '../../model/settings/settings.js';
import { formatDuration, SECOND } from '../../model/util/duration.js';
import { Failure, messageOf, Unreachable } from '../../model/util/errors.js';
import { LockLost } from '../exclusion/lock.js';
import type { Emit } from './events.js';

export interface Done {
  readonly state: 'done';
  readonly detail?: string;
  readonly measurements?: readonly Measurement[];
}

export type CheckResult =
  | Done
  /** The goal is not met, and the step's `act` can meet it. */
  | { readonly state: 'missing'; readonly problem: string }
  /** The goal is not met, and the step can only wait. */
  | { readonly state: 'waiting'; readonly problem: string };

export const done = (detail?: string, measurements?: readonly Measurement[]): Done => ({
  state: 'done',
  detail,
  measurements,
});
export const missing = (problem: string): CheckResult => ({ state: 'missing', problem });
export const waiting = (problem: string): CheckResult => ({ state: 'waiting', problem });

/** Done when the list is empty. */
export function waitingOn(problems: readonly string[], detail?: string): CheckResult {
  return problems.length === 0 ? done(detail) : waiting(problems.join('; '));
}

/** An act was not carried out, or not to its end, for a reason that may pass. The runner looks, and acts, again. */
export class NotYet extends Failure {}

/**
 * A step looks at the world and does only what is missing, so it is safe to run again. Any of its functions may throw
 * `Unreachable` or `NotYet`, and the runner looks again; any other error ends it. A step object serves one execution,
 * so what it has to remember between looks lives in the function that makes it.
 */
export interface Step {
  readonly name: string;
  /** The timeout that limits it. */
  readonly limit: keyof Timeouts;
  /** How often in a row the check must pass. */
  readonly passes?: number;
  /** A read for a later step, made in the pause before the last pass. Its time does not count against the limit. */
  readonly beforeLastPass?: () => Promise<void>;
  /** Asked when the step's turn comes. */
  readonly when?: () => boolean;
  /** It only reads. */
  readonly check: () => Promise<CheckResult> | CheckResult;
  /**
   * Called once, when the check says `missing`. It is called again only if it threw `Unreachable` or `NotYet`, and the
   * check still says so.
   */
  readonly act?: () => Promise<void>;
  /** The act is harmless, and is done again if the check still says `missing` this long after it. */
  readonly repeatAfterMs?: number;
  /** Tried once when the limit has passed since the act. If it returns true, the limit starts again. */
  readonly lastResort?: () => Promise<boolean>;
  /** Called before each pause, to keep up what the step depends on. */
  readonly upkeep?: () => Promise<void>;
  /** Asked once, when the limit has passed and the last look got an answer. Each line names a cause. If it fails, the timeout is reported without. */
  readonly explain?: () => Promise<readonly string[]>;
  /** What the operator can do if the limit passes although every look got an answer. */
  readonly remedy?: string;
  /** Its failure is only a notice. */
  readonly optional?: boolean;
  /** The nodes of a wave take it at the same time, and not one after another. */
  readonly atOnce?: boolean;
}

export interface RunnerOptions {
  readonly timeouts: Timeouts;
  readonly clock: Clock;
  readonly emit: Emit;
  readonly node?: string;
  /** Stops between looks. Left out where stopping is not safe. */
  readonly signal?: AbortSignal;
  /** The run's lock. It is asked before each look and each act, and throws to end the step. */
  readonly fence?: { beforeLook(): void; beforeAct(): Promise<void> };
}

/** A step's limit passed. `answered` tells "it is not so" from "could not ask". */
export class StepTimeout extends Failure {
  constructor(
    readonly step: string,
    readonly answered: boolean,
    message: string,
    /** What the step's `explain` found. The message ends with it. */
    readonly causes: readonly string[] = [],
  ) {
    super(withCauses(message, causes));
  }
}

export function withCauses(message: string, causes: readonly string[]): string {
  return causes.length === 0
    ? message
    : [message, 'Kubernetes says:', ...causes.map((cause) => `  ${cause}`)].join('\n');
}

const LONGEST_PAUSE_MS = 15 * SECOND;

/** A step whose result cannot be told by looking, so it is done once in every run. `act` may return the step's detail. */
export function once(
  name: string,
  limit: keyof Timeouts,
  act: () => Promise<string | undefined> | Promise<void>,
): Step {
  let result: Done | undefined;
  return {
    name,
    limit,
    check: () => result ?? missing('not yet done'),
    async act() {
      result = done((await act()) ?? undefined);
    },
  };
}

export async function runSteps(steps: readonly Step[], options: RunnerOptions): Promise<void> {
  const { emit, node, signal, clock } = options;
  for (const step of steps) {
    if (step.when?.() === false) continue;
    signal?.throwIfAborted();
    const started = clock.now();
    const ms = (): number => Math.round(clock.now() - started);
    emit({ type: 'step-started', node, step: step.name });
    try {
      const { detail, measurements } = await drive(step, options);
      emit({ type: 'step-done', node, step: step.name, ms: ms(), detail, measurements });
    } catch (error) {
      emit({ type: 'step-failed', node, step: step.name, ms: ms(), message: messageOf(error) });
      if (!step.optional || !(error instanceof Failure) || error instanceof LockLost) throw error;
      emit({ type: 'notice', message: `Not waiting any longer. ${error.message}` });
    }
  }
}

async function drive(step: Step, { timeouts, clock, emit, node, signal, fence }: RunnerOptions): Promise<Done> {
  const { repeatAfterMs = Infinity } = step;
  const limitMs = timeouts[step.limit];
  let { lastResort } = step;
  let started = clock.now();
  let actedAt: number | undefined;
  let hasJustActed = false;
  let lostReplies = 0;
  let passes = 0;
  let reported: string | undefined;
  for (;;) {
    signal?.throwIfAborted();
    fence?.beforeLook();
    let problem: string;
    let answered = true;
    let isActing = false;
    try {
      const look = await step.check();
      if (look.state === 'done') {
        if (++passes >= (step.passes ?? 1)) return look;
        const pausedAt = clock.now();
        if (passes + 1 === step.passes) await step.beforeLastPass?.();
        const usedMs = clock.now() - pausedAt;
        started += usedMs;
        await clock.sleep(Math.max(0, timeouts.settle - usedMs), signal);
        continue;
      }
      problem = look.problem;
      const isLate = actedAt !== undefined && clock.now() - started >= limitMs;
      const isDue = actedAt === undefined || (!hasJustActed && !isLate && clock.now() - actedAt >= repeatAfterMs);
      if (look.state === 'missing' && step.act && isDue) {
        signal?.throwIfAborted();
        await fence?.beforeAct();
        isActing = true;
        await step.act();
        if (lastResort && actedAt === undefined) started = clock.now();
        [actedAt, hasJustActed] = [clock.now(), true];
        continue;
      }
      if (look.state === 'missing' && isLate && (await lastResort?.())) {
        [lastResort, started, actedAt] = [undefined, clock.now(), clock.now()];
        continue;
      }
    } catch (error) {
      if (!(error instanceof Unreachable || error instanceof NotYet)) throw error;
      problem = error.message;
      answered = error instanceof NotYet;
      // An act whose reply was lost may have been carried out, and then needs its time too.
      if (isActing && !answered && lastResort && actedAt === undefined && ++lostReplies === 1) started = clock.now();
    }
    [passes, hasJustActed] = [0, false];
    const elapsed = clock.now() - started;
    if (elapsed >= limitMs) {
      const verdict = answered ? 'did not pass' : 'got no answer';
      const what = `${node ? `${node}: ` : ''}step "${step.name}" ${verdict} in ${formatDuration(limitMs)}`;
      const causes = answered ? await causesOf(step) : [];
      const remedy = answered && step.remedy ? `\n${step.remedy}` : '';
      throw new StepTimeout(step.name, answered, `${what} (timeouts.${step.limit}): ${problem}${remedy}`, causes);
    }
    if (problem !== reported) emit({ type: 'step-waiting', node, step: step.name, problem, answered, limitMs });
    reported = problem;
    await step.upkeep?.();
    // The longer a wait has lasted, the less often it looks: Hetzner's request budget is shared with the cluster.
    const pauseMs = Math.max(timeouts.poll, Math.min(elapsed / 8, LONGEST_PAUSE_MS));
    await clock.sleep(Math.min(pauseMs, limitMs - elapsed), signal);
  }
}

/** Nothing that goes wrong here may hide the timeout. */
async function causesOf(step: Step): Promise<readonly string[]> {
  try {
    return (await step.explain?.()) ?? [];
  } catch {
    return [];
  }
}

/** A step that only asks: it runs `ask` until that gets an answer, and returns the answer. */
export async function askUntilAnswered<T>(
  name: string,
  limit: keyof Timeouts,
  ask: () => Promise<T>,
  options: RunnerOptions,
): Promise<T> {
  const answers: T[] = [];
  const check = async (): Promise<CheckResult> => {
    answers.push(await ask());
    return done();
  };
  await runSteps([{ name, limit, check }], options);
  return answers[0] as T;
}
