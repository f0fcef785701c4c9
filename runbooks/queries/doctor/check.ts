import { attempt } from '../status/sources.js';

export interface Check {
  readonly name: string;
  /** A warning leaves the exit code at 0. A check is skipped when one that it needs has failed. */
  readonly result: 'ok' | 'warning' | 'failed' | 'skipped';
  /** What was found and, unless all is well, what to do. */
  readonly detail: string;
}

export type Finding = Omit<Check, 'name'>;

export const ok = (detail: string): Finding => ({ result: 'ok', detail });
export const warning = (detail: string): Finding => ({ result: 'warning', detail });
export const failed = (detail: string): Finding => ({ result: 'failed', detail });
export const skipped = (detail: string): Finding => ({ result: 'skipped', detail });

/** A `Failure` fails this check and no other: its message has the remedy. */
export async function check(name: string, look: () => Finding | Promise<Finding>): Promise<Check> {
  const { value, problem } = await attempt(look);
  return { name, ...(problem === undefined ? value : failed(problem)) };
}
