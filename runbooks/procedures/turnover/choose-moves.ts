// What each command's arguments mean, also after a run that was cut short.
import { withoutInstanceKeys } from '../../../inspector/plan.js';
import { plannedServers, poolKeyAt } from '../../../inspector/servers.js';
import { refusal } from '../../../model/consent/concern.js';
import { Inexpressible } from '../../../model/hcl/pools.js';
import { isReady } from '../../../model/kube/objects.js';
import { spareOn } from '../../../model/stored/spare.js';
import { HOUR } from '../../../model/util/duration.js';
import { Failure, UsageError } from '../../../model/util/errors.js';
import { groupBy } from '../../../model/util/group.js';
import { didYouMean } from '../../../model/util/suggest.js';
import { listed } from '../../../model/util/text.js';
import type { Request } from '../../engine/procedure.js';
import type { Session } from '../../engine/session.js';
import type { ManagedNode } from '../../fleet/fleet.js';
import { namesOf, poolOf, selectNodes } from '../../fleet/select.js';
import { DELETION } from './deletion.js';
import { siblingOf } from './foresight.js';
import { isFounder } from './joining.js';
import type { MoveList } from './move-list.js';
import { nodeAt, type Seat, withNodes } from './moves.js';

export type Chooser = (list: MoveList, request: Request, session: Session) => void;

export const chooseReplacements: Chooser = (list, request, session) => {
  const [type, second] = request.to ?? [];
  if (type === undefined || second !== undefined) throw new UsageError('Give --to one type. Nothing was changed.');
  const selected = named(list, request, session);
  const pools = new Set(selected.map(poolOf));
  // A node that was being built anew may not be there to be selected.
  const spares = list.fleet.nodes.filter(
    (node) => isSpare(list, node) && (pools.has(poolOf(node)) || pools.size === 0),
  );
  for (const [, members] of groupBy([...new Set([...selected, ...spares])], poolOf)) {
    const spare = members.find((node) => spares.includes(node));
    const isSuccessor = ({ address }: ManagedNode): boolean =>
      members.some(({ marker }) => marker?.removal?.successor?.address === address);
    // So that running the command again replaces no node twice. A node that is named alone is replaced all the same.
    const isDone = (node: ManagedNode): boolean =>
      node.server.server_type.name === type &&
      !node.marker?.removal &&
      (spare !== undefined || request.names.includes(poolOf(node)));
    const targets = members.filter((node) => node !== spare && !isSuccessor(node) && !isDone(node));
    replaceInPool(list, inOrder(list, targets), spare, type);
  }
};

function replaceInPool(list: MoveList, targets: ManagedNode[], found: ManagedNode | undefined, type: string): void {
  let spare: Seat | undefined =
    found && list.seat(found.address, { type: found.server.server_type.name, isSpare: true });
  const awaited = spareOn(found?.node)?.awaited?.address;
  const isStillThere = list.fleet.nodes.some(({ address, marker }) => address === awaited && marker?.removal);
  if (awaited !== undefined && !isStillThere) list.add(awaited);
  // The spare of an earlier run may have been on its way out.
  const isLeaving = found?.marker?.removal !== undefined && targets.every(({ marker }) => !marker);
  for (const target of isLeaving ? [] : targets) {
    const { name, address, marker } = target;
    const begun = marker?.removal?.successor;
    if (begun && begun.type !== type) {
      const message = `The replacement of ${name} by a ${begun.type} has begun.`;
      const remedy = `Finish it with --to ${begun.type}, or run "k3s-rescale abort ${name}" first.`;
      list.concerns.push(refusal('unfinished', message, remedy));
    }
    if (!begun && !list.configuration.has(address)) {
      throw new Inexpressible(`The configuration no longer has ${name}. "k3s-rescale scale" carries that out.`);
    }
    const pool = begun ? undefined : list.roster.poolAt(address);
    const next = begun?.address ?? spare?.address ?? pool?.next(address);
    if (next === undefined) {
      throw new Inexpressible(
        `${address} is a block of its own, so there is no place for a second server beside it. Copy the block under another name with the new type, take the old one out, and run "k3s-rescale scale --accept delete-server".`,
      );
    }
    // Taken for the successor, it would be counted as a new node, and `abort` would delete it.
    const occupant = begun || spare ? undefined : list.fleet.state?.find((server) => server.address === next);
    if (occupant) {
      throw new Inexpressible(
        `The new server would take the place of ${occupant.name}, which the configuration no longer has. Put that back, or carry its removal out with "k3s-rescale scale --accept delete-server".`,
      );
    }
    const isRebuilt = begun ? begun.isSpare === true : pool?.isCount === true;
    const successor = list.seat(next, { type: begun?.type ?? spare?.type ?? type, like: target, isSpare: isRebuilt });
    list.retire(target, { ...successor, type }, spare !== undefined);
    if (!isRebuilt) continue;
    spare = successor;
    list.add(address, type);
  }
  if (!spare) return;
  const { address, label, role } = spare;
  list.depart({ kind: 'retire', address, label, role, target: found });
}

