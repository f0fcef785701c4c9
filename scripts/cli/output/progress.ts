import { shellQuote } from '../../../clients/workstation/program.js';
import { describeFate } from '../../../model/run/fate.js';
import { formatDuration, MINUTE, SECOND } from '../../../model/util/duration.js';
import { formatBytes } from '../../../model/util/quantity.js';
import type { Emit, RunEvent } from '../../../runbooks/engine/events.js';
import { describeKubeletPlan } from './kubelet.js';
import { printProgress } from './print.js';
import { change, describePlan } from './run-plan.js';
import { heightOf, widthOf, wrap } from './wrap.js';

/** How a run is shown. */
export interface Display {
  readonly show: Emit;
  /** Pauses the display while a prompt uses the terminal. */
  readonly whileAsking: <T>(ask: () => Promise<T>) => Promise<T>;
  readonly close: () => void;
}

export interface Verbosity {
  readonly verbose?: boolean;
  /** Only waits and notices: for a command that just reads. */
  readonly quiet?: boolean;
}

type Wait = Extract<RunEvent, { type: 'step-waiting' }>;

/** Screen lines to leave for the confirmation question, or for the last lines of a refusal. */
const AFTER_THE_PLAN = 5;
const INSTANT_MS = SECOND;
const REMINDER_MS = MINUTE / 2;
const MOST_REMINDERS = 60;
/** Per-node steps that are shown only when they are slow. */
const BOOKKEEPING = new Set([
  'instance-type label',
  'record',
  'undo the edit',
  'count on the new node',
  'record the spare',
  'record the return',
]);

/** Timestamped lines on stderr. A long step reports at intervals that it is still running, and why. */
export function plainLines(verbosity: Verbosity): Display {
  const running = new Map<string, RunningStep>();
  return {
    show(event) {
      if ('step' in event) {
        const name = stepName(event);
        if (event.type === 'step-waiting') {
          (running.get(name) ?? start(name)).hear(event);
          return;
        }
        running.get(name)?.end();
        running.delete(name);
        if (event.type === 'step-started') start(name);
      }
      printEvent(event, verbosity);
    },
    async whileAsking(ask) {
      for (const step of running.values()) step.muted = true;
      return ask().finally(() => running.forEach((step) => (step.muted = false)));
    },
    close: () => running.forEach((step) => step.end()),
  };

  function start(name: string): RunningStep {
    const step = new RunningStep(name);
    running.set(name, step);
    return step;
  }
}

export function jsonLines({ verbose }: Verbosity): Display {
  return {
    show(event) {
      if (verbose || event.type !== 'command') printJsonLine(event);
    },
    whileAsking: (ask) => ask(),
    close: () => undefined,
  };
}

export function printJsonLine(event: { readonly type: string; readonly [field: string]: unknown } | RunEvent): void {
  process.stdout.write(`${JSON.stringify({ version: 1, time: new Date().toISOString(), ...event })}\n`);
}

/** Prints the permanent line for an event, if it has one. */
export function printEvent(event: RunEvent, { verbose, quiet }: Verbosity): void {
  const width = widthOf(process.stderr);
  if (event.type === 'planned') {
    const height = heightOf(process.stderr) - AFTER_THE_PLAN;
    printProgress(`\n${describePlan(event.plan, width, { height, verbose })}\n`);
    return;
  }
  if (event.type === 'kubelet-planned') {
    printProgress(`\n${describeKubeletPlan(event.plan, width)}\n`);
    return;
  }
  if (event.type === 'command' && !verbose) return;
  if (event.type === 'step-done' && !verbose) {
    const isRoutine = event.node === undefined || BOOKKEEPING.has(event.step);
    if (quiet || (isRoutine && event.ms < INSTANT_MS && !event.detail)) return;
  }
  const line = lineFor(event);
  // A command is not wrapped, so that it can be copied.
  if (line !== undefined) printLine(line, event.type === 'command' ? Infinity : undefined);
}

class RunningStep {
  muted = false;
  private readonly started = Date.now();
  private readonly told = new Set<string>();
  private readonly reminder = setInterval(() => this.remind(), REMINDER_MS).unref();
  private reminders = 0;
  private wait: Wait | undefined;
  private pending: NodeJS.Timeout | undefined;

  constructor(private readonly name: string) {}

  hear(wait: Wait): void {
    this.wait = wait;
    this.pending ??= setTimeout(() => this.tell(), INSTANT_MS).unref();
  }

  end(): void {
    clearInterval(this.reminder);
    clearTimeout(this.pending);
  }

  private tell(): void {
    this.pending = undefined;
    if (this.muted || !this.wait || this.told.has(this.wait.problem)) return;
    const { answered, limitMs, problem } = this.wait;
    this.told.add(problem);
    printLine(
      `${this.name}: ${answered ? 'waiting' : 'could not ask'}, for up to ${formatDuration(limitMs)}: ${problem}`,
    );
    this.reminder.refresh();
  }

  private remind(): void {
    const { name, wait } = this;
    // A wait of many hours must not fill a job's log.
    const every = Math.ceil((wait?.limitMs ?? 1) / REMINDER_MS / MOST_REMINDERS);
    if (this.muted || ++this.reminders % Math.max(every, 1) !== 0) return;
    const elapsed = formatDuration(Date.now() - this.started);
    if (!wait) {
      printLine(`${name}: still running after ${elapsed}`);
      return;
    }
    printLine(`${name}: still waiting after ${elapsed} of ${formatDuration(wait.limitMs)}: ${wait.problem}`);
  }
}

function printLine(line: string, width = widthOf(process.stderr)): void {
  const time = new Date().toTimeString().slice(0, 8);
  printProgress(wrap(`${time} ${line}`, width, ' '.repeat(time.length + 3)));
}

function stepName({ node, step }: { readonly node: string | undefined; readonly step: string }): string {
  return node ? `${node}: ${step}` : step;
}

function lineFor(event: RunEvent): string | undefined {
  switch (event.type) {
    case 'node-started':
      return `${event.node} (${event.position} of ${event.of})`;
    case 'node-finished': {
      const { node, before, after, outOfServiceMs: out } = event.result;
      return (
        describeFate(event.result) ??
        `${node} is done: ${change(before.type, after.type)}${out === undefined ? '' : `, out for ${formatDuration(out)}`}`
      );
    }
    case 'step-done':
      return `${stepName(event)}: ok (${formatDuration(event.ms)})${event.detail ? `: ${event.detail}` : ''}`;
    case 'step-failed':
      return `${stepName(event)}: FAILED (${formatDuration(event.ms)})`;
    case 'snapshot':
      return `snapshot ${event.name} (${formatBytes(event.bytes)}) is verified, and kept on ${event.node} and in ${event.file}`;
    case 'stock-awaited':
      return `Waiting until ${event.until} at the latest. Meanwhile no lock is held, and every node is in service.`;
    case 'notice':
      return event.message;
    case 'command':
      return `$ ${event.argv.map(shellQuote).join(' ')}`;
    default:
      return undefined;
  }
}
