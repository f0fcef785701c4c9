import type { Command } from 'commander';
import { type Cost, difference, formatAmount, formatChange, scaled } from '../../../model/hetzner/cost.js';
import { oldPriceConcerns } from '../../../model/hetzner/old-price.js';
import { hasOwnPrice, type Price, priceChange } from '../../../model/hetzner/prices.js';
import { groupBy } from '../../../model/util/group.js';
import { listed } from '../../../model/util/text.js';
import { type TypeChoice, typeChoices } from '../../../model/hetzner/type-choices.js';
import type { Shape } from '../../../runbooks/engine/events.js';
import { diskSetting } from '../../../runbooks/fleet/disk-setting.js';
import { noticeUnusedPrices, withPrices } from '../../../runbooks/fleet/prices.js';
import { readFleet } from '../../../runbooks/fleet/read.js';
import { selectNodes } from '../../../runbooks/fleet/select.js';
import { addClusterOptions, type ClusterOptions } from '../options.js';
import { describeConcerns } from '../output/plan/concerns.js';
import { table } from '../output/table.js';
import { paragraph, widthOf } from '../output/wrap.js';
import { runQuery } from '../run-session.js';

/** Nodes that have the same choices. */
interface Group {
  readonly nodes: readonly string[];
  readonly location: string;
  readonly current: Shape;
  readonly price: Price;
  readonly choices: readonly PricedChoice[];
}

interface PricedChoice extends TypeChoice {
  readonly price: Price;
  readonly likelyChange: Cost | undefined;
  /** For all nodes of the group. */
  readonly total: Cost | undefined;
}

const EXAMPLES = `
Examples:
  k3s-rescale types              for every node
  k3s-rescale types worker-nbg1  for one pool`;

const WAY_BACK = { yes: 'yes', 'keep-disk': 'keep disk', no: 'no' } as const;

export function define(command: Command): void {
  command.argument('[node|pool...]', 'server names, POOL/KEY or pool names (default: all nodes)');
  addClusterOptions(command).addHelpText('after', EXAMPLES).action(types);
}

async function types(names: string[], options: ClusterOptions): Promise<void> {
  await runQuery({ ...options, ssh: false }, async (session) => {
    const fleet = await readFleet(session);
    const { pricing } = fleet;
    noticeUnusedPrices(session, fleet);
    const nodes = await withPrices(session, selectNodes(fleet, { names }), pricing);
    const settings = new Set(nodes.map((node) => diskSetting(fleet, node)));
    const alike = groupBy(nodes, ({ server, price }) =>
      JSON.stringify([server.server_type.name, server.location.name, server.primary_disk_size, price]),
    );
    const groups = [...alike.values()].flatMap((members): Group[] =>
      members.slice(0, 1).map(({ server, price }) => {
        const { name: type, cores, memory: memoryGb } = server.server_type;
        return {
          nodes: members.map(({ name }) => name),
          location: server.location.name,
          current: { type, cores, memoryGb, diskGb: server.primary_disk_size },
          price,
          choices: typeChoices(server, fleet.types).map((choice) => {
            const to = fleet.types.find(({ name }) => name === choice.type);
            const { after, likelyChange } = priceChange(server, price, to, pricing);
            return { ...choice, price: after, likelyChange, total: scaled(after.likely, members.length) };
          }),
        };
      }),
    );
    const { currency } = pricing;
    const concerns = oldPriceConcerns(
      nodes.map(({ name, server, price }) => ({ name, type: server.server_type.name, price })),
      currency,
    );
    const legend = `Prices are ${currency} per month, net unless it says gross. Each change is per node. A type that is in stock now may sell out. "way back" says whether you can return to the current type; "keep disk" means only if you set ${[...settings].join(' or ')}.`;
    const parts = [
      ...groups.map((group) => describeGroup(group, currency)),
      describeConcerns(concerns, widthOf(process.stdout)),
      paragraph(legend, ''),
    ];
    return { text: parts.filter(Boolean).join('\n\n'), json: { currency, groups, concerns } };
  });
}

function describeGroup({ nodes, location, current, price, choices }: Group, currency: string): string {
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
