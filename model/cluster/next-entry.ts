import { Failure } from '../util/errors.js';
import type { ClusterConfig, NodeConfig } from './config.js';
import { findPool } from './edit.js';
import { type ClusterNode, clusterNodes, PLACEMENT_GROUP_SIZE, poolKeys, resolveNode, spreadGroup } from './nodes.js';
import { HIGHEST_NUMBERED_KEY, keyNumber } from './private-ip.js';

interface EntryOptions {
  /** The key of a node whose own settings it gets, apart from the name, the address and the adoption. */
  readonly like?: string;
  /** Without it, the type of `like` or else of the pool. */
  readonly type?: string;
  /** Private addresses that are in use, though perhaps not in the file. */
  readonly takenIps?: readonly string[];
  readonly avoidKeys?: readonly string[];
}

const [FIRST_HOST, LAST_HOST] = [2, 254];

/** The key and the entry of a pool's next node. */
export function nextEntry(
  config: ClusterConfig,
  pool: string,
  { like, type, takenIps = [], avoidKeys = [] }: EntryOptions,
): { key: string; entry: NodeConfig } {
  const settings = findPool(config, pool);
  const nodes = clusterNodes(config);
  const siblings = nodes.filter((node) => node.pool === pool);
  const addresses = new Set([...takenIps, ...nodes.flatMap(({ privateIp }) => privateIp ?? [])]);
  const names = new Set(nodes.map(({ name }) => name.toLowerCase()));

  const entry: NodeConfig = { ...(like === undefined ? undefined : settings.nodes?.[like]) };
  delete entry.name;
  delete entry.privateIp;
  delete entry.adoptedId;
  if (type !== undefined) entry.serverType = type;
  if (entry.serverType === settings.serverType) delete entry.serverType;
  const neighbours = [...siblings.filter(({ key }) => key === like), ...siblings, ...nodes];
  const privateIp = config.network.id === undefined ? undefined : freeAddress(neighbours, siblings, addresses);
  if (privateIp !== undefined) entry.privateIp = privateIp;

  const keys = poolKeys(settings);
  const key = numbersFrom(Math.max(-1, ...keys.map((each) => keyNumber(each) ?? -1)) + 1, 0, HIGHEST_NUMBERED_KEY)
    .map(String)
    .find((each) => {
      if (keys.includes(each) || avoidKeys.includes(each)) return false;
      const node = resolveNode(config, { pool, key: each }, settings, entry);
      return !names.has(node.name) && !addresses.has(node.privateIp ?? '') && hasRoomInGroup(node, siblings);
    });
  if (key === undefined) throw new Failure(`Pool ${pool} has no free key for another node. Add a second pool.`);
  return { key, entry };
}

/** The subnets of an existing network are not in the file, so the address stays in the /24 of a neighbour's. */
function freeAddress(
  neighbours: readonly ClusterNode[],
  siblings: readonly ClusterNode[],
  taken: ReadonlySet<string>,
): string | undefined {
  const nearest = neighbours.find(({ privateIp }) => privateIp !== undefined)?.privateIp;
  if (nearest === undefined) return undefined;
  const prefix = nearest.replace(/\d+$/, '');
  const hosts = [nearest, ...siblings.flatMap(({ privateIp }) => privateIp ?? [])]
    .filter((address) => address.startsWith(prefix))
    .map((address) => Number(address.slice(prefix.length)));
  return numbersFrom(Math.max(...hosts) + 1, FIRST_HOST, LAST_HOST)
    .map((host) => `${prefix}${host}`)
    .find((address) => !taken.has(address));
}

function hasRoomInGroup(node: ClusterNode, siblings: readonly ClusterNode[]): boolean {
  const isInGroup = (other: ClusterNode): boolean =>
    other.adoptedId === undefined && other.placementGroupId === undefined && spreadGroup(other) === spreadGroup(node);
  return !isInGroup(node) || siblings.filter(isInGroup).length < PLACEMENT_GROUP_SIZE;
}

/** From `start` up to `highest`, and then from `lowest`. */
function numbersFrom(start: number, lowest: number, highest: number): number[] {
  const all = Array.from({ length: highest - lowest + 1 }, (_, index) => lowest + index);
  return [...all.filter((number) => number >= start), ...all.filter((number) => number < start)];
}
