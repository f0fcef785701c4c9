import { groupBy } from '../util/group.js';
import {
  type Block,
  callIn,
  type Configuration,
  headerOf,
  type Module,
  soleVariable,
  type Step,
  stepsOf,
} from './configuration.js';
import { type HclEdit, isChange, literal, type Wish } from './edit.js';
import { placeOfBlock, placeOfVariable, type Places, variableEdit } from './places.js';

/** An argument that a server's type passes through: the resource's own, or that of a module around it. */
interface Site {
  /** Its position among the steps of the server's address. */
  readonly depth: number;
  readonly step: Step;
  readonly argument: string;
  readonly block: Block | undefined;
  /** The directory of the module that has the block. Empty for the root; undefined for one that was downloaded. */
  readonly directory: string | undefined;
}

/** The servers of one `resource` block, and the sites of their type, outermost first. */
interface Group {
  readonly wishes: readonly Wish[];
  readonly sites: readonly Site[];
}

/** The edits that give each server its wanted type and leave every other as it is. `wishes` has all servers. */
export function plainEdits(wishes: readonly Wish[], configuration: Configuration, places: Places): HclEdit[] {
  const blockOf = ({ address }: Wish): string => JSON.stringify(stepsOf(address).map(({ name }) => name));
  const groups = [...groupBy(wishes, blockOf).values()]
    .filter((members) => members.some(isChange))
    .map((members) => ({ wishes: members, sites: sitesOf(stepsOf(members[0]?.address ?? ''), configuration.root) }));

  const byVariable = [...groupBy(groups, (group) => variableEditOf(group, configuration)?.join()).values()];
  const done = new Set<Group>();
  const edits = byVariable.flatMap((sharers) => {
    const [name = '', type = ''] = (sharers[0] && variableEditOf(sharers[0], configuration)) ?? [];
    // Setting a variable that anything else uses would change that too.
    if (configuration.usesOf(name) !== sharers.length) return [];
    for (const group of sharers) done.add(group);
    return variableEdit(places, name, type);
  });
  return [
    ...edits,
    ...groups.filter((group) => !done.has(group)).map((group) => blockEdit(group, configuration, places)),
  ];
}

function sitesOf(steps: readonly Step[], root: Module): Site[] {
  const sites: Omit<Site, 'argument'>[] = [];
  let module: Module | undefined = root;
  let directory: string | undefined = '';
  for (const [depth, step] of steps.entries()) {
    const call = callIn(module, step);
    sites.push({
      depth,
      step,
      directory,
      block: call ?? module?.resources.find(({ address }) => address === step.name),
    });
    module = call?.module;
    directory = directory !== undefined && call?.source.startsWith('.') ? `${directory}${call.source}/` : undefined;
  }
  const traced: Site[] = [];
  let argument: string | undefined = 'server_type';
  for (const site of sites.reverse()) {
    if (argument === undefined) break;
    traced.unshift({ ...site, argument });
    argument = isPerInstance({ ...site, argument }) ? undefined : soleVariable(site.block?.expressions[argument]);
  }
  return traced;
}

function isPerInstance({ block, argument }: Site): boolean {
  return block?.expressions[argument]?.references.some((name) => /^(count|each)\./.test(name)) ?? false;
}

/** The root variable that holds the group's type, and its new value, if setting it would do. */
function variableEditOf({ wishes, sites: [site] }: Group, configuration: Configuration): [string, string] | undefined {
  const [type, ...others] = new Set(wishes.map(({ wanted }) => wanted));
  const name = site && rootVariableOf(site, wishes, configuration);
  if (name === undefined || type === undefined || others.length > 0) return undefined;
  const follows = ({ configured, wanted }: Wish): boolean => [configuration.valueOf(name), wanted].includes(configured);
  return wishes.every(follows) ? [name, type] : undefined;
}

