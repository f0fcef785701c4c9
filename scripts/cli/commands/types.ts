import type { Command } from 'commander';
import { difference, formatAmount, formatChange, scaled } from '../../../model/hetzner/cost.js';
import { hasOwnPrice } from '../../../model/hetzner/prices.js';
import { listed } from '../../../model/util/text.js';
import { type PricedChoice, readTypeChoices, type TypeGroup } from '../../../runbooks/queries/types.js';
import { addClusterOptions, type ClusterOptions, nodesArgument } from '../options.js';
import { describeConcerns } from '../output/plan/concerns.js';
import { table } from '../output/table.js';
import { paragraph, widthOf } from '../output/wrap.js';
import { runQuery } from '../run-session.js';

const EXAMPLES = `
Examples:
  k3s-rescale types              for every node
  k3s-rescale types worker-nbg1  for one pool`;

const WAY_BACK = { yes: 'yes', 'keep-disk': 'keep disk', no: 'no' } as const;

export function define(command: Command): void {
  command.addArgument(nodesArgument());
  addClusterOptions(command).addHelpText('after', EXAMPLES).action(types);
}

async function types(names: string[], options: ClusterOptions): Promise<void> {
  await runQuery({ ...options, ssh: false }, async (session) => {
    const { currency, groups, concerns, diskSettings } = await readTypeChoices(session, names);
    const legend = `Prices are ${currency} per month, net unless it says gross. Each change is per node. A type that is in stock now may sell out. "way back" says whether you can return to the current type; "keep disk" means only if you set ${diskSettings.join(' or ')}.`;
    const parts = [
      ...groups.map((group) => describeGroup(group, currency)),
      describeConcerns(concerns, widthOf(process.stdout)),
      paragraph(legend, ''),
    ];
    return { text: parts.filter(Boolean).join('\n\n'), json: { currency, groups, concerns } };
  });
}

function describeGroup({ nodes, location, current, price, choices }: TypeGroup, currency: string): string {
  const { type, cores, memoryGb, diskGb } = current;
  const total =
    nodes.length > 1 ? `, ${formatAmount(scaled(price.likely, nodes.length)?.net)} for all ${nodes.length}` : '';
  const cost = price.likely
    ? `${price.basis === 'old' ? 'probably ' : ''}${formatAmount(price.likely.net)} ${currency} per month${price.backups ? ' with backups' : ''}${total}`
    : 'price not known';
  const heading = paragraph(
    `${listed(nodes)}\nNow ${type} in ${location}: ${cores} cores, ${memoryGb} GB, ${diskGb} GB disk; ${cost}`,
    '',
  );
  if (choices.length === 0)
    return `${heading}\nNo other type that is sold there fits. "k3s-rescale replace" puts a new server of any type in its place.`;
  const isOwn = hasOwnPrice(price);
  const row = (choice: PricedChoice): (string | false)[] => [
    choice.type,
    String(choice.cores),
    `${choice.memoryGb} GB`,
    `${choice.diskGb} GB`,
    choice.stock === 'available' ? 'in stock' : 'sold out',
    formatAmount(choice.price.likely?.net),
    nodes.length > 1 && formatAmount(choice.total?.net),
    isOwn && formatChange(choice.likelyChange?.net),
    isOwn
      ? formatChange(difference(price.list, choice.price.list)?.net)
      : `${formatChange(choice.likelyChange?.net)} / ${formatChange(choice.likelyChange?.gross)}`,
    WAY_BACK[choice.wayBack],
  ];
  const header = [
    ...['type', 'cores', 'memory', 'disk', 'stock', 'each', nodes.length > 1 && `all ${nodes.length}`],
    ...(isOwn ? ['likely', 'by list'] : ['change net/gross']),
    'way back',
  ];
  const rows = [header, ...choices.map(row)].map((cells) => cells.filter((cell) => cell !== false));
  return `${heading}\n${table(rows)}`;
}
