import { ApiError } from '../../lab/cloud/errors.js';
import type { Actor, Agent } from '../record.js';
import type { Hetzner } from './cloud.js';
import type { Host } from './host.js';
import type { Stage } from './stage.js';

export interface PlannedServer {
  readonly host: Host;
  readonly inState: string;
  readonly live: string;
  readonly wanted: string;
}

export interface Proposal {
  /** That of the state which it was made from. */
  readonly serial: number;
  readonly servers: readonly PlannedServer[];
}

export type Applied = 'applied' | 'locked' | 'stale' | { readonly error: string };

/** The state that all checkouts share, its lock, and an apply with all that is rough about the real provider. */
export class Terraform {
  readonly state = new Map<Host, string>();
  applying: { readonly by: Actor; readonly servers: Proposal['servers']; readonly pending: Set<Host> } | undefined;
  /** Whether something that is no server has drifted, so that every whole plan would put it back. */
  strayChange = false;
  /** How much longer than usual the next apply takes to reach its server. */
  nextDelayMs = 0;
  private serial = 1;

  constructor(
    private readonly stage: Stage,
    private readonly hetzner: Hetzner,
    hosts: readonly Host[],
    private readonly keepDisk: boolean,
  ) {
    for (const host of hosts) this.state.set(host, host.type);
  }

  plan(hosts: readonly Host[], wanted: (host: Host) => string): Proposal {
    const servers = hosts.map((host) => ({
      host,
      inState: this.state.get(host) ?? host.type,
      live: host.type,
      wanted: wanted(host),
    }));
    return { serial: this.serial, servers };
  }

  /** It goes on to its end, whatever becomes of whoever started it. */
  async apply(agent: Agent, { serial, servers }: Proposal): Promise<Applied> {
    const { stage } = this;
    if (this.applying) return 'locked';
    if (serial !== this.serial) return 'stale';
    const changes = servers.filter(({ live, wanted }) => live !== wanted);
    for (const { host, wanted } of changes) stage.act(agent, 'apply', host.name, wanted);
    if (changes.length === 0) stage.act(agent, 'refresh');
    const pending = new Set(changes.map(({ host }) => host));
    this.applying = { by: agent.by, servers, pending };
    stage.changed();

    const delayMs = stage.random.seconds(2, 6) + (changes.length > 0 ? this.nextDelayMs : 0);
    if (changes.length > 0) this.nextDelayMs = 0;
    await stage.loop.sleep(delayMs);
    for (const { host, live } of servers) this.state.set(host, live);
    const errors = await Promise.all(changes.map((change) => this.update(agent, change, pending)));
    await stage.loop.sleep(1000);
    if (changes.length > 0 || servers.some(({ inState, live }) => inState !== live)) this.serial++;
    this.applying = undefined;
    stage.event(undefined, 'the apply has ended');
    const error = errors.find((each) => each !== undefined);
    return error === undefined ? 'applied' : { error };
  }

  /** A hard cut for a server that runs, and no `poweron` afterwards, whether the change succeeds or not. */
  private async update(agent: Agent, { host, wanted }: PlannedServer, pending: Set<Host>): Promise<string | undefined> {
    const { hetzner, stage } = this;
    try {
      if (stage.faults.isOn('read-only-token')) throw new ApiError('token_readonly', 'the token is read-only');
      if (stage.faults.isOn('api-flaky') && stage.random.chance(0.3)) throw new ApiError('unavailable', 'try again');
      if (hetzner.status(host) === 'running') await hetzner.project.actions.finished(hetzner.power(agent, host, 'cut'));
      const changing = hetzner.changeType(agent, host, wanted, !this.keepDisk);
      pending.delete(host);
      if (!(await changing)) return 'the server could not be moved to a new host (action_failed)';
      this.state.set(host, wanted);
      return undefined;
    } catch (error) {
      if (error instanceof ApiError) return `${error.message} (${error.code})`;
      throw error;
    } finally {
      pending.delete(host);
      stage.changed();
    }
  }
}
