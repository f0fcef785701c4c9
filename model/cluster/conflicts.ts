import { unknownPools } from '../kubelet/section.js';
import { didYouMean } from '../util/suggest.js';
import type { Explained, Path } from '../yaml/issues.js';
import { LARGEST_EXPANSION, OVER_EXPANSION } from '../yaml/limits.js';
import type { ClusterConfig } from './shape.js';
import { NETWORK_ZONES } from './fields.js';
import { bootstrapNode, type ClusterNode, clusterNodes, nodeId, PLACEMENT_GROUP_SIZE, spreadGroup } from './nodes.js';
import { networkPrefix } from './private-ip.js';

const LONGEST_NAME = 63;
/** As many as a /16 has addresses. */
const MOST_NODES = 65_536;

/** Mistakes that no single field shows. */
export function conflicts(config: ClusterConfig): Explained[] {
  const sizes = [...poolSizes(config), ...tooLarge(config)];
  if (sizes.length > 0) return sizes;
  const nodes = clusterNodes(config);
  const created = nodes.filter(({ adoptedId }) => adoptedId === undefined);
  return [
    ...sshKeys(config),
    ...unknownPools(config.kubelet, Object.keys(config.pools)),
    ...duplicates(nodes),
    ...created.flatMap((node) => [...longNames(node), ...outsideNetwork(config, node)]),
    ...fullPlacementGroups(created),
    ...(created.length > 0 ? nothingToJoin(config, nodes, created) : []),
  ];
}

function poolSizes({ pools }: ClusterConfig): Explained[] {
  return Object.entries(pools)
    .filter(([, { count, nodes }]) => (count === undefined) === (nodes === undefined))
    .map(([pool, { count }]) => ({
      path: ['pools', pool],
      message: count === undefined ? 'needs count or nodes.' : 'has both count and nodes. Keep one.',
    }));
}

/**
 * Computed from the pools alone, because a short file can declare more nodes than could be listed in reasonable time.
 */
function tooLarge({ name, pools }: ClusterConfig): Explained[] {
  let [total, inherited] = [0, 0];
  for (const [pool, { count = 0, nodes, labels, volumes = {} }] of Object.entries(pools)) {
    const members = nodes ? Object.keys(nodes).length : count;
    total += members;
    inherited += members * (name.length + pool.length + JSON.stringify([labels, Object.keys(volumes)]).length);
  }
  if (total > MOST_NODES) return [{ path: ['pools'], message: `has ${total} nodes, and the limit is ${MOST_NODES}.` }];
  if (inherited <= LARGEST_EXPANSION) return [];
  const message = `with names, labels and volumes written out for each node, this is ${OVER_EXPANSION}. Use fewer.`;
  return [{ path: ['pools'], message }];
}

function sshKeys({ sshPublicKey, sshKeyNames }: ClusterConfig): Explained[] {
  return sshPublicKey && sshKeyNames ? [{ path: ['sshKeyNames'], message: 'replaces sshPublicKey. Keep one.' }] : [];
}

function duplicates(nodes: readonly ClusterNode[]): Explained[] {
  const addressRemedy =
    'Give the new pool an ipBlock (1 to 254), or the new node a privateIp. Leave running nodes as they are.';
  return [
    ...shared(nodes, 'name', ({ name }) => name.toLowerCase(), 'Give the new one another key or a name.'),
    ...shared(nodes, 'private address', ({ privateIp }) => privateIp, addressRemedy),
    ...shared(nodes, 'adoptedId', ({ adoptedId }) => adoptedId, 'A server can be adopted only once.'),
  ];
}

function shared(
  nodes: readonly ClusterNode[],
  what: string,
  valueOf: (node: ClusterNode) => string | number | undefined,
  remedy: string,
): Explained[] {
  const owners = new Map<string | number, ClusterNode>();
  return nodes.flatMap((node) => {
    const value = valueOf(node);
    if (value === undefined) return [];
    const owner = owners.get(value);
    if (owner)
      return [{ path: pathOf(node), message: `has the ${what} ${value}, as ${nodeId(owner)} does. ${remedy}` }];
    owners.set(value, node);
    return [];
  });
}

function longNames(node: ClusterNode): Explained[] {
  return [node.name, ...Object.keys(node.volumes).map((volume) => `${node.name}-${volume}`)]
    .filter((name) => name.length > LONGEST_NAME)
    .map((name) => ({
      path: pathOf(node),
      message: `the name ${name} is over ${LONGEST_NAME} characters. Shorten it.`,
    }));
}

function outsideNetwork({ network, location }: ClusterConfig, node: ClusterNode): Explained[] {
  const mistake = (message: string): Explained[] => [{ path: pathOf(node), message }];
  if (NETWORK_ZONES[node.location] !== NETWORK_ZONES[location]) {
    return mistake(`${node.location} is outside ${NETWORK_ZONES[location]}, the zone of the cluster's network.`);
  }
  if (node.privateIp === undefined) {
    return mistake('needs a privateIp that is free in the existing network. List it under nodes, and give it one.');
  }
  if (network.id !== undefined) return [];
  const prefix = networkPrefix(network.ipRange);
  const reserved = ['0.0', '0.1', '255.255'].map((end) => prefix + end);
  return node.privateIp.startsWith(prefix) && !reserved.includes(node.privateIp)
    ? []
    : mistake(`its privateIp must be from ${prefix}0.2 to ${prefix}255.254.`);
}

function fullPlacementGroups(created: readonly ClusterNode[]): Explained[] {
  const members = new Map<string, number>();
  return created.flatMap((node) => {
    if (node.placementGroupId !== undefined) return [];
    const group = `${node.pool}/${spreadGroup(node)}`;
    members.set(group, (members.get(group) ?? 0) + 1);
    if (members.get(group) !== PLACEMENT_GROUP_SIZE + 1) return [];
    const message = `keys "0" to "9" and named keys share a placement group, which holds ${PLACEMENT_GROUP_SIZE}. Number the new keys from "10".`;
    return [{ path: ['pools', node.pool, 'nodes'], message }];
  });
}

function nothingToJoin(
  config: ClusterConfig,
  nodes: readonly ClusterNode[],
  created: readonly ClusterNode[],
): Explained[] {
  const controlPlanes = nodes.filter(({ role }) => role === 'control-plane').map(nodeId);
  if (controlPlanes.length === 0) {
    return [{ path: ['pools'], message: 'has no node with the role control-plane for the workers to join.' }];
  }
  const bootstrap = bootstrapNode(config);
  if (!bootstrap) {
    const problem =
      config.bootstrapNode === undefined
        ? 'is missing. Name the control plane that starts etcd; in a running cluster, one that already runs.'
        : `is not a control plane.${didYouMean(config.bootstrapNode, controlPlanes)}`;
    return [{ path: ['bootstrapNode'], message: `${problem} Allowed: ${controlPlanes.join(', ')}.` }];
  }
  if (created.length === nodes.length) return [];
  if (bootstrap.adoptedId === undefined && !config.foundedElsewhere) {
    const message = `must be an adopted control plane: ${nodeId(bootstrap)} would start a second cluster.`;
    return [{ path: ['bootstrapNode'], message }];
  }
  if (config.network.id !== undefined && bootstrap.privateIp !== undefined) return [];
  const message = `new nodes join ${nodeId(bootstrap)} over its private network. Give network.id, and its privateIp.`;
  return [{ path: ['network'], message }];
}

function pathOf({ pool, key }: ClusterNode): Path {
  return ['pools', pool, 'nodes', key];
}
