// The command that carries out an option.
import { shellQuote } from '../../../clients/workstation/program.js';
import { isKubeHetznerServer } from '../../../model/hcl/kube-hetzner.js';
import { stopsApi } from '../../../model/kube/etcd.js';
import type { Advice } from '../../../model/sizing/advice.js';
import type { Option } from '../../../model/sizing/options.js';
import type { Fleet, ManagedNode } from '../../fleet/fleet.js';
import { poolOf } from '../../fleet/select.js';

/** Whether `replace` and `scale` can work on this node's whole pool, as far as its address tells. */
export function isReplaceable({ nodes }: Fleet, node: Omit<ManagedNode, 'node'>): boolean {
  const { address, declared, poolKey, role } = node;
  if (poolKey === undefined || (!declared && !address.includes('['))) return false;
  if (role === 'control-plane' && isKubeHetznerServer(node)) return false;
  return nodes.every((other) => other.role === role || poolOf(other) !== poolOf(node));
}

export function commandFor(
  { view, nodes }: Fleet,
  { pool, role }: Advice,
  { kind, type, count, downsize, inStock }: Option,
  flags: readonly string[],
): string | undefined {
  if (type === undefined) return undefined;
  const members = nodes.filter((node) => poolOf(node) === pool);
  const changed = members.filter(
    (node) => node.role === role && (kind === 'scale' || node.server.server_type.name !== type),
  );
  const isInPlace = kind !== 'replace' && kind !== 'scale';
  const words = [
    'k3s-rescale',
    ...(kind === 'scale' ? [kind, pool, String(count)] : [isInPlace ? 'apply' : kind, pool, '--to', type]),
    ...(members.some((node) => node.role !== role) ? ['--role', role] : []),
    ...(changed.some(({ declared }) => !declared) ? ['--write'] : []),
    ...(inStock ? [] : ['--wait-for-stock', '12h']),
    ...(kind === 'replace' || (kind === 'scale' && downsize) ? ['--accept', 'delete-server'] : []),
    ...(isInPlace && downsize ? ['--accept', 'downsize'] : []),
    ...(isInPlace && changed.some(({ nodeName }) => stopsApi(view, nodeName)) ? ['--accept', 'api-downtime'] : []),
    ...flags,
  ];
  return words.map(shellQuote).join(' ');
}
