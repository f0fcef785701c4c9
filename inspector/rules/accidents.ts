import { groupBy } from '../../model/util/group.js';
import { printable } from '../../model/util/text.js';
import { asObject, asString } from '../json.js';
import { poolSlot } from '../kube-hetzner.js';
import type { Change } from '../plan.js';
import type { Observation, Rule, Subject } from '../subject.js';

/** These only explain: other rules refuse the changes themselves. */
export const ACCIDENT_RULES: readonly Rule[] = [readdressedServers, renamingMap];

interface Pair {
  readonly from: Change;
  readonly to: Change;
}

/** An edit that makes Terraform see one server as two: an old one to delete and a new one to create. */
interface Accident {
  /** A deleted and a created server with the same identity are a pair. */
  readonly identity: (change: Change) => string | undefined;
  readonly fits: (pair: Pair) => boolean;
  readonly explain: (pairs: readonly Pair[]) => Omit<Observation, 'severity'>;
}

const nameOf = ({ action, before, after }: Change): string | undefined =>
  asString((action === 'delete' ? before : after).name);
const blockOf = ({ module, name }: Change): string => `${module} ${name}`;
const countBecameMap = ({ from, to }: Pair): boolean =>
  blockOf(from) === blockOf(to) && typeof from.index === 'number' && typeof to.index === 'string';

const explainCountToMap: Accident['explain'] = (pairs) => ({
  rule: 'count-to-map',
  message: 'count became for_each without moved blocks; [0] and ["0"] are different addresses',
  remedy: 'Check that each pair is the same server, add this, and plan again:',
  fix: movedBlocks(pairs),
});

/** The surest match comes first. */
const ACCIDENTS: readonly Accident[] = [
  {
    identity: (change) => {
      const slot = poolSlot(change);
      return slot && `${slot.list} ${slot.pool} ${slot.key}`;
    },
    fits: () => true,
    explain: (pairs) => ({
      rule: 'pool-shifted',
      message:
        "a pool's position in its list is part of every address and picks its subnet, and that position has changed",
      remedy: 'Add new pools at the end, and keep a retired pool in its place with count = 0. Restore this order:',
      fix: poolPositions(pairs),
    }),
  },
  {
    identity: (change) => {
      const slot = poolSlot(change);
      return slot && `${slot.list} ${slot.pool} ${slot.position}`;
    },
    fits: () => true,
    explain: (pairs) => ({
      rule: 'keys-changed',
      message: 'the keys of a nodes map are not the ones that its servers have; a count numbers them from 0',
      remedy: 'Use the old keys:',
      fix: pairs
        .map(({ from, to }) => `${nodeEntry(poolSlot(from)?.key)} # not "${poolSlot(to)?.key ?? ''}"`)
        .join('\n'),
    }),
  },
  { identity: nameOf, fits: countBecameMap, explain: explainCountToMap },
  {
    identity: nameOf,
    fits: () => true,
    explain: (pairs) => ({
      rule: 'address-changed',
      message:
        'servers keep their names but get new addresses, as when a resource is renamed, or a CDKTF construct is renamed or wrapped and its logical id changes',
      remedy: 'Tell Terraform that they are the same servers, and plan again:',
      fix: `${movedBlocks(pairs)}${logicalIds(pairs)}`,
    }),
  },
  {
    identity: (change) => `${blockOf(change)} ${change.index ?? ''}`,
    fits: countBecameMap,
    explain: explainCountToMap,
  },
  { identity: blockOf, fits: countBecameMap, explain: explainCountToMap },
];

function readdressedServers({ servers }: Subject): Observation[] {
  const having = (wanted: string): Set<Change> =>
    new Set(servers.filter(({ action }) => action === wanted).map(({ change }) => change));
  const [deleted, created] = [having('delete'), having('create')];
  const found = new Map<Accident['explain'], Pair[]>();
  for (const accident of ACCIDENTS) {
    const pairs = takePairs(accident, deleted, created);
    if (pairs.length > 0) found.set(accident.explain, (found.get(accident.explain) ?? []).concat(pairs));
  }
  return [...found].map(([explain, pairs]) => ({ ...explain(pairs), severity: 'warning' }));
}

/** Removes what it pairs from both sets. */
function takePairs({ identity, fits }: Accident, deleted: Set<Change>, created: Set<Change>): Pair[] {
  const candidates = groupBy([...created].reverse(), identity);
  return [...deleted].flatMap((from) => {
    const key = identity(from);
    const to = key === undefined ? undefined : candidates.get(key)?.pop();
    if (!to || !fits({ from, to })) return [];
    deleted.delete(from);
    created.delete(to);
    return { from, to };
  });
}

function movedBlocks(pairs: readonly Pair[]): string {
  return pairs
    .map(({ from, to }) => `moved {\n  from = ${printable(from.address)}\n  to   = ${printable(to.address)}\n}`)
    .join('\n');
}

/** Constructs are not modules and have no instance keys. */
function logicalIds(pairs: readonly Pair[]): string {
  const lines = pairs
    .filter(({ from, to }) => [from, to].every(({ module, index }) => module === '' && index === undefined))
    .map(({ from, to }) => `\n# server.overrideLogicalId(${JSON.stringify(from.name)}); // now ${printable(to.name)}`);
  return lines.length === 0 ? '' : `\n# In CDKTF, pin each server's old id instead:${lines.join('')}`;
}

function poolPositions(pairs: readonly Pair[]): string {
  const lines = pairs.map(({ from, to }) => {
    const [was, is] = [poolSlot(from), poolSlot(to)];
    return `# ${printable(was?.pool ?? '')}: position ${was?.position ?? ''} of its list (from 0), not ${is?.position ?? ''}`;
  });
  return [...new Set(lines)].join('\n');
}

/** kube-hetzner adds the key to the names of a map's nodes, and the name is the keeper of their random suffix. */
function renamingMap({ pending }: Subject): Observation[] {
  const keysByPool = new Map<string, string[]>();
  for (const change of pending) {
    const slot = change.type === 'random_string' && change.action === 'replace' ? poolSlot(change) : undefined;
    const [before, after] = [change.before, change.after].map(({ keepers }) => asString(asObject(keepers).name));
    if (!slot || after !== `${before ?? ''}-${slot.key}`) continue;
    if (!keysByPool.get(slot.pool)?.push(slot.key)) keysByPool.set(slot.pool, [slot.key]);
  }
  return [...keysByPool].map(([pool, keys]) => ({
    rule: 'map-renames',
    severity: 'warning',
    message: `the nodes map of ${pool} adds each key to its server's name, so k3s would restart under new node names`,
    remedy:
      'Set append_index_to_node_name = false on every node, and repeat any kubelet_args, swap_size, zram_size and selinux of the pool:',
    fix: `nodes = {\n${keys.map((key) => `  ${nodeEntry(key)}\n`).join('')}}`,
  }));
}

function nodeEntry(key = ''): string {
  return `"${key}" = { append_index_to_node_name = false }`;
}
