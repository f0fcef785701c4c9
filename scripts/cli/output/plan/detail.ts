import type { Effect } from '../../../../model/impact/impact.js';

/** How much of a plan is spelled out. */
export interface Detail {
  /** Every workload, with its kind and nodes, and every concern. */
  readonly everything: boolean;
  /** The concerns that explain a line of the effects at more length. */
  readonly explanations: boolean;
  readonly diff: boolean;
  /** Show every column of the node table, even if that needs one paragraph per node. */
  readonly allColumns: boolean;
  /** The effects for which workloads with the same reason share a line. */
  readonly packed: readonly Effect[];
  /** If false, a note shows only its rule's name, and only the first warning of each rule is shown. */
  readonly allConcerns: boolean;
  readonly blankLines: boolean;
  /** For these effects, this many workloads without a role are named, and the others counted. */
  readonly named: Partial<Record<'interrupted' | 'degraded', number>>;
  /** If false, all workloads with the same effect share a line, without their reasons. */
  readonly reasons: boolean;
}

export const USUAL: Detail = {
  everything: false,
  explanations: true,
  diff: true,
  allColumns: true,
  packed: [],
  allConcerns: true,
  blankLines: true,
  named: {},
  reasons: true,
};

export const VERBOSE: Detail = { ...USUAL, everything: true };

/**
 * What to drop to fit the screen, least important first. Refusals are never dropped, and nor are the names of workloads
 * that are down, killed or waited for.
 */
const CUTS: readonly Partial<Detail>[] = [
  { explanations: false },
  { diff: false },
  { allColumns: false },
  { packed: ['degraded'] },
  { packed: ['degraded', 'interrupted'] },
  { packed: ['degraded', 'interrupted', 'awaited', 'killed', 'down'] },
  { allConcerns: false },
  { blankLines: false },
  { named: { degraded: 0 } },
  ...[16, 12, 8, 4, 0].map((interrupted) => ({ named: { degraded: 0, interrupted } })),
  { reasons: false },
];

/** Each is shorter than the one before. */
export const SHORTER: readonly Detail[] = CUTS.map((_, index) =>
  CUTS.slice(0, index + 1).reduce<Detail>((detail, cut) => ({ ...detail, ...cut }), USUAL),
);
