import { formatDuration, SECOND } from '../../model/util/duration.js';
import { Failure, messageOf, Unreachable } from '../../model/util/errors.js';
import type { Measurement } from '../../model/guest/growth.js';
import type { Timeouts } from '../../model/settings/settings.js';
import type { Emit } from './events.js';
import { pause } from '../pause.js';

/** What a step's check saw. */
export type Look =
  | { readonly state: 'done'; readonly detail?: string; readonly measurements?: readonly Measurement[] }
  /** Not so, and the step's `act` can make it so. */
  | { readonly state: 'missing'; readonly problem: string }
  /** Not so, and only time can make it so. */
  | { readonly state: 'waiting'; readonly problem: string };

export const done = (detail?: string, measurements?: readonly Measurement[]): Look => ({
  state: 'done',
  detail,
  measurements,
});
export const missing = (problem: string): Look => ({ state: 'missing', problem });
export const waiting = (problem: string): Look => ({ state: 'waiting', problem });

/** Done when the list is empty. */
export function waitingOn(problems: readonly string[], detail?: string): Look {
  return problems.length === 0 ? done(detail) : waiting(problems.join('; '));
}

/**
 * A step looks at the world and does only what is missing, so it is safe to run again. Either function may throw
 * `Unreachable`, and the runner looks again; any other error ends the run.
 */
export interface Step<Context> {
  readonly name: string;
  /** The timeout that limits it. */
  readonly limit: keyof Timeouts;
  /** How often in a row the check must pass. */
  readonly passes?: number;
  readonly when?: (context: Context) => boolean;
  readonly check: (context: Context) => Promise<Look> | Look;
  /** Called once, when the check says `missing`; again only if it got no answer and the check still says so. */
  readonly act?: (context: Context) => Promise<void>;
  /** The act is harmless, and is tried again after each pause. */
  readonly insists?: boolean;
  /** Tried once when the limit passes with the check still saying `missing`. If it returns true, the limit starts anew. */
  readonly lastResort?: (context: Context) => Promise<boolean>;
}

export interface RunnerOptions {
  readonly timeouts: Timeouts;
  readonly emit: Emit;
  readonly node?: string;
  /** Stops between looks. Left out where stopping is not safe. */
  readonly signal?: AbortSignal;
}

/** A step's limit passed. `answered` tells "it is not so" from "could not ask". */
export class StepTimeout extends Failure {
  constructor(
    readonly step: string,
    readonly answered: boolean,
    message: string,
  ) {
    super(message);
  }
}

const LONGEST_PAUSE_MS = 15 * SECOND;

export async function runSteps<Context>(
  steps: readonly Step<Context>[],
  context: Context,
  options: RunnerOptions,
): Promise<void> {
  const { emit, node, signal } = options;
  for (const step of steps) {
    if (step.when?.(context) === false) continue;
    signal?.throwIfAborted();
    const started = performance.now();
    const ms = (): number => Math.round(performance.now() - started);
    emit({ type: 'step-started', node, step: step.name });
    try {
      const { detail, measurements } = await drive(step, context, options);
      emit({ type: 'step-done', node, step: step.name, ms: ms(), detail, measurements });
    } catch (error) {
      emit({ type: 'step-failed', node, step: step.name, ms: ms(), message: messageOf(error) });
      throw error;
    }
  }
}

async function drive<Context>(
  step: Step<Context>,
  context: Context,
  { timeouts, emit, node, signal }: RunnerOptions,
): Promise<Extract<Look, { state: 'done' }>> {
  const limitMs = timeouts[step.limit];
  let started = performance.now();
  let { lastResort } = step;
  let acted = false;
  let passes = 0;
  let reported: string | undefined;
  for (;;) {
    signal?.throwIfAborted();
    let problem: string;
    let answered = true;
    try {
      const look = await step.check(context);
      if (look.state === 'done') {
        if (++passes >= (step.passes ?? 1)) return look;
        await pause(timeouts.settle, signal);
        continue;
      }
      if (look.state === 'missing' && step.act && !acted) {
        signal?.throwIfAborted();
        await step.act(context);
        acted = true;
        continue;
      }
      if (look.state === 'missing' && performance.now() - started >= limitMs && (await lastResort?.(context))) {
        [lastResort, started] = [undefined, performance.now()];
        continue;
      }
      problem = look.problem;
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      problem = error.message;
      answered = false;
    }
    passes = 0;
    if (step.insists) acted = false;
    const elapsed = performance.now() - started;
    if (elapsed >= limitMs) {
      const verdict = answered ? 'did not pass' : 'got no answer';
      const what = `${node ? `${node}: ` : ''}step "${step.name}" ${verdict} in ${formatDuration(limitMs)}`;
      throw new StepTimeout(step.name, answered, `${what} (timeouts.${step.limit}): ${problem}`);
    }
    if (problem !== reported) emit({ type: 'step-waiting', node, step: step.name, problem, answered, limitMs });
    reported = problem;
    // The longer a wait has lasted, the less often it looks: Hetzner's request budget is shared with the cluster.
    await pause(Math.min(Math.max(timeouts.poll, Math.min(elapsed / 8, LONGEST_PAUSE_MS)), limitMs - elapsed), signal);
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
  const check = async (): Promise<Look> => {
    answers.push(await ask());
    return done();
  };
  await runSteps([{ name, limit, check }], undefined, options);
  return answers[0] as T;
}
