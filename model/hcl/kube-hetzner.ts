// kube-hetzner gives one node a type of its own only in a `nodes` map, and a bare map is not the same as a `count`.
import { PLACEMENT_GROUP_SIZE } from '../cluster/nodes.js';
import { literal } from './edit.js';
import type { Modules } from './modules.js';
import { dialectOf, type Splice } from './sources.js';
import { indentAt, indentUnit, lineEndOf, startsLine } from './splices.js';
import { entryIn, keyOf, stepsOf } from './syntax.js';
import { dataOf, member, plain, scalar, type Site, type Value } from './values.js';

/** In a `nodes` map each of these has its own default, which overrides the pool's value. */
const OVERRIDDEN = ['kubelet_args', 'swap_size', 'zram_size', 'selinux', 'placement_group_compat_idx'];
const SERVER = /^(.+)\.module\.(agents|control_planes)\["(\d+)-(\d+)-([^"]+)"\]\.hcloud_server\.server$/;

export function isKubeHetznerServer({ address }: { readonly address: string }): boolean {
  return SERVER.test(address);
}

/** The edit, or why there is none. Neither, for a pool that has a map already. */
interface Expansion {
  readonly splice?: Splice;
  readonly obstacle?: string;
}

/** Turns the `count` of this server's pool into the `nodes` map that means the same. */
export function expandPool(modules: Modules, address: string): Expansion {
  const [, path = '', list, position] = SERVER.exec(address) ?? [];
  if (list === undefined) {
    return {
      obstacle:
        'Outside kube-hetzner a count pool needs no conversion: "set NODE TYPE" gives one node a type of its own.',
    };
  }
  const call = modules.at(stepsOf(path));
  // The module's inputs tell its version, whatever its source.
  const takes = (input: string): boolean => call?.module()?.definitions.has(`variable ${input}`) ?? false;
  const [isAgents, isVersion3] = [list === 'agents', takes('global_kubelet_args')];
  if (!isAgents && !isVersion3) {
    const instead = 'Set the type of the pool: "k3s-rescale apply" takes its nodes one at a time.';
    return { obstacle: `Before kube-hetzner 3.0 a control-plane pool has no nodes map. ${instead}` };
  }
  const input = isAgents ? 'agent_nodepools' : 'control_plane_nodepools';
  const pool = member(call?.argument(input) ?? scalar(null), scalar(Number(position)));
  const setting = (name: string): Value | undefined => {
    const value = member(pool, scalar(name));
    return value.kind === 'failure' || plain(value) === null ? undefined : value;
  };
  if (setting('nodes')?.kind === 'object') return {};
  const count = setting('count');
  const site = count?.trail.findLast(({ slot }) => slot && keyOf(slot.entry) === 'count');
  const computed = {
    obstacle: `That pool of ${input} is not written out in a file of this root module, so its count cannot be replaced.`,
  };
  if (!site?.slot || site.file.owner !== 'root' || dialectOf(site.file) === 'yaml' || plain(count) === undefined)
    return computed;

  const text = modules.sources.textOf(site.file);
  const { container } = site.slot;
  const written = (name: string): string | undefined => {
    const [own, value] = [entryIn(container, name)?.value, setting(name)];
    const data = value && dataOf(value);
    const source = own && text.slice(own.start, own.end);
    return source?.includes('\n') === false || data === undefined ? source : literal(data);
  };
  const kept = new Map(isAgents ? [['append_index_to_node_name', 'false']] : []);
  for (const name of OVERRIDDEN.filter(setting)) {
    const value = written(name);
    if (value === undefined) return computed;
    kept.set(name, value);
  }
  // 2.18.5 to 2.21 fail their own validation without it before Terraform 1.12. Older versions ignore it.
  if (!isVersion3 && takes('enable_longhorn')) {
    kept.set(
      'longhorn_mount_path',
      (setting('longhorn_mount_path') && written('longhorn_mount_path')) ?? '"/var/longhorn"',
    );
  }
  const nodes = Array.from({ length: Number(plain(count)) }, (_, key) => {
    // Only under `count` does 3.x move on to the next placement group by itself.
    const group = Math.floor(key / PLACEMENT_GROUP_SIZE);
    const index = Number(plain(setting('placement_group_index')) ?? 0) + group;
    const movesOn = isVersion3 && group > 0 && !setting('placement_group');
    return [...kept, ...(movesOn ? [['placement_group_index', String(index)] as const] : [])];
  });
  const { start, end } = site.slot.entry;
  return { splice: { file: site.file, start, end, text: mapText(text, site, nodes) } };
}

type Attributes = readonly (readonly [string, string])[];

/** Laid out as `terraform fmt` would, or on one line if the pool is. */
function mapText(text: string, { file, slot }: Site, nodes: readonly Attributes[]): string {
  const start = slot?.entry.start ?? 0;
  const isJson = dialectOf(file) === 'json';
  const pair = (name: string, value: string): string => (isJson ? `"${name}": ${value}` : `${name} = ${value}`);
  const keyed = (key: number, value: string): string => `"${key}"${isJson ? ':' : ' ='} ${value}`;
  if (isJson || !startsLine(text, start)) {
    const inline = (parts: readonly string[]): string => (parts.length === 0 ? '{}' : `{ ${parts.join(', ')} }`);
    return pair(
      'nodes',
      inline(nodes.map((node, key) => keyed(key, inline(node.map(([name, value]) => pair(name, value)))))),
    );
  }
  const unit = indentUnit(text);
  const lines = nodes.flatMap((node, key) => {
    const width = Math.max(...node.map(([name]) => name.length));
    const attributes = node.map(([name, value]) => unit + pair(name.padEnd(width), value));
    return node.length === 0 ? keyed(key, '{}') : [keyed(key, '{'), ...attributes, '}'];
  });
  return ['nodes = {', ...lines.map((line) => unit + line), '}'].join(lineEndOf(text) + indentAt(text, start));
}
