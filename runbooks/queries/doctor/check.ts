import { attempt } from '../../fleet/reader.js';

export interface DoctorCheck {
  readonly name: string;
  /** A warning leaves the exit code at 0. A check is skipped when one that it needs has failed. */
  readonly result: 'ok' | 'warning' | 'failed' | 'skipped';
  /** What was found and, unless all is well, what to do. */
  readonly detail: string;
}

export type Observation = Omit<DoctorCheck, 'name'>;

export const ok = (detail: string): Observation => ({ result: 'ok', detail });
export const warning = (detail: string): Observation => ({ result: 'warning', detail });
export const failed = (detail: string): Observation => ({ result: 'failed', detail });
export const skipped = (detail: string): Observation => ({ result: 'skipped', detail });

/** A `Failure` fails this check and no other: its message has the remedy. */
export async function check(name: string, look: () => Observation | Promise<Observation>): Promise<DoctorCheck> {
  const { value, problem } = await attempt(look);
  return { name, ...(problem === undefined ? value : failed(problem)) };
}
