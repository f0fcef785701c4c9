import { describeConcern } from '../../../../model/consent/concern.js';
import { sectionText } from '../../../../model/kubelet/section.js';
import { percent } from '../../../../model/sizing/wording.js';
import type { PoolAdvice, Recommendation } from '../../../../runbooks/queries/recommend/recommend.js';
import { escapeMarkdown, fenced, tableLines } from '../markdown.js';
import * as wording from './wording.js';

/** For a ticket or a pull request, so it leaves out the API address. */
export function recommendationAsMarkdown(found: Recommendation): string {
  const { cluster, currency, pools, concerns } = found;
  const kubelet = found.kubelet && sectionText(found.kubelet).trimEnd();
  return [
    `## Sizes for cluster ${escapeMarkdown(cluster.context)}`,
    ...pools.flatMap((pool) => describePool(pool, currency)),
    ...concerns.map((concern) => `⚠️ \`${concern.rule}\`: ${escapeMarkdown(describeConcern(concern))}`),
    ...(kubelet ? ['### Kubelet settings', escapeMarkdown(wording.KUBELET_INTRODUCTION), fenced(kubelet, 'yaml')] : []),
    '### Sources',
    list(wording.describeSources(found)),
  ].join('\n\n');
}

function describePool(pool: PoolAdvice, currency: string): string[] {
  const rows = wording
    .rowsOf(pool)
    .map(({ label, share, figures }) => [label, share === undefined ? '?' : percent(share), figures]);
  return [
    `### Pool ${escapeMarkdown(`${pool.pool}: ${wording.describePool(pool, currency)}`)}`,
    `**${escapeMarkdown(wording.describeVerdict(pool))}**`,
    tableLines([['Figure', 'Share', 'Amount'], ...rows]).join('\n'),
    list([...wording.factsOf(pool), ...pool.notes.map((note) => `Note: ${note}`)]),
    ...pool.options.flatMap((option, index) => [
      `**Option ${index + 1}.** ${escapeMarkdown(wording.describeOption(option, currency))}`,
      ...(option.command ? [fenced(option.command, 'sh')] : []),
    ]),
  ];
}

/** No sentence starts with user input, so none can begin a heading or another list. */
function list(sentences: readonly string[]): string {
  return sentences.map((sentence) => `- ${escapeMarkdown(sentence)}`).join('\n');
}
