/** A time for which a workload lacked one of its pods, in milliseconds since the epoch. */
export interface Absence {
  readonly from: number;
  readonly to: number;
}

export function mostAtOnce(absences: readonly Absence[]): number {
  return Math.max(0, ...absences.map(({ from }) => countAt(from, absences)));
}

export function timeWithAtLeast(count: number, absences: readonly Absence[]): number {
  const times = absences.flatMap(({ from, to }) => [from, to]).sort((a, b) => a - b);
  return times.reduce(
    (sum, time, index) => sum + (countAt(time, absences) >= count ? (times[index + 1] ?? time) - time : 0),
    0,
  );
}

function countAt(time: number, absences: readonly Absence[]): number {
  return absences.filter(({ from, to }) => from <= time && time < to).length;
}
