import { NO_NODE, type PodsByNode } from '../../../model/copy/outcome.js';
import { counted, listed } from '../../../model/util/text.js';
import type { HeldDrain, Rehearsal } from '../../../model/copy/rehearsal.js';
import { describeConcerns } from './plan/concerns.js';
import { change } from './run-plan.js';
import { tableWithin } from './table.js';
import { wrap } from './wrap.js';

const RESULTS = { resized: 'resized', failed: 'FAILED', 'not-reached': 'not reached' };
const USUAL_NAMES = 8;

export function describeRehearsal(rehearsal: Rehearsal, width: number, verbose = false): string {
  const { outcome, cluster, refusals, nodes, doubts, limits, conditions, savedTo } = rehearsal;
  const names = (all: readonly string[]): string => listed(all, verbose ? Infinity : USUAL_NAMES);
  const section = (title: string, lines: readonly string[]): string | false =>
    lines.length > 0 && [`${title}:`, ...lines.map((line) => wrap(`  ${line}`, width, '    '))].join('\n');
  const rows = nodes.map(({ node, from, to, result }, index) => [
    `${index + 1}`,
    node,
    change(from, to),
    RESULTS[result],
  ]);
  const course = rehearsal.comparison && [
    tableWithin(width, [['#', 'node', 'type', 'in the copy'], ...rows]),
    section('Drains', describeDrains(rehearsal, names)),
    section('Workloads that had no Ready pod', describeDown(rehearsal)),
    section('Where the pods ended up, without DaemonSets', describePlacement(rehearsal, names)),
    section('Compared with the plan', describeComparison(rehearsal, names)),
    section('What the copy cannot show', limits),
    section('What could still block the real run', doubts),
  ];
  const needs =
    conditions.length > 0 && outcome !== 'nothing-to-do' && `The real apply also needs ${conditions.join('; ')}.`;
  const ending = [savedTo !== undefined && `The copy is in ${savedTo}.`, verdictOf(rehearsal), needs];
  return [
    wrap(`Rehearsal for ${cluster.context} (${cluster.server})`, width, '  '),
    describeConcerns(refusals, width),
    ...(course ?? []),
    ending.flatMap((line) => (line ? wrap(line, width, '  ') : [])).join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}

type Names = (all: readonly string[]) => string;

function describeDrains({ drains }: Rehearsal, names: Names): string[] {
  const describe = ({ node, blocked, reasons }: HeldDrain): string => {
    if (blocked) return `BLOCKED: ${reasons.join(' ')}`;
    const pods = [...new Set(reasons.map((reason) => reason.slice(0, reason.indexOf(': '))))];
    return `${node} drained after a wait, because the eviction of ${names(pods)} was refused at first.`;
  };
  return drains.length > 0 ? drains.map(describe) : ['No eviction was refused.'];
}

function describeDown({ down }: Rehearsal): string[] {
  return down.length > 0
    ? down.map(({ workload, back }) => (back ? workload : `${workload} (still down at the end)`))
    : ['None.'];
}

function describePlacement({ placement }: Rehearsal, names: Names): string[] {
  const nodes = new Set(placement.flatMap(({ before, after }) => Object.keys({ ...before, ...after })));
  return [...nodes].sort(new Intl.Collator('en', { numeric: true }).compare).map((node) => {
    const total = (counts: readonly PodsByNode[]): number => counts.reduce((sum, each) => sum + (each[node] ?? 0), 0);
    const [before, after] = [total(placement.map((each) => each.before)), total(placement.map((each) => each.after))];
    const here = placement.flatMap(({ workload, after: { [node]: count = 0 } }) => {
      const name = workload.replace(/^\S+ /, '');
      return count === 0 ? [] : `${name}${count > 1 ? ` (${count})` : ''}`;
    });
    const title = node === NO_NODE ? 'On no node' : node;
    return `${title}: ${counted(after, 'pod')}, ${before} before${after > 0 ? `: ${names(here)}` : ''}`;
  });
}

function describeComparison({ comparison, outcome }: Rehearsal, names: Names): string[] {
  const { sameOrder = true, asPlanned = [], notPlanned = [], onlyPlanned = [] } = comparison ?? {};
  const agrees = notPlanned.length + onlyPlanned.length === 0;
  return [
    outcome === 'failed' && 'The preflight on your cluster would let this run start.',
    sameOrder ? 'The order is the same.' : 'The order differs from the plan.',
    agrees && asPlanned.length > 0 && 'The plan expects the same workloads to have no Ready pod.',
    agrees && asPlanned.length === 0 && 'The plan also expects every workload to keep a Ready pod in these turns.',
    notPlanned.length > 0 && `The plan does not expect these to lose every Ready pod: ${names(notPlanned)}.`,
    onlyPlanned.length > 0 &&
      `The plan warns that these may have no Ready pod, but in the copy they kept one: ${names(onlyPlanned)}.`,
  ].filter((line) => line !== false);
}

function verdictOf({ outcome, nodes, refusals, failure = '', drains }: Rehearsal): string {
  const untouched = 'Your cluster was not changed.';
  switch (outcome) {
    case 'passed':
      return `The rehearsal passed: ${counted(nodes.length, 'node')} resized in the copy. ${untouched}`;
    case 'inconclusive':
      return `The rehearsal is inconclusive: the run passed on the copy, which lacks what is listed just above. ${untouched}`;
    case 'failed': {
      const blocked = drains.filter((drain) => drain.blocked).map(({ node }) => node);
      return `The rehearsal failed${blocked.length > 0 ? `: ${listed(blocked)} did not drain.` : `. ${failure}`} ${untouched}`;
    }
    case 'refused':
      return `apply would refuse, for ${counted(refusals.length, 'reason')} given above, so no copy was started. ${untouched}`;
    case 'nothing-to-do':
      return 'Nothing to rehearse: no resize is pending for those nodes. Name a new type with --to.';
  }
}
