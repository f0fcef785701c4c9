import { plannedServers, poolKeyAt } from '../../../inspector/servers.js';
import type { Concern } from '../../../model/consent/concern.js';
import { Inexpressible } from '../../../model/hcl/pools.js';
import type { Role } from '../../../model/kube/objects.js';
import type { Request } from '../../engine/procedure.js';
import type { Session } from '../../engine/session.js';
import { CONTROL_PLANE_WORDS } from '../../fleet/control-planes.js';
import type { ManagedNode, PlannedFleet } from '../../fleet/fleet.js';
import type { Configuration } from './configuration.js';
import { siblingOf } from './foresight.js';
import { additionOf, type Departure, type Move, removalOf, type Seat } from './moves.js';
import type { Edit, Roster } from './roster.js';

export type Chooser = (list: MoveList, request: Request, session: Session) => void;

/** Collects a run's moves, and makes each one's edit in a draft, so that the next is chosen as it will be at its turn. */
export class MoveList {
  readonly moves: Move[] = [];
  readonly concerns: Concern[] = [];
  /** Whether any move edits the configuration, even if a later one takes that back. */
  edits = false;
  /** The address of the bootstrap node before the run. */
  readonly bootstrap: string | undefined;
  private readonly added = new Set<string>();

  constructor(
    readonly fleet: PlannedFleet,
    readonly configuration: Configuration,
    public roster: Roster,
  ) {
    this.bootstrap = roster.bootstrap;
  }

  /** The addresses that have a server, also those that the configuration no longer has. */
  get occupied(): string[] {
    return plannedServers(this.fleet.plan).flatMap(({ id, address }) => (id === undefined ? [] : address));
  }

  add(address: string, wish: Partial<Pick<Seat, 'type' | 'isRetyped' | 'fellows'>> = {}): void {
    this.moves.push({ kind: 'add', seat: this.seat(address, wish) });
  }

  retire(target: ManagedNode, successor?: Seat, sharesSuccessor?: boolean): void {
    const { address, name: label, role } = target;
    this.depart({ kind: 'retire', address, label, role, target, successor, sharesSuccessor });
  }

  depart(move: Departure): void {
    if (move.address === this.roster.bootstrap) {
      const heir = move.successor?.address ?? this.anotherControlPlane(move.address);
      if (heir !== undefined) this.edit({ kind: 'bootstrap', address: heir });
    }
    // Without an heir it is the last control plane, which the checks refuse.
    if (move.address !== this.roster.bootstrap) this.edit(removalOf(move));
    this.moves.push(move);
  }

  /** Puts a server at this address into the draft, unless it is there. */
  seat(address: string, wish: Partial<Omit<Seat, 'like'>> & { like?: ManagedNode }): Seat {
    const { like } = wish;
    const planned = plannedServers(this.fleet.plan).find((server) => server.address === address);
    const sibling = like ?? siblingOf(this.fleet, address);
    const seat = { ...wish, address, like: like?.address, type: wish.type };
    this.edit(additionOf({ ...seat, label: address, role: 'worker', location: undefined }));
    const entry = this.roster.entryAt(address);
    return {
      ...seat,
      label: planned?.name ?? entry.name ?? poolKeyAt(address) ?? address,
      type: wish.type ?? planned?.typeAfter?.toLowerCase() ?? entry.type,
      role: this.roleAt(address),
      location: planned?.location ?? entry.location ?? sibling?.server.location.name,
    };
  }

  roleAt(address: string): Role {
    const known = this.roster.entryAt(address).role ?? siblingOf(this.fleet, address)?.role;
    return known ?? (CONTROL_PLANE_WORDS.test(address.replaceAll('_', '-')) ? 'control-plane' : 'worker');
  }

  private anotherControlPlane(leaving: string): string | undefined {
    const gone = [leaving, ...this.moves.flatMap((move) => (move.kind === 'retire' ? move.address : []))];
    return this.fleet.nodes.find(({ role, address }) => role === 'control-plane' && !gone.includes(address))?.address;
  }

  private edit(edit: Edit): void {
    if (edit.address.includes('module.control_planes[')) {
      throw new Inexpressible(
        "kube-hetzner forbids an even number of control planes, and rewrites every node's configuration when the first one goes, so they cannot come or go one at a time. " +
          'To change their type within one architecture, run "k3s-rescale apply --role control-plane --to TYPE --write". Its agents can be replaced, retired and scaled.',
      );
    }
    const isDrafted = this.added.has(edit.address);
    if (isDrafted ? edit.kind === 'add' : !this.configuration.needs(edit)) return;
    if (edit.kind === 'add') this.added.add(edit.address);
    this.roster = this.roster.with(edit);
    this.edits ||= this.roster.isEdited;
  }
}
