import type { Command } from 'commander';
import { formatChange } from '../../../model/hetzner/cost.js';
import { groupBy } from '../../../model/util/group.js';
import { listed } from '../../../model/util/text.js';
import { type TypeChoice, typeChoices } from '../../../model/hetzner/type-choices.js';
import type { Shape } from '../../../runbooks/engine/events.js';
import { diskSetting } from '../../../runbooks/fleet/disk-setting.js';
import { readFleet } from '../../../runbooks/fleet/read.js';
import { selectNodes } from '../../../runbooks/fleet/select.js';
import { addClusterOptions, type ClusterOptions } from '../options.js';
import { table } from '../output/table.js';
import { paragraph } from '../output/wrap.js';
import { runQuery } from '../run-session.js';

/** Nodes that have the same choices. */
interface Group {
  readonly nodes: readonly string[];
  readonly location: string;
  readonly current: Shape;
  readonly choices: readonly TypeChoice[];
}

const EXAMPLES = `
Examples:
  k3s-rescale types              for every node
  k3s-rescale types worker-nbg1  for one pool`;

const WAY_BACK = { yes: 'yes', 'keep-disk': 'if the disk is kept', no: 'no' } as const;

export function define(command: Command): void {
  command.argument('[node|pool...]', "servers' names, POOL/KEY or pools; all by default");
  addClusterOptions(command).addHelpText('after', EXAMPLES).action(types);
}

async function types(names: string[], options: ClusterOptions): Promise<void> {
  await runQuery({ ...options, ssh: false }, async (session) => {
    const fleet = await readFleet(session);
    const nodes = selectNodes(fleet, { names });
    const servers = nodes.map(({ server }) => server);
    const settings = new Set(nodes.map((node) => diskSetting(fleet, node)));
    const alike = groupBy(servers, (each) =>
      [each.server_type.name, each.location.name, each.primary_disk_size].join(),
    );
    const groups = [...alike.values()].flatMap((members): Group[] =>
      members.slice(0, 1).map((server) => {
        const { name: type, cores, memory: memoryGb } = server.server_type;
        return {
          nodes: members.map(({ name }) => name),
          location: server.location.name,
          current: { type, cores, memoryGb, diskGb: server.primary_disk_size },
          choices: typeChoices(server, fleet.types),
        };
      }),
    );
    const { currency } = fleet;
    const legend = `${currency} is the change a month for each node. Stock reserves nothing. To keep a disk, set ${[...settings].join(' or ')}.`;
    const text = [...groups.map((group) => describeGroup(group, currency)), paragraph(legend, '')].join('\n\n');
    return { text, json: { currency, groups } };
  });
}

function describeGroup({ nodes, location, current, choices }: Group, currency: string): string {
  const { type, cores, memoryGb, diskGb } = current;
  const heading = paragraph(
    `${listed(nodes)}\nNow ${type} in ${location}: ${cores} cores, ${memoryGb} GB, ${diskGb} GB disk`,
    '',
  );
  if (choices.length === 0)
    return `${heading}\nNo other type that is sold there fits. Add a new node and retire this one.`;
  const row = (choice: TypeChoice): string[] => [
    choice.type,
    String(choice.cores),
    `${choice.memoryGb} GB`,
    `${choice.diskGb} GB`,
    choice.stock === 'available' ? 'in stock' : 'sold out',
    `${formatChange(choice.monthlyChange?.net)} / ${formatChange(choice.monthlyChange?.gross)}`,
    WAY_BACK[choice.wayBack],
  ];
  const header = ['type', 'cores', 'memory', 'disk', 'stock', `${currency} net/gross`, 'way back'];
  return `${heading}\n${table([header, ...choices.map(row)])}`;
}
