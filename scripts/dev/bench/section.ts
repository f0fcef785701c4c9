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

/** `scratch` is an empty directory that is removed afterwards. `small` asks for the least that shows the section works. */
export type Section = (scratch: string, small: boolean) => Promise<SectionResult>;

export const seconds = (milliseconds: number): string => `${(milliseconds / 1000).toFixed(1)} s`;

export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

export const mean = (values: readonly number[]): number => sum(values) / values.length;

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;
}
