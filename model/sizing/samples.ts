import { z } from 'zod';
import { SECOND } from '../util/duration.js';

/** As Hetzner and Prometheus both write them: seconds since 1970, and a number in a string. */
export const pointsSchema = z.array(z.tuple([z.number(), z.union([z.string(), z.number()])]));

/** One source's history of one figure. Each point stands for the step that ends at its time. */
export interface Samples {
  readonly stepMs: number;
  readonly points: readonly (readonly [timeMs: number, value: number])[];
}

/** A point that is not a number, such as `NaN` or an empty string, is a gap and not a zero. */
export function samplesOf(points: z.output<typeof pointsSchema>, stepSeconds: number, factor = 1): Samples {
  return {
    stepMs: stepSeconds * SECOND,
    points: points
      .map(([time, value]) => [time * SECOND, parseFloat(String(value)) * factor] as const)
      .filter(([, value]) => Number.isFinite(value) && value >= 0),
  };
}
