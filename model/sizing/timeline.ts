import { HOUR, MINUTE } from '../util/duration.js';
import type { Samples } from './samples.js';

export const STEP_MS = 15 * MINUTE;
/** As far back as Hetzner's metrics go. */
export const HISTORY_MS = 30 * 24 * HOUR;
export const HOURS_OF_A_WEEK = 7 * 24;

export const STALE_AFTER_MS = 24 * HOUR;

/** A drain comes before a boot, and pods come back after it. */
const AROUND_A_BOOT = { before: 3, after: 1 };
const STEPS = HISTORY_MS / STEP_MS;

/** How much of the past a history really has. */
export interface Coverage {
  /** The time for which there are samples, gaps left out. */
  readonly coveredMs: number;
  /** From the first sample to the last. */
  readonly spanMs: number;
  /** How many of a week's 168 hours have been seen at least once. */
  readonly hoursOfWeek: number;
  /** Since the last sample. */
  readonly ageMs: number;
}

/** One figure of one node: a value for each step of the last 30 days, and then the present reading. A gap is `NaN`. */
export class Timeline {
  readonly values = new Float64Array(STEPS + 1).fill(NaN);
  /** The steps in which the node's pods were probably on other nodes too. */
  readonly aroundBoots = new Set<number>();

  constructor(private readonly endMs: number) {}

  /** Where two sources differ, the higher value counts. */
  add({ stepMs, points }: Samples): this {
    const width = Math.max(Math.round(stepMs / STEP_MS), 1);
    for (const [time, value] of points) {
      const last = this.stepAt(time);
      for (let step = Math.max(last - width + 1, 0); step <= Math.min(last, STEPS - 1); step++) this.raise(step, value);
    }
    return this;
  }

  addReading(value: number | undefined): this {
    if (value !== undefined) this.raise(STEPS, value);
    return this;
  }

  addBoots(timesMs: readonly number[]): this {
    for (const boot of timesMs.map((time) => this.stepAt(time))) {
      const last = Math.min(boot + AROUND_A_BOOT.after, STEPS - 1);
      for (let step = boot - AROUND_A_BOOT.before; step <= last; step++) this.aroundBoots.add(step);
    }
    return this;
  }

  coverage(): Coverage {
    const steps = [...this.values.subarray(0, STEPS).keys()].filter((step) => !Number.isNaN(this.values[step]));
    const hours = new Set(steps.map((step) => Math.floor((step * STEP_MS) / HOUR) % HOURS_OF_A_WEEK));
    const span = steps.length === 0 ? 0 : (steps.at(-1) ?? 0) - (steps[0] ?? 0) + 1;
    return {
      coveredMs: steps.length * STEP_MS,
      spanMs: span * STEP_MS,
      hoursOfWeek: hours.size,
      ageMs: (STEPS - 1 - (steps.at(-1) ?? -1)) * STEP_MS,
    };
  }

  private stepAt(timeMs: number): number {
    return STEPS - 1 - Math.round((this.endMs - timeMs) / STEP_MS);
  }

  private raise(step: number, value: number): void {
    if (!((this.values[step] ?? NaN) >= value)) this.values[step] = value;
  }
}

/** The value that this share of the values stays at or under, leaving gaps out. With a share of 1, it is the peak. */
export function percentile(values: Float64Array, share: number): number | undefined {
  const known = values.filter((value) => !Number.isNaN(value)).sort();
  return known[Math.ceil(known.length * share) - 1];
}

/** Whether a history shows a whole week, and reaches into the last day. */
export function isEnoughToShrink({ hoursOfWeek, ageMs }: Coverage): boolean {
  return hoursOfWeek === HOURS_OF_A_WEEK && ageMs < STALE_AFTER_MS;
}

/** The worst of each figure. */
export function leastCoverage(all: readonly Coverage[]): Coverage {
  const least = (key: keyof Coverage): number => (all.length === 0 ? 0 : Math.min(...all.map((each) => each[key])));
  return {
    coveredMs: least('coveredMs'),
    spanMs: least('spanMs'),
    hoursOfWeek: least('hoursOfWeek'),
    ageMs: Math.max(0, ...all.map(({ ageMs }) => ageMs)),
  };
}
