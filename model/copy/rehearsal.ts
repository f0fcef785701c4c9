// The result of a rehearsal.
import type { Concern } from '../consent/concern.js';
import type { Comparison, Placement } from './outcome.js';

export interface RehearsedNode {
  readonly node: string;
  readonly from: string;
  readonly to: string;
  readonly result: 'resized' | 'failed' | 'not-reached';
}

export interface HeldDrain {
  readonly node: string;
  /** False if the drain ended all the same, after a wait. */
  readonly blocked: boolean;
  readonly reasons: readonly string[];
}

export interface Rehearsal {
  /**
   * `refused`: the preflight refuses on the real cluster, so no copy was started. `inconclusive`: the run passed on the
   * copy, but there are `doubts`.
   */
  readonly outcome: 'passed' | 'nothing-to-do' | 'inconclusive' | 'failed' | 'refused';
  readonly cluster: { readonly context: string; readonly server: string };
  readonly refusals: readonly Concern[];
  /** What the run on the copy said when it failed. */
  readonly failure?: string;
  /** In the order of their turns. */
  readonly nodes: readonly RehearsedNode[];
  readonly drains: readonly HeldDrain[];
  /** The workloads that had a Ready pod at first, and then none. `back` says whether they had one at the end. */
  readonly down: readonly { readonly workload: string; readonly back: boolean }[];
  readonly placement: readonly Placement[];
  readonly comparison?: Comparison;
  /** What could block the real run, and is not in the copy. */
  readonly doubts: readonly string[];
  /** What the real run needs, and the rehearsal did without. */
  readonly conditions: readonly string[];
  /** What else the copy cannot show. */
  readonly limits: readonly string[];
  /** The file in which the copy was kept. */
  readonly savedTo?: string;
}

export function isOk({ outcome }: Rehearsal): boolean {
  return outcome === 'passed' || outcome === 'nothing-to-do';
}
