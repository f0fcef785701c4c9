import { z } from 'zod';
import { PLACEMENT_GROUP_SIZE } from '../cluster/nodes.js';
import { UsageError } from '../util/errors.js';
import { groupBy } from '../util/group.js';
import { callIn, type Configuration, headerOf, soleVariable, stepsOf } from './configuration.js';
import { attributeLines, type HclEdit, isChange, literal, type Wish } from './edit.js';
import { placeOfBlock, placeOfVariable, type Places } from './places.js';

/** In a `nodes` map each of these has a default of its own, which beats the pool's value. */
const OVERRIDDEN = ['kubelet_args', 'swap_size', 'zram_size', 'selinux', 'placement_group_compat_idx'];
const SERVER = /^(.+)\.module\.(agents|control_planes)\["(\d+)-(\d+)-([^"]+)"\]\.hcloud_server\.server$/;

const poolSchema = z.looseObject({
  name: z.string(),
  server_type: z.string(),
  nodes: z.record(z.string(), z.object({ server_type: z.string().nullish() })).nullish(),
});

interface Pool {
  readonly name: string;
  readonly place: string;
  readonly isAgents: boolean;
  readonly nodes: readonly (Wish & { readonly key: string })[];
  /** As written. Undefined where the list is computed, since a plan has only the values of literals and variables. */
  readonly settings: z.output<typeof poolSchema> | undefined;
  /** The module's inputs tell its version, whatever its source. */
  readonly inputs: readonly string[];
}

export function isKubeHetznerServer({ address }: Pick<Wish, 'address'>): boolean {
  return SERVER.test(address);
}

/** The edits of `agent_nodepools` and `control_plane_nodepools`. `wishes` has all of the module's nodes. */
export function poolEdits(wishes: readonly Wish[], configuration: Configuration, places: Places): HclEdit[] {
  return poolsOf(wishes, configuration, places)
    .filter(({ nodes }) => nodes.some(isChange))
    .map(poolEdit);
}

/** The `nodes` map that means the same as a pool's `count`. None for a pool that has one. */
export function expansionEdits(wishes: readonly Wish[], configuration: Configuration, places: Places): HclEdit[] {
  return poolsOf(wishes, configuration, places).flatMap((pool) => {
    if (takesMap(pool)) return pool.settings?.nodes ? [] : mapEdit(pool);
    throw new UsageError(`Before kube-hetzner 3.0 a control-plane pool has no nodes map. ${ROLL_IT}`);
  });
}

const ROLL_IT = 'Set the type of the pool: "k3s-rescale apply" takes its nodes one at a time.';

function poolsOf(wishes: readonly Wish[], configuration: Configuration, places: Places): Pool[] {
  const pools = groupBy(wishes, ({ address }) => SERVER.exec(address)?.slice(1, 4).join());
  return [...pools.values()].map((members) => {
    const [, module = '', list, position, , name = ''] = SERVER.exec(members[0]?.address ?? '') ?? [];
    const steps = stepsOf(module);
    const parent = steps
      .slice(0, -1)
      .reduce<Configuration['root'] | undefined>((outer, step) => callIn(outer, step)?.module, configuration.root);
    const step = steps.at(-1);
    const call = step && callIn(parent, step);
    const argument = list === 'agents' ? 'agent_nodepools' : 'control_plane_nodepools';
    const expression = call?.expressions[argument];
    const variable = steps.length === 1 ? soleVariable(expression) : undefined;
    const value = variable === undefined ? expression?.constant_value : configuration.valueOf(variable);
    const written = poolSchema.safeParse(Array.isArray(value) ? value[Number(position)] : undefined).data;
    const settings = written?.name === name ? written : undefined;
    const place =
      variable !== undefined && settings
        ? `${variable} (${placeOfVariable(places, variable)})`
        : `${argument} (${step && steps.length === 1 ? placeOfBlock(places, headerOf(step)) : module})`;
    const nodes = members.map((wish) => ({ ...wish, key: SERVER.exec(wish.address)?.[4] ?? '' }));
    return {
      name,
      place: `In pool ${literal(name)} of ${place}`,
      isAgents: list === 'agents',
      nodes: nodes.sort((a, b) => Number(a.key) - Number(b.key)),
      settings,
      inputs: Object.keys(call?.module.variables ?? {}),
    };
  });
}

