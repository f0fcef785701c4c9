import { EventEmitter } from 'node:events';
import type { Action } from '../../lab/cloud/actions.js';
import { IMAGES, LOCATIONS, named } from '../../lab/cloud/catalog.js';
import { ApiError } from '../../lab/cloud/errors.js';
import {
  change,
  changeType,
  powerOff,
  powerOn,
  requireOnSale,
  requireType,
  shutDown,
  statusOf,
} from '../../lab/cloud/power.js';
import { Project, type Server } from '../../lab/cloud/project.js';
import type { Agent } from '../record.js';
import { Host, type Order } from './host.js';
import { LONG_AGO } from './objects.js';
import type { Slot } from './setup.js';
import type { Stage } from './stage.js';

const POWER = { shutdown: shutDown, poweroff: powerOff, poweron: powerOn };

/** The lab's quick actions take 100 ms, which this makes 3 seconds. */
const PACE = 30;

/** The lab's model of Hetzner, under the simulation's clock. A refusal is the lab's `ApiError`. */
export class Hetzner {
  readonly project: Project;
  readonly deleted: Host[] = [];
  /** The next server to be created will not get through to the cluster. */
  nextCannotJoin = false;
  private lastId: number;

  constructor(
    private readonly stage: Stage,
    /** Shared with the world's other parts, and changed here alone. */
    private readonly hosts: Host[],
  ) {
    const { loop, faults } = stage;
    const after = (milliseconds: number, run: () => void): (() => void) =>
      loop.after(milliseconds, () => {
        run();
        stage.changed();
      });
    this.project = new Project(new EventEmitter(), faults, PACE, { stamp: () => loop.stamp(), after });
    for (const host of hosts) this.add(host, LONG_AGO);
    this.lastId = Math.max(...hosts.map(({ id }) => id));
  }

  /** The server exists at once. Its action ends when it has been powered on. */
  create(agent: Agent, slot: Slot, order: Order): { host: Host; action: Action } {
    const { project, stage } = this;
    project.servers.requireFreeName(slot.name);
    if (project.servers.size >= (project.serverQuota ?? Infinity))
      throw new ApiError('resource_limit_exceeded', 'server limit reached');
    requireOnSale(project, requireType(order.type), 'nbg1');
    stage.act(agent, 'create-server', slot.name, order.type);
    const host = new Host(stage, slot, ++this.lastId, order);
    [host.cannotJoin, this.nextCannotJoin] = [this.nextCannotJoin, false];
    const milliseconds = stage.random.seconds(4, 12) / PACE;
    const creation = { command: 'create_server', transition: 'initializing', milliseconds } as const;
    const action = change(project, this.add(host, stage.loop.stamp()), creation, () => {
      host.machine.powerOn();
      return undefined;
    });
    this.hosts.push(host);
    stage.changed();
    return { host, action };
  }

  /** Deletes the server without shutting it down first. */
  delete(agent: Agent, host: Host): Action {
    const { project, stage, hosts } = this;
    project.actions.requireUnlocked(host.id);
    stage.act(agent, 'delete-server', host.name);
    host.switchedBy = agent.by;
    host.machine.powerOff('hard');
    stage.changed();
    return change(project, this.server(host), { command: 'delete_server', transition: 'deleting' }, () => {
      project.servers.delete(host.id);
      hosts.splice(hosts.indexOf(host), 1);
      host.isDeleted = true;
      this.deleted.push(host);
      stage.event(host.name, 'is deleted');
      return undefined;
    });
  }

  server({ id }: Host): Server {
    return this.project.servers.require(id);
  }

  status(host: Host): string {
    return host.isDeleted ? 'deleted' : statusOf(this.server(host));
  }

  isLocked(host: Host): boolean {
    return this.server(host).transition !== undefined || this.project.actions.isLocked(host.id);
  }

  /** `cut` is a `poweroff` that the provider sends. */
  power(agent: Agent, host: Host, act: keyof typeof POWER | 'cut'): Action {
    this.project.actions.requireUnlocked(host.id);
    this.stage.act(agent, act, host.name);
    host.switchedBy = agent.by;
    const action = POWER[act === 'cut' ? 'poweroff' : act](this.project, this.server(host));
    this.stage.changed();
    return action;
  }

  /** Resolves to whether the type has changed. */
  async changeType(agent: Agent, host: Host, type: string, upgradeDisk: boolean): Promise<boolean> {
    const { project, stage } = this;
    project.actions.requireUnlocked(host.id);
    project.durations = { shutdownMs: 0, changeTypeMs: stage.random.seconds(8, 25) / PACE };
    const action = changeType(project, this.server(host), type, upgradeDisk);
    stage.act(agent, 'change-type', host.name, type);
    stage.changed();
    await project.actions.finished(action);
    return action.error === null;
  }

  private add({ id, name, machine, type }: Host, created: string): Server {
    const [location, image] = [named(LOCATIONS, 'nbg1'), IMAGES[0]];
    if (!location || !image) throw new Error("The lab's catalog has no nbg1, or no image.");
    return this.project.servers.add({
      ...{ id, name, machine, location, image, created, labels: {}, type: requireType(type) },
      ...{ privateNets: [], protection: { delete: false, rebuild: false }, backups: false, rescue: false },
    });
  }
}
