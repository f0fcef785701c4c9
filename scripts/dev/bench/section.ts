/** A ratio of two figures from the same run, and the limit that it is held to. */
export interface Target {
  readonly name: string;
  readonly ratio: number;
  readonly bound: 'at least' | 'at most';
  readonly limit: number;
}

export interface SectionResult {
  /** A table; the first row is its heading. */
  readonly measurements: readonly (readonly string[])[];
  readonly targets: readonly Target[];
}

/** `scratch` is an empty directory that is removed afterwards. */
export type Section = (scratch: string) => Promise<SectionResult>;

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;
}
