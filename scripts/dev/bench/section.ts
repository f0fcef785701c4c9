/** A ratio of two figures from the same run, and the limit that its median must keep. */
export interface Target {
  readonly name: string;
  /** One for each time that it was measured. */
  readonly ratios: readonly number[];
  readonly bound: 'at least' | 'at most';
  readonly limit: number;
}

/** The first row is its heading. */
export type Table = readonly (readonly string[])[];

export interface SectionResult {
  readonly tables: readonly Table[];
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

/** The median, and after it the least and the most. */
export function spreadOf(values: readonly number[], format: (value: number) => string): string {
  const range = values.length > 1 ? ` (${format(Math.min(...values))} to ${format(Math.max(...values))})` : '';
  return format(median(values)) + range;
}
