import type { LogEntry, LoggedMeasurement } from './log.js';

export interface StepReport {
  readonly node: string | undefined;
  readonly name: string;
  readonly startedAt: string;
  readonly ms: number;
  /** `unfinished` where the log ends inside it. */
  readonly outcome: 'passed' | 'failed' | 'unfinished';
  /** What it found, or why it failed. */
  readonly detail: string | undefined;
  /** The last thing that it had to wait for. */
  readonly waitedFor: string | undefined;
  readonly measurements: readonly LoggedMeasurement[];
}

/** Joins each step's start, waits and end, in the order of their starts. */
export function stepsOf(entries: readonly LogEntry[], endedAt: string): StepReport[] {
  const steps: StepReport[] = [];
  for (const entry of entries) {
    if (!('step' in entry)) continue;
    const { node, step: name, time } = entry;
    if (entry.type === 'step-started') {
      const unknown = { detail: undefined, waitedFor: undefined, measurements: [] };
      steps.push({ node, name, startedAt: time, ms: between(time, endedAt), outcome: 'unfinished', ...unknown });
      continue;
    }
    // A wait may give the Node's name, which need not be its server's.
    const index = steps.findLastIndex(
      (step) =>
        step.name === name && step.outcome === 'unfinished' && (step.node === node || entry.type === 'step-waiting'),
    );
    const step = steps[index];
    if (!step) continue;
    if (entry.type === 'step-waiting') steps[index] = { ...step, waitedFor: entry.problem };
    else if (entry.type === 'step-failed') {
      steps[index] = { ...step, outcome: 'failed', ms: entry.ms, detail: entry.message };
    } else {
      const { ms, detail, measurements = [] } = entry;
      steps[index] = { ...step, outcome: 'passed', ms, detail, measurements };
    }
  }
  return steps;
}

export function endOf({ startedAt, ms }: StepReport): string {
  return new Date(Date.parse(startedAt) + ms).toISOString();
}

/** Never negative, even if the clock was set back. */
export function between(from: string, to: string): number {
  return Math.max(Date.parse(to) - Date.parse(from), 0);
}
