import { setImmediate } from 'node:timers/promises';
import { generate } from './history/generate.js';
import { play } from './history/play.js';
import { shrink } from './history/shrink.js';
import { timelineOf } from './history/timeline.js';
import type { Entry } from './record.js';

export interface Finding {
  readonly seed: number;
  readonly rule: string;
  readonly message: string;
}

/** How often each command, disturbance and outcome occurred. */
export type Tally = Record<string, number>;

export interface Batch {
  readonly histories: number;
  /** The first violation of each history that has one. */
  readonly findings: Finding[];
  readonly tally: Tally;
}

/** Plays the histories of `count` seeds, from `first` on. */
export async function playBatch(first: number, count: number): Promise<Batch> {
  const batch: Batch = { histories: count, findings: [], tally: {} };
  const { stackTraceLimit } = Error;
  // A history throws hundreds of errors, and their stacks would be a good part of its time.
  Error.stackTraceLimit = 0;
  try {
    for (let seed = first; seed < first + count; seed++) {
      const { entries, violations } = await play(generate(seed));
      for (const key of entries.map(tallyKeyOf)) if (key) batch.tally[key] = (batch.tally[key] ?? 0) + 1;
      const [violation] = violations;
      if (violation) batch.findings.push({ seed, rule: violation.rule, message: violation.message });
      // A history never yields to the real event loop, which has to deliver messages and report rejections.
      await setImmediate();
    }
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
  return batch;
}

/** The seed, and the shortest history that still breaks the same rule. */
export async function explain({ seed, rule, message }: Finding, options?: { verbose: boolean }): Promise<string> {
  const { history, told } = await shrink(generate(seed), rule);
  const setup = Object.entries(history.options).filter(([key, value]) => key !== 'seed' && value !== false);
  return [
    `Seed ${seed} breaks ${rule}: ${message}`,
    `Shortened, with ${setup.map(([key, value]) => (value === true ? key : `${key} ${String(value)}`)).join(', ')}:`,
    timelineOf(told, options),
  ].join('\n');
}

function tallyKeyOf(entry: Entry): string | undefined {
  if (entry.kind === 'started') return `command/${entry.command.name}`;
  if (entry.kind === 'ended') return `outcome/${typeof entry.exit === 'number' ? 'exit ' : ''}${entry.exit}`;
  if (entry.kind === 'disturbance') return `disturbance/${entry.name}`;
  if (entry.kind === 'signal' && entry.signal !== 'resume') return `disturbance/${entry.signal}`;
  return entry.kind === 'act' && typeof entry.by === 'number' ? `act/${entry.act}` : undefined;
}
