import type { Effect } from '../../../../model/impact/impact.js';

/** How much of a plan is spelled out. */
export interface Detail {
  /** Every workload, with its kind and nodes, and every concern. */
  readonly everything: boolean;
  /** The concerns that explain a line of the effects at more length. */
  readonly explanations: boolean;
  readonly diff: boolean;
  /** Every column of the nodes, even if that takes a paragraph for each. */
  readonly allColumns: boolean;
  /** The effects for which like workloads share a line. */
  readonly packed: readonly Effect[];
  /** Without it, a note is only its rule's name, and one warning stands for the others of its rule. */
  readonly allConcerns: boolean;
  readonly blankLines: boolean;
  /** For these effects, this many workloads without a role are named, and the others counted. */
  readonly named: Partial<Record<'interrupted' | 'degraded', number>>;
  /** Without it, the workloads that have an effect in common share a line, whatever their reasons. */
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

/** What is given up to fit a screen, least missed first. No refusal is, nor the name of what is down, killed or awaited. */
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