/** A plan does not show an expression's text, so the variable's value must be seen to arrive at a server. */
function rootVariableOf(site: Site, wishes: readonly Wish[], { valueOf }: Configuration): string | undefined {
  const name = site.depth === 0 ? soleVariable(site.block?.expressions[site.argument]) : undefined;
  return name !== undefined && wishes.some(({ configured }) => configured === valueOf(name)) ? name : undefined;
}

function blockEdit({ wishes, sites }: Group, configuration: Configuration, places: Places): HclEdit {
  for (const site of sites) {
    const keyOf = ({ address }: Wish): string => String(stepsOf(address)[site.depth]?.key);
    const types = new Map(wishes.map((wish) => [keyOf(wish), wish.wanted]));
    if (site.directory === undefined || wishes.some((wish) => types.get(keyOf(wish)) !== wish.wanted)) continue;
    const header = headerOf(site.step);
    const place = site.directory === '' ? placeOfBlock(places, header) : `${site.directory}, ${header}`;
    const changed = new Map(wishes.filter(isChange).map((wish) => [keyOf(wish), wish.wanted]));
    const variable = rootVariableOf(site, wishes, configuration);
    const fallback = variable === undefined ? undefined : { variable, type: configuration.valueOf(variable) };
    return (
      entryEdit(site, changed, place, places) ?? {
        where: `In ${place}, in place of its ${site.argument}`,
        hcl: `${site.argument} = ${typeExpression(types, site.step, fallback)}`,
        note: site.directory === '' ? undefined : 'Every other call of that module changes too.',
      }
    );
  }
  const changes = wishes.filter(isChange);
  return {
    where: `Among the inputs of ${stepsOf(changes[0]?.address ?? '')[0]?.name ?? ''}, which works the type out itself`,
    note: 'If it has only one type for a pool, set that, and name the node: "k3s-rescale apply NODE".',
    hcl: changes.map(({ address, wanted }) => `# ${address} is to be\n${literal(wanted)}`).join('\n'),
  };
}

/** Where each instance takes its type from an entry of the `for_each` map, the entry is the place. */
function entryEdit(site: Site, types: ReadonlyMap<string, string>, place: string, places: Places): HclEdit | undefined {
  const { block, argument, directory } = site;
  const references = block?.expressions[argument]?.references ?? [];
  const [longest = ''] = references.toSorted((a, b) => b.length - a.length);
  const entry = /^each\.value(?:\.([\w-]+))?$/.exec(longest);
  if (!entry || !references.every((name) => name.startsWith('each.value'))) return undefined;
  const map = block?.for_each_expression;
  const variable = directory === '' ? soleVariable(map) : undefined;
  const source = variable ? `var.${variable} (${placeOfVariable(places, variable)})` : map?.references[0];
  const [, field] = entry;
  const lines = [...types].map(([key, type]) =>
    field ? `# in the entry ${literal(key)}\n${field} = ${literal(type)}` : `${literal(key)} = ${literal(type)}`,
  );
  return { where: `In ${source ? `${source}, ` : ''}the for_each of ${place}`, hcl: lines.join('\n') };
}

/** Written from every instance's type, so it replaces an earlier expression of the same kind as well as a literal. */
function typeExpression(
  types: ReadonlyMap<string, string>,
  { key }: Step,
  fallback: { readonly variable: string; readonly type: unknown } | undefined,
): string {
  const byType = [...groupBy(types.values(), (type) => type).values()];
  const commonest = byType.sort((a, b) => b.length - a.length)[0]?.[0];
  const keepsVariable = fallback !== undefined && byType.some(([type]) => type === fallback.type);
  const usual = keepsVariable ? `var.${fallback.variable}` : literal(commonest);
  const exceptions = [...types].filter(([, type]) => type !== (keepsVariable ? fallback.type : commonest));
  if (exceptions.length === 0) return usual;
  const map = exceptions.map(([instance, type]) => `${literal(instance)} = ${literal(type)}`).join(', ');
  return `lookup({ ${map} }, ${typeof key === 'number' ? 'count.index' : 'each.key'}, ${usual})`;
}
