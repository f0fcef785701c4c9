import { plannedServers } from '../../../inspector/servers.js';
import type { SavedPlan } from '../../../clients/terraform/port.js';
import type { HetznerServer } from '../../../model/hetzner/objects.js';
import { MINUTE } from '../../../model/util/duration.js';
import { Failure, Unreachable } from '../../../model/util/errors.js';
import type { ServerRef } from '../../engine/node.js';
import type { Run } from '../../engine/procedure.js';
import { type CheckResult, done, missing, NotYet, once, type Step } from '../../engine/runner.js';
import { LockLost } from '../../exclusion/lock.js';
import { type Configuration, unlessStale } from './configuration.js';
import { additionOf, type Seat } from './moves.js';
import type { Undo } from './roster.js';

const MOST_APPLIES = 3;

/** One new server, from the edit of the configuration to its place in the state. Hetzner says whether it exists. */
export class Creation {
  /** As last read. */
  server: HetznerServer | undefined;
  /** Whether the configuration is as it was before this run, after a failure. */
  isUndone = false;
  private undoEdit: Undo | undefined;
  private saved: SavedPlan | undefined;
  /** A server that has the planned name, and is not in the state. */
  private stray: HetznerServer | undefined;
  private applies = 0;
  private isComplete = false;

  /** `wasBegun` if a marker says that an earlier run, perhaps from another checkout, set out to create it. */
  constructor(
    private readonly run: Run,
    private readonly configuration: Configuration,
    readonly seat: Seat,
    private readonly wasBegun = false,
  ) {}

  get name(): string {
    return this.server?.name ?? this.seat.label;
  }

  steps(): Step[] {
    const edit = async (): Promise<void> => {
      this.undoEdit = await this.configuration.edit(additionOf(this.seat));
    };
    return [
      {
        ...once('add the new server to the configuration', 'answer', edit),
        when: () => this.configuration.needs(additionOf(this.seat)),
      },
      {
        name: 'create the new server',
        limit: 'resize',
        repeatAfterMs: 0,
        check: () => this.look(),
        act: () => this.act(),
      },
    ];
  }

  /**
   * The steps after a failure. A server that exists is kept, and is imported if the failed apply did not record it in
   * the state.
   */
  wayBack(): Step[] {
    const { seat, configuration, run } = this;
    const look = async (): Promise<void> => {
      if (!(await this.readServer()) && this.applies > 0) await this.look();
      if (this.stray) await this.act().then(() => this.readServer());
    };
    const undo = async (): Promise<void> => {
      await this.undoEdit?.();
      this.undoEdit = undefined;
      // The server was never created, so the volumes that were made for it hold no data.
      if (this.applies > 0 && !configuration.has(seat.address))
        await configuration.sweep(run, this.ref(), seat.address, ['lose-local-data']);
      this.isUndone = true;
    };
    return [
      once('look for the new server', 'plan', look),
      { ...once('undo the edit', 'plan', undo), when: () => !this.server && this.undoEdit !== undefined },
    ];
  }

  /** For `abort`: takes the seat out of the configuration, if no server is in it. */
  abandon(since: string): Step[] {
    const { seat, configuration, run } = this;
    const look = async (): Promise<void> => {
      if (await this.readServer()) return;
      // The run may have been in another checkout, and only a plan with its edit says what it named the server.
      if (await this.hasUnknownServer(since)) await configuration.edit(additionOf(seat));
      if (configuration.has(seat.address)) await this.look();
      if (this.stray) await this.act().then(() => this.readServer());
    };
    const undo = async (): Promise<void> => {
      await configuration.edit({ kind: 'remove', address: seat.address });
      await configuration.sweep(run, this.ref(), seat.address, ['lose-local-data']);
    };
    return [
      once('look for the new server', 'plan', look),
      { ...once('take the new server out of the configuration', 'plan', undo), when: () => !this.server },
    ];
  }

  async readServer(): Promise<HetznerServer | undefined> {
    const { project, hetzner } = this.run.session;
    const [state, servers] = await Promise.all([(await project.terraform()).stateServers(), hetzner.servers()]);
    const id = state.find(({ address }) => address === this.seat.address)?.id;
    return (this.server = servers.find((server) => server.id === id));
  }

  /** Whether the project has a server of the seat's type that is newer than `since`, and is not in the state. */
  private async hasUnknownServer(since: string): Promise<boolean> {
    const { project, hetzner } = this.run.session;
    const [state, servers] = await Promise.all([(await project.terraform()).stateServers(), hetzner.servers()]);
    const isNew = ({ created }: HetznerServer): boolean => Date.parse(created ?? '') > Date.parse(since) - MINUTE;
    return servers.some(
      (server) =>
        server.server_type.name === this.seat.type && isNew(server) && state.every(({ id }) => id !== server.id),
    );
  }

  private async look(): Promise<CheckResult> {
    const { address, type } = this.seat;
    const server = await this.readServer();
    if (!server || !this.isComplete) this.saved = await this.configuration.planFor({ kind: 'add', address, type });
    if (server && !this.saved) return done(`${server.name}, a ${server.server_type.name} with id ${server.id}`);
    if (!this.saved) throw new Failure(`The plan creates no server at ${address}.`);
    this.stray = server ? undefined : await this.findStray(this.saved);
    return missing(this.stray ? `${this.stray.name} is not in the state` : `${this.name} is yet to be created`);
  }

  private async act(): Promise<void> {
    const { run, saved, stray, seat } = this;
    [this.saved, this.stray] = [undefined, undefined];
    if (stray) return run.guard.adoptServer({ ...this.ref(), serverId: stray.id }, seat.address);
    if (!saved) return;
    const sentBefore = run.guard.sent.length;
    try {
      await unlessStale(run.guard.applyPlan('create a server', this.ref(), saved));
      this.isComplete = true;
    } catch (error) {
      const mayPass = error instanceof NotYet || (error instanceof Unreachable && this.applies + 1 < MOST_APPLIES);
      if (mayPass || !(error instanceof Failure) || error instanceof LockLost) throw error;
      throw new Failure(`The new server ${this.name} could not be created. ${error.message}`);
    } finally {
      if (run.guard.sent.length > sentBefore) this.applies++;
    }
  }

  /** Hetzner's names are unique, so an apply whose answer was lost is found by the name. */
  private async findStray({ plan }: SavedPlan): Promise<HetznerServer | undefined> {
    const { hetzner, project } = this.run.session;
    const planned = plannedServers(plan).find(({ address }) => address === this.seat.address);
    const namesake = (await hetzner.servers()).find(({ name }) => name === planned?.name);
    if (!namesake || !planned) return undefined;
    const state = await (await project.terraform()).stateServers();
    const isAsPlanned =
      namesake.server_type.name === planned.typeAfter?.toLowerCase() &&
      Object.entries(planned.labels).every(([key, value]) => namesake.labels[key] === value);
    const mayBeOurs = this.wasBegun || this.applies > 0 || !this.undoEdit || this.seat.isRetyped === true;
    if (mayBeOurs && isAsPlanned && state.every(({ id }) => id !== namesake.id)) return namesake;
    throw new Failure(
      `The new server would be named ${namesake.name}, and the project has another server of that name (id ${namesake.id}). Rename or delete that one.`,
    );
  }

  private ref(): ServerRef {
    return { name: this.name, serverId: this.server?.id ?? 0, isControlPlane: false };
  }
}
