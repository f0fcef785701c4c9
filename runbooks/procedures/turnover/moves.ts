// A run is a list of moves. Each adds or removes one server, and leaves the cluster in a state in which the run can
// end.
import { poolKeyAt } from '../../../inspector/servers.js';
import type { Role } from '../../../model/kube/objects.js';
import type { Fleet, ManagedNode } from '../../fleet/fleet.js';
import type { Edit } from './roster.js';

/** The place of a new server in the configuration. */
export interface Seat {
  readonly address: string;
  /** The server's name where that is known beforehand, and otherwise POOL/KEY or the address. */
  readonly label: string;
  /** Undefined where it is known only from a plan. */
  readonly type: string | undefined;
  readonly role: Role;
  readonly location: string | undefined;
  /** The address of the server whose own settings it gets. */
  readonly like?: string;
  /** It stands in while the servers of a `count` are recreated, and is retired after them. */
  readonly isSpare?: boolean;
  /** The servers of its `count`, if all of them are to get its type. */
  readonly fellows?: readonly string[];
  /** The configuration has this address already, perhaps with another type. */
  readonly isRetyped?: boolean;
}

interface Addition {
  readonly kind: 'add';
  readonly seat: Seat;
}

export interface Departure {
  readonly kind: 'retire';
  readonly address: string;
  readonly label: string;
  readonly role: Role;
  /** Undefined for a spare that is yet to be created. */
  readonly target: ManagedNode | undefined;
  /** The new server that joins before the drain. */
  readonly successor?: Seat;
  /** The successor has joined in an earlier move. */
  readonly sharesSuccessor?: boolean;
  /** It was made only for a replacement, and so were the volumes that Terraform deletes with it. */
  readonly isUnused?: boolean;
}

export type Move = Addition | Departure;

/** A server whose pods go to a spare keeps its address, and the move that follows waits for the new server there. */
export function isRebuild({ successor }: Pick<Departure, 'successor'>): boolean {
  return successor?.isSpare === true;
}

export function seatOf(move: Move): Seat | undefined {
  return move.kind === 'add' ? move.seat : move.sharesSuccessor ? undefined : move.successor;
}

export function roleIn(move: Move): Role {
  return move.kind === 'add' ? move.seat.role : move.role;
}

/** The existing nodes that these moves delete. */
export function leavingIn(moves: readonly Move[]): ManagedNode[] {
  return moves.flatMap((move) => (move.kind === 'retire' ? (move.target ?? []) : []));
}

export function additionOf({ address, like, type, fellows, isRetyped }: Seat): Edit {
  return isRetyped && type ? { kind: 'retype', address, type, fellows } : { kind: 'add', address, like, type, fellows };
}

export function removalOf(move: Departure): Edit {
  const { address, successor } = move;
  return isRebuild(move) && successor?.type
    ? { kind: 'retype', address, type: successor.type, fellows: successor.fellows }
    : { kind: 'remove', address };
}

/** The fleet without the servers at these addresses, which are not counted on until they have joined. */
export function withoutSeats<Kind extends Fleet>(fleet: Kind, addresses: readonly string[]): Kind {
  const seated = (fleet.state ?? []).filter(({ address }) => addresses.includes(address));
  const isOther = (id: number): boolean => seated.every((server) => server.id !== id);
  const silent = [...fleet.guests.silent].filter(([name]) => seated.every((server) => server.name !== name));
  return {
    ...fleet,
    nodes: fleet.nodes.filter(({ server }) => isOther(server.id)),
    missingNodes: fleet.missingNodes.filter(({ id }) => isOther(id)),
    guests: { ...fleet.guests, silent: new Map(silent) },
  };
}

/** The node at this address. A server there that has no Node is made into one, so that it can be retired. */
export function nodeAt(fleet: Fleet, address: string, role: Role): ManagedNode | undefined {
  const inState = fleet.state?.find((each) => each.address === address);
  const server = fleet.otherServers.find(({ id }) => id === inState?.id);
  if (!server) return fleet.nodes.find((node) => node.address === address);
  const { name, server_type: type } = server;
  return {
    ...{ name, nodeName: name.toLowerCase(), role, server, inState, address, configured: type.name },
    ...{ node: undefined, poolKey: poolKeyAt(address), declared: undefined, planned: undefined },
    ...{ marker: undefined, lastResize: undefined },
  };
}

/** The fleet with these among its nodes. */
export function withNodes<Kind extends Fleet>(fleet: Kind, targets: readonly ManagedNode[]): Kind {
  const added = targets.filter(({ server }) => fleet.nodes.every((node) => node.server.id !== server.id));
  const missingNodes = fleet.missingNodes.filter(({ id }) => added.every(({ server }) => server.id !== id));
  return { ...fleet, nodes: [...fleet.nodes, ...added], missingNodes };
}
