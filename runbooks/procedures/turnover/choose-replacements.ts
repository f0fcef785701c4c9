// Turns the arguments of `replace` into moves, including those that an interrupted run left.
import { refusal } from '../../../model/consent/concern.js';
import { Inexpressible } from '../../../model/hcl/pools.js';
import { spareOn } from '../../../model/stored/spare.js';
import { UsageError } from '../../../model/util/errors.js';
import { groupBy } from '../../../model/util/group.js';
import type { ManagedNode } from '../../fleet/fleet.js';
import { poolOf } from '../../fleet/select.js';
import type { Chooser, MoveList } from './move-list.js';
import { nodeAt, type Seat } from './moves.js';
import { inOrder, named } from './targets.js';

export const chooseReplacements: Chooser = (list, request, session) => {
  const [type, second] = request.to ?? [];
  if (type === undefined || second !== undefined) throw new UsageError('Give --to one type. Nothing was changed.');
  const selected = named(list, request, session);
  const pools = new Set(selected.map(poolOf));
  // A node that was being recreated may not be there to be selected.
  const spares = list.fleet.nodes.filter(
    (node) => isSpare(list, node) && (pools.has(poolOf(node)) || pools.size === 0),
  );
  for (const [, members] of groupBy([...new Set([...selected, ...spares])], poolOf)) {
    const spare = members.find((node) => spares.includes(node));
    const isSuccessor = ({ address }: ManagedNode): boolean =>
      members.some(({ marker }) => marker?.removal?.successor?.address === address);
    // Skipping the nodes that are done keeps a rerun from replacing one twice. A node that is named by itself is
    // replaced even if it has the type.
    const isDone = (node: ManagedNode): boolean =>
      node.server.server_type.name === type &&
      !node.marker?.removal &&
      (request.names.includes(poolOf(node)) || (spare !== undefined && !isOlder(node, spare)));
    const targets = members.filter((node) => node !== spare && !isSuccessor(node) && !isDone(node));
    replaceInPool(list, inOrder(list, targets), spare, type);
  }
};

function replaceInPool(list: MoveList, targets: ManagedNode[], found: ManagedNode | undefined, type: string): void {
  let spare = found && list.seat(found.address, { type: found.server.server_type.name, isSpare: true });
  if (found) finishRebuild(list, found, type, targets);
  // The spare of an earlier run may have been on its way out.
  const isLeaving = found?.marker?.removal !== undefined && targets.every(({ marker }) => !marker);
  if (isLeaving && targets.length > 0) {
    const message = `The spare ${found.name} of an earlier run is being retired, so it cannot stand in for another server.`;
    const remedy = `Run "k3s-rescale retire ${found.name} --accept delete-server" first.`;
    list.concerns.push(refusal('unfinished', message, remedy));
  }
  for (const target of isLeaving ? [] : targets) {
    const successor = successorOf(list, target, spare, type, targets);
    list.retire(target, { ...successor, type }, spare !== undefined);
    if (!successor.isSpare) continue;
    spare = successor;
    list.add(target.address, { type });
  }
  if (!spare) return;
  const { address, label, role } = spare;
  list.depart({ kind: 'retire', address, label, role, target: found, isUnused: true });
}

/** The server that the spare stands in for has been deleted, and the new one at its address may not exist yet. */
function finishRebuild(list: MoveList, spare: ManagedNode, type: string, targets: readonly ManagedNode[]): void {
  const address = spareOn(spare.node)?.awaited?.address;
  const there = address === undefined ? undefined : nodeAt(list.fleet, address, spare.role);
  if (address === undefined || there?.marker?.removal || (there && isOlder(there, spare))) return;
  if (there) refuseOtherType(list, there.name, there.server.server_type.name, type, '');
  const fellows = fellowsOf(list, address, type, [address, spare.address, ...targets.map((node) => node.address)]);
  list.add(address, { type, isRetyped: !there, fellows });
}

function successorOf(
  list: MoveList,
  target: ManagedNode,
  spare: Seat | undefined,
  type: string,
  all: readonly ManagedNode[],
): Seat {
  const { name, address, marker } = target;
  const begun = marker?.removal?.successor;
  if (begun) refuseOtherType(list, name, begun.type, type, `, or run "k3s-rescale abort ${name}" first`);
  else if (!list.configuration.has(address))
    throw new Inexpressible(`The configuration no longer has ${name}. "k3s-rescale scale" carries that out.`);
  const pool = begun && !begun.isSpare ? undefined : list.roster.poolAt(address);
  const next = begun?.address ?? spare?.address ?? pool?.next(address, list.occupied);
  if (next === undefined) {
    throw new Inexpressible(
      `${address} is a block of its own, so there is no place for a second server beside it. Copy the block under another name with the new type, take the old one out, and run "k3s-rescale scale --accept delete-server".`,
    );
  }
  if (!begun && !spare && list.occupied.includes(next))
    throw new Inexpressible(
      `The spare would be ${next}, whose deletion is pending. "k3s-rescale scale" carries that out.`,
    );
  const fellows = pool?.isCount
    ? fellowsOf(list, address, type, [next, ...all.map((node) => node.address)])
    : undefined;
  return list.seat(next, { type: begun?.type ?? spare?.type ?? type, like: target, isSpare: pool?.isCount, fellows });
}

/** The servers of this `count`, if each of them either has the type or is among those that `change`. */
function fellowsOf({ roster }: MoveList, address: string, type: string, change: readonly string[]): Seat['fellows'] {
  const addresses = roster.poolAt(address)?.addresses;
  return addresses?.every((each) => change.includes(each) || roster.entryAt(each).type === type)
    ? addresses
    : undefined;
}

function refuseOtherType(
  { concerns }: MoveList,
  name: string,
  begun: string,
  asked: string,
  alternative: string,
): void {
  if (begun === asked) return;
  const message = `The replacement of ${name} by a ${begun} has begun.`;
  concerns.push(refusal('unfinished', message, `Finish it with --to ${begun}${alternative}.`));
}

function isOlder({ server }: ManagedNode, other: ManagedNode): boolean {
  return (server.created ?? '') < (other.server.created ?? '');
}

function isSpare({ fleet }: MoveList, { node, address }: ManagedNode): boolean {
  const isAwaitedSpare = fleet.nodes.some(({ marker }) => {
    const successor = marker?.removal?.successor;
    return successor?.isSpare && successor.address === address;
  });
  return isAwaitedSpare || spareOn(node) !== undefined;
}
