import { sectionText } from '../../../../model/kubelet/section.js';
import { percent } from '../../../../model/sizing/wording.js';
import type { PoolAdvice, Recommendation } from '../../../../runbooks/queries/recommend/recommend.js';
import { describeConcerns } from '../plan/concerns.js';
import { table } from '../table.js';
import { wrap } from '../wrap.js';
import * as wording from './wording.js';

const BAR_LENGTH = 20;

export interface Layout {
  readonly width: number;
  /** Whether `--var` was given. Its values may be secrets, so the printed commands leave it out. */
  readonly hasVariables: boolean;
}

/** A command has a line of its own, and is never wrapped. */
export function recommendationAsText(found: Recommendation, { width, hasVariables }: Layout): string {
  const { cluster, currency, pools, concerns } = found;
  const kubelet = found.kubelet && sectionText(found.kubelet).trimEnd();
  return [
    wrap(`Cluster: context ${cluster.context}, API ${cluster.server}`, width, '  '),
    ['Sources:', ...wording.describeSources(found).map((line) => wrap(`  ${line}`, width))].join('\n'),
    ...pools.map((pool) => describePool(pool, currency, width)),
    describeConcerns(concerns, width),
    kubelet && wrap(wording.KUBELET_INTRODUCTION, width),
    kubelet,
    hasVariables && 'Add your --var flags to any command above.',
  ]
    .filter(Boolean)
    .join('\n\n');
}

function describePool(pool: PoolAdvice, currency: string, width: number): string {
  const rows = wording
    .rowsOf(pool)
    .map(({ label, share, figures }) => [
      '',
      label,
      bar(share),
      (share === undefined ? '?' : percent(share)).padStart(4),
      figures,
    ]);
  const sentences = [...wording.factsOf(pool), wording.describeVerdict(pool), ...pool.notes];
  return [
    wrap(`Pool ${pool.pool}: ${wording.describePool(pool, currency)}`, width, '  '),
    table(rows),
    ...sentences.map((sentence) => wrap(`  ${sentence}`, width)),
    ...pool.options.flatMap((option, index) => [
      wrap(`  ${index + 1}. ${wording.describeOption(option, currency)}`, width, '     '),
      ...(option.command ? [`     ${option.command}`] : []),
    ]),
  ].join('\n');
}

function bar(share: number | undefined): string {
  if (share === undefined) return '';
  const filled = Math.min(Math.round(share * BAR_LENGTH), BAR_LENGTH);
  return '█'.repeat(filled) + '░'.repeat(BAR_LENGTH - filled);
}