export const chooseRetirements: Chooser = (list, request, session) => {
  const selected = named(list, request, session);
  const pool = selected.find((node) => node.poolKey !== undefined && request.names.includes(poolOf(node)));
  if (pool && !request.names.includes(pool.name)) {
    throw new UsageError(
      `"${poolOf(pool)}" is a pool. Name its nodes, or run "k3s-rescale scale ${poolOf(pool)} 0". Nothing was changed.`,
    );
  }
  for (const target of inOrder(list, selected.toReversed())) list.retire(target);
};

export const chooseScaling: Chooser = (list, { names: [name], count }, session) => {
  const { fleet, configuration } = list;
  const everyone = withStrays(list);
  const isInPool = (address: string): boolean =>
    name === undefined ||
    (everyone.find((node) => node.address === address)?.poolKey ?? poolKeyAt(address))?.split('/')[0] === name;
  const unwanted = everyone.filter(
    ({ address, marker }) =>
      isInPool(address) &&
      (!configuration.has(address) || (name === undefined && marker?.removal && !marker.removal.successor)),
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
    const address = poolNow()?.next() ?? '';
    const kept = unwanted.findIndex((node) => node.address === address);
    if (kept >= 0) unwanted.splice(kept, 1);
    list.add(address);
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

/** The last ones go, unless a map lets us keep the nodes that are well, and the one that new nodes join. */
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

/** A name that an earlier run has deleted is no mistake: the same command must be able to do what is left. */
function named(list: MoveList, request: Request, { project, emit }: Session): ManagedNode[] {
  const everyone = withStrays(list);
  const known = new Set(everyone.flatMap(namesOf));
  const unknown = request.names.filter((name) => !known.has(name));
  const entries = unknown.length > 0 ? project.recentRuns().flatMap((log) => log.entries) : [];
  const gone = unknown.filter((name) =>
    entries.some((entry) => entry.type === 'step-started' && entry.step === DELETION && entry.node === name),
  );
  if (gone.length > 0) emit({ type: 'notice', message: `An earlier run has deleted ${listed(gone)}.` });
  const names = request.names.filter((name) => !gone.includes(name));
  if (request.names.length === 0) throw new UsageError('Name the nodes. Nothing was changed.');
  return names.length === 0 ? [] : selectNodes({ nodes: everyone, missingNodes: [] }, { ...request, names });
}

/** The nodes, and the servers that should be nodes and are not. */
function withStrays(list: MoveList): readonly ManagedNode[] {
  const { fleet } = list;
  const strays = (fleet.state ?? [])
    .filter(({ id, address }) => fleet.missingNodes.some((server) => server.id === id) || siblingOf(fleet, address))
    .flatMap(({ address }) => nodeAt(fleet, address, list.roleAt(address)) ?? []);
  return withNodes(fleet, strays).nodes;
}

function isSpare({ fleet }: MoveList, { node, address }: ManagedNode): boolean {
  const isAwaitedSpare = fleet.nodes.some(({ marker }) => {
    const successor = marker?.removal?.successor;
    return successor?.isSpare && successor.address === address;
  });
  return isAwaitedSpare || spareOn(node) !== undefined;
}

function isUp({ server, node }: ManagedNode): boolean {
  return server.status === 'running' && node !== undefined && isReady(node);
}

/** What was begun comes first, and then a node that is down. The control plane that others join comes last. */
function inOrder({ fleet, roster }: MoveList, targets: readonly ManagedNode[]): ManagedNode[] {
  const rank = (target: ManagedNode): number => {
    if (target.marker) return 0;
    if (!isUp(target)) return 1;
    const isJoined = roster.bootstrap
      ? target.address === roster.bootstrap
      : isFounder(fleet.guests.answered.get(target.name));
    return target.role === 'worker' ? 2 : 3 + Number(isJoined);
  };
  return targets.toSorted((a, b) => rank(a) - rank(b));
}