function poolEdit(pool: Pool): HclEdit {
  const { place, nodes, settings } = pool;
  const changes = nodes.filter(isChange);
  const typeLine = (type: string | undefined): string => `server_type = ${literal(type)}`;
  const inEntry = ({ key, wanted }: Pool['nodes'][number]): string =>
    `# in the entry ${literal(key)} of its nodes map\n${typeLine(wanted)}`;
  if (new Set(nodes.map(({ wanted }) => wanted)).size === 1) {
    const own = changes.filter(({ key }) => settings?.nodes?.[key]?.server_type);
    const note = settings ? undefined : 'If the pool has a nodes map, set it too in each entry that has a server_type.';
    return { where: place, note, hcl: [typeLine(nodes[0]?.wanted), ...own.map(inEntry)].join('\n') };
  }
  // An entry may hold secrets, such as files to write, so it is never printed whole.
  if (settings?.nodes) return { where: place, hcl: changes.map(inEntry).join('\n') };
  if (takesMap(pool)) return mapEdit(pool);
  const note = `Before 3.0 control planes have no nodes map, so this changes all ${nodes.length}. Run "k3s-rescale apply": a bare apply would stop them together.`;
  return { where: place, note, hcl: typeLine(changes[0]?.wanted) };
}

function mapEdit(pool: Pool): HclEdit {
  const { place, nodes, settings } = pool;
  const entries = nodes.flatMap(({ key, wanted }) => {
    const attributes = { ...(wanted === settings?.server_type ? {} : { server_type: wanted }), ...keptBy(pool, key) };
    const lines = attributeLines(attributes).map((line) => `    ${line}`);
    return lines.length === 0 ? `  ${literal(key)} = {}` : [`  ${literal(key)} = {`, ...lines, '  }'];
  });
  const unknown =
    `The list is computed, so its values are not in the plan. On every node, repeat any ${OVERRIDDEN.join(', ')} ` +
    'or longhorn_mount_path that the pool sets. If the pool has a nodes map already, copy only server_type into it.';
  return {
    where: `${place}, in place of count`,
    note: settings ? undefined : unknown,
    hcl: ['nodes = {', ...entries, '}'].join('\n'),
  };
}

/** What a map's node must say to be the server that it was under `count`. */
function keptBy(pool: Pool, key: string): Record<string, unknown> {
  const { isAgents, inputs } = pool;
  const settings: Readonly<Record<string, unknown>> = pool.settings ?? {};
  const kept: Record<string, unknown> = isAgents ? { append_index_to_node_name: false } : {};
  for (const name of OVERRIDDEN) if ((settings[name] ?? undefined) !== undefined) kept[name] = settings[name];
  // 2.18.5 to 2.21 fail their own validation without it before Terraform 1.12. Older versions ignore it.
  if (!isVersion3(pool) && inputs.includes('enable_longhorn')) {
    kept.longhorn_mount_path = settings.longhorn_mount_path ?? '/var/longhorn';
  }
  // Only under `count` does 3.x move on to the next placement group by itself.
  const group = Math.floor(Number(key) / PLACEMENT_GROUP_SIZE);
  if (isVersion3(pool) && group > 0 && !settings.placement_group) {
    kept.placement_group_index = Number(settings.placement_group_index ?? 0) + group;
  }
  return kept;
}

function takesMap(pool: Pool): boolean {
  return pool.isAgents || isVersion3(pool);
}

function isVersion3({ inputs }: Pool): boolean {
  return inputs.includes('global_kubelet_args');
}
