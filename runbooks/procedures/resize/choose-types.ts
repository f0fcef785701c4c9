// `--to` with several types: which of them each node gets.
import type { Concern } from '../../../model/consent/concern.js';
import { stockOf } from '../../../model/hetzner/objects.js';
import { canBecome } from '../../../model/hetzner/type-choices.js';
import { groupBy } from '../../../model/util/group.js';
import { listed } from '../../../model/util/text.js';
import type { Fleet, ManagedNode } from '../../fleet/fleet.js';
import { poolOf } from '../../fleet/select.js';

interface TypeChoices {
  readonly typeOf: ReadonlyMap<ManagedNode, string>;
  /** What was chosen, and why. There are none if there was no choice. */
  readonly notes: readonly Concern[];
}

type Market = Pick<Fleet, 'nodes' | 'types'>;

export function chooseTypes(fleet: Market, selected: readonly ManagedNode[], wanted: readonly string[]): TypeChoices {
  const [first] = wanted;
  if (first === undefined) return { typeOf: new Map(), notes: [] };
  // Skipping a misspelt type could permanently give a node a larger disk than intended. The preflight refuses it.
  const only = wanted.length === 1 ? first : wanted.find((name) => fleet.types.every((type) => type.name !== name));
  if (only !== undefined) return { typeOf: new Map(selected.map((node) => [node, only])), notes: [] };

  const pools = [...groupBy(selected, poolOf)].map(([pool, nodes]) => {
    const members = fleet.nodes.filter((node) => poolOf(node) === pool);
    const begun = members.flatMap(({ server, marker }) => [server.server_type.name, marker?.to.type]);
    const order = wanted.toSorted((a, b) => Number(begun.includes(b)) - Number(begun.includes(a)));
    const open = nodes.filter((node) => !wanted.includes(typeNow(node)));
    const serving = (some: readonly ManagedNode[], ...stocks: Standing[]): string | undefined =>
      order.find((type) => some.every((node) => stocks.includes(standingOf(fleet, node, type))));
    // A node that has one of the types is done, so that running the command again resizes no node twice.
    const choose = (node: ManagedNode): string =>
      open.includes(node)
        ? (serving(open, 'available') ??
          serving([node], 'available') ??
          serving(open, 'available', 'sold-out') ??
          serving([node], 'sold-out') ??
          first)
        : typeNow(node);
    return { pool, choices: nodes.map((node) => [node, choose(node)] as const) };
  });
  return {
    typeOf: new Map(pools.flatMap(({ choices }) => choices)),
    notes: pools.flatMap(({ pool, choices }) =>
      [...groupBy(choices, ([node, type]) => describeChoice(fleet, node, type, wanted))].map(([choice, alike]) => {
        const who = alike.length === choices.length ? pool : listed(alike.map(([{ name }]) => name));
        return { rule: 'type-chosen', severity: 'note', message: `${who}: ${choice}` } as const;
      }),
    ),
  };
}

type Standing = 'available' | 'sold-out' | 'impossible';

function standingOf({ types }: Market, { server }: ManagedNode, name: string): Standing {
  const type = types.find((each) => each.name === name);
  const stock = type && canBecome(server, type) && stockOf(type, server.location.name);
  return stock === 'available' || stock === 'sold-out' ? stock : 'impossible';
}

function describeChoice(fleet: Market, node: ManagedNode, chosen: string, wanted: readonly string[]): string {
  if (chosen === typeNow(node)) return `the type stays ${chosen}, which is one of those asked for.`;
  const words = { 'sold-out': 'is sold out', impossible: 'is not possible', available: 'would split the pool' };
  const reasonAgainst = (type: string): string => `${type} ${words[standingOf(fleet, node, type)]}`;
  if (standingOf(fleet, node, chosen) !== 'available') return `${wanted.map(reasonAgainst).join(', and ')}.`;
  const passed = wanted.slice(0, wanted.indexOf(chosen));
  return `${chosen} is chosen, ${passed.length > 0 ? `because ${passed.map(reasonAgainst).join(' and ')}` : 'as the first of the list'}.`;
}

function typeNow({ server }: ManagedNode): string {
  return server.server_type.name;
}
