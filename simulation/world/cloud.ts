import { EventEmitter } from 'node:events';
import type { Action } from '../../lab/cloud/actions.js';
import { IMAGES, LOCATIONS, named } from '../../lab/cloud/catalog.js';
import { changeType, powerOff, powerOn, requireType, shutDown, statusOf } from '../../lab/cloud/power.js';
import { Project, type Server } from '../../lab/cloud/project.js';
import type { Agent } from '../record.js';
import type { Host } from './host.js';
import type { Stage } from './stage.js';

const POWER = { shutdown: shutDown, poweroff: powerOff, poweron: powerOn };

/** The lab's quick actions take 100 ms, which this makes 3 seconds. */
const PACE = 30;

/** The lab's model of Hetzner, under the simulation's clock. A refusal is the lab's `ApiError`. */
export class Hetzner {
  readonly project: Project;

  constructor(
    private readonly stage: Stage,
    hosts: readonly Host[],
  ) {
    const { loop, faults } = stage;
    const after = (milliseconds: number, run: () => void): (() => void) =>
      loop.after(milliseconds, () => {
        run();
        stage.changed();
      });
    this.project = new Project(new EventEmitter(), faults, PACE, { stamp: () => loop.stamp(), after });
    const [location, image] = [named(LOCATIONS, 'nbg1'), IMAGES[0]];
    if (!location || !image) throw new Error("The lab's catalog has no nbg1, or no image.");
    for (const { id, name, machine, type } of hosts) {
      this.project.servers.add({
        ...{ id, name, machine, location, image, created: '', labels: {}, type: requireType(type) },
        ...{ privateNets: [], protection: { delete: false, rebuild: false }, backups: false, rescue: false },
      });
    }
  }

  server({ id }: Host): Server {
    return this.project.servers.require(id);
  }

  status(host: Host): string {
    return statusOf(this.server(host));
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
}
