// Turns the arguments of `retire` and `scale` into moves, including those that an interrupted run left.
import { withoutInstanceKeys } from '../../../inspector/plan.js';
import { plannedServers, poolKeyAt } from '../../../inspector/servers.js';
import { Inexpressible } from '../../../model/hcl/pools.js';
import { isReady } from '../../../model/kube/objects.js';
import { HOUR } from '../../../model/util/duration.js';
import { Failure, UsageError } from '../../../model/util/errors.js';
import { didYouMean } from '../../../model/util/suggest.js';
import type { Session } from '../../engine/session.js';
import type { ManagedNode } from '../../fleet/fleet.js';
import { isUp } from '../../fleet/others-out.js';
import { poolIn, poolOf } from '../../fleet/select.js';
import type { Chooser, MoveList } from './move-list.js';
import { nodeAt } from './moves.js';
import { inOrder, named, withStrays } from './targets.js';

export const chooseRetirements: Chooser = (list, request, session) => {
  const selected = named(list, request, session);
  const unnamed = selected.find(
    ({ name, nodeName, poolKey }) => !request.names.some((given) => [name, nodeName, poolKey].includes(given)),
  );
  if (unnamed) {
    const pool = poolOf(unnamed);
    throw new UsageError(
      `"${pool}" is a pool. Name its nodes, or run "k3s-rescale scale ${pool} 0". Nothing was changed.`,
    );
  }
  for (const target of inOrder(list, selected.toReversed())) list.retire(target);
};

export const chooseScaling: Chooser = (list, { names: [name], count }, session) => {
  const { fleet, configuration } = list;
  const everyone = withStrays(list);
  const isInPool = (address: string): boolean =>
    name === undefined ||
    poolIn(everyone.find((node) => node.address === address)?.poolKey ?? poolKeyAt(address)) === name;
  // A successor that a failed `replace` has cordoned is marked like a retiring node, but nobody has asked for it to go.
  const successors = everyone.map(({ marker }) => marker?.removal?.successor?.address);
  const isRetiring = ({ address, marker }: ManagedNode): boolean =>
    marker?.removal !== undefined && !marker.removal.successor && !successors.includes(address);
  const unwanted = everyone.filter(
    (node) => isInPool(node.address) && (!configuration.has(node.address) || (name === undefined && isRetiring(node))),
  );
  if (name === undefined || count === undefined) {
    for (const { address } of plannedServers(fleet.plan)) if (isAwaited(list, address, session)) list.add(address);
    for (const target of inOrder(list, unwanted.toReversed())) list.retire(target);
    return;
  }

  const member = everyone.find(({ address }) => isInPool(address) && configuration.has(address));
  const poolNow = (): ReturnType<MoveList['roster']['poolAt']> =>
    member ? list.roster.poolAt(member.address) : list.roster.poolNamed(name);
  const pool = poolNow();
  if (!pool) {
    const known = [...new Set(fleet.nodes.flatMap((node) => (node.poolKey === undefined ? [] : poolOf(node))))];
    throw new UsageError(`There is no pool "${name}". Nothing was changed.${didYouMean(name, known)}`);
  }
  const surplus = surplusOf(list, pool.addresses, pool.addresses.length - count, pool.isCount);
  for (const address of pool.addresses)
    if (!surplus.includes(address) && isAwaited(list, address, session, true)) list.add(address);
  for (let size = pool.addresses.length; size < count; size++) {
    const address = poolNow()?.next(undefined, list.occupied) ?? '';
    const kept = unwanted.findIndex((node) => node.address === address);
    if (kept >= 0) unwanted.splice(kept, 1);
    list.add(address);
    if (size === 0 && !pool.isCount && list.roster.entryAt(address).type === undefined)
      throw new Inexpressible(`Pool ${name} has no entry to copy. Write its first one, then run "k3s-rescale scale".`);
  }
  const leaving = surplus.map((address) => {
    const target = nodeAt(fleet, address, list.roleAt(address));
    if (target) return target;
    throw new Failure(
      `${address} is in the configuration, and has no server. Take it out by hand, or create it with "k3s-rescale scale".`,
    );
  });
  for (const target of inOrder(list, [...unwanted.toReversed(), ...leaving])) list.retire(target);
};

/**
 * The addresses to remove from a pool. A `count` loses its last servers. A map first loses the nodes that are being
 * removed or are down, and keeps the bootstrap node as long as it can.
 */
function surplusOf(
  { fleet, roster }: MoveList,
  addresses: readonly string[],
  many: number,
  isCount: boolean,
): string[] {
  const rank = (address: string): number => {
    const target = fleet.nodes.find((node) => node.address === address);
    if (isCount) return 0;
    return target?.marker?.removal ? -2 : !target || !isUp(target) ? -1 : Number(address === roster.bootstrap);
  };
  return addresses
    .toReversed()
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, Math.max(many, 0));
}

/** Whether the configuration has a node here that has yet to be created, or was created lately and has yet to join. */
function isAwaited(list: MoveList, address: string, { clock }: Session, isOfPool = false): boolean {
  const { fleet, configuration, roster } = list;
  if (!configuration.has(address)) return false;
  const target = nodeAt(fleet, address, 'worker');
  const isNode = isOfPool || roster.entryAt(address).role !== undefined || withoutInstanceKeys(address) !== address;
  if (!target) return isNode;
  const isRecent = clock.date() - Date.parse(target.server.created ?? '') < HOUR;
  if (target.marker || target.server.status === 'off') return false;
  if (target.node) return isRecent && !isReady(target.node);
  return isOfPool || fleet.missingNodes.some(({ id }) => id === target.server.id) || (isNode && isRecent);
}
