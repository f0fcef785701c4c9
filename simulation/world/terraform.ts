import { ApiError } from '../../lab/cloud/errors.js';
import type { Actor, Agent } from '../record.js';
import type { Hetzner } from './cloud.js';
import { POOL_TYPE, type Roster } from './cluster-file.js';
import type { Host, Order } from './host.js';
import { type Setup, type Slot, slotNamed } from './setup.js';
import type { Stage } from './stage.js';

export interface PlannedServer {
  readonly slot: Slot;
  /** The server that the state has at this address. It may have been deleted since. */
  readonly host: Host | undefined;
  /** Each of these types is undefined where that source has no such server. */
  readonly inState: string | undefined;
  readonly live: string | undefined;
  readonly wanted: string | undefined;
  /** It is deleted, and another is created under its name. */
  readonly isReplaced?: boolean;
}

export interface Proposal {
  /** The serial of the state that the plan was made from. */
  readonly serial: number;
  readonly servers: readonly PlannedServer[];
  readonly bootstrap: string;
}

type Applied = 'applied' | 'locked' | 'stale' | { readonly error: string };

const DIED = 'the provider was killed (signal: killed)';

/** The state that all checkouts share, its lock, and an apply that has the real provider's unsafe behaviour. */
export class Terraform {
  readonly state = new Map<Host, string>();
  applying: { readonly by: Actor; readonly servers: Proposal['servers']; readonly pending: Set<Host> } | undefined;
  /** Whether a resource other than a server has drifted, so that every untargeted plan would change it back. */
  strayChange = false;
  /** How much longer than usual the next apply takes to reach its server. */
  nextDelayMs = 0;
  /** The next apply that creates or deletes a server dies once Hetzner has the request, before it writes the state. */
  nextDies = false;
  private serial = 1;
  /** The servers whose `status` in the state is "off". */
  private readonly recordedOff = new Set<Host>();

  constructor(
    private readonly stage: Stage,
    private readonly hetzner: Hetzner,
    hosts: readonly Host[],
    private readonly setup: Setup,
  ) {
    for (const host of hosts) this.state.set(host, host.type);
  }

  plan(
    { types, bootstrap }: Roster,
    isTargeted: (slot: Slot) => boolean = () => true,
    isToReplace: (slot: Slot) => boolean = () => false,
  ): Proposal {
    const known = [...this.state].map(([host, inState]): PlannedServer => {
      const [live, wanted] = [host.isDeleted ? undefined : host.type, types[host.name]];
      const isRebuilt = live !== undefined && wanted !== undefined && isToReplace(host.slot);
      return { slot: host.slot, host, inState, live, wanted, isReplaced: isRebuilt };
    });
    const fresh = Object.entries(types)
      .filter(([name]) => known.every(({ slot }) => slot.name !== name))
      .map(([name, wanted]) => ({
        slot: slotNamed(name),
        host: undefined,
        inState: undefined,
        live: undefined,
        wanted,
      }));
    return { serial: this.serial, servers: [...known, ...fresh].filter(({ slot }) => isTargeted(slot)), bootstrap };
  }

  /** Restores this server's original entry in the state, unless another server has its address by now. */
  pushOld(host: Host): void {
    const isTaken = [...this.state.keys()].some((other) => other !== host && other.name === host.name);
    if (!host.order && !isTaken) this.state.set(host, POOL_TYPE);
  }

  import(agent: Agent, host: Host): void {
    this.stage.act(agent, 'import', host.name);
    this.state.set(host, host.type);
    this.serial++;
    this.stage.changed();
  }

  /** The apply runs to its end, even if the process that started it dies. */
  async apply(agent: Agent, { serial, servers, bootstrap }: Proposal): Promise<Applied> {
    const { stage } = this;
    if (this.applying) return 'locked';
    if (serial !== this.serial) return 'stale';
    const changes = servers.filter(isChange);
    for (const change of changes) stage.act(agent, actOf(change), change.slot.name, change.wanted);
    if (changes.length === 0) stage.act(agent, 'refresh');
    const pending = new Set(changes.flatMap(({ host, live }) => (host && live ? host : [])));
    this.applying = { by: agent.by, servers, pending };
    stage.changed();

    const delayMs = stage.random.seconds(2, 6) + (changes.length > 0 ? this.nextDelayMs : 0);
    if (changes.length > 0) this.nextDelayMs = 0;
    await stage.loop.sleep(delayMs);
    for (const { host, live } of servers) if (host) this.record(host, live);
    const errors = await Promise.all(changes.map((change) => this.carryOut(agent, change, bootstrap, pending)));
    await stage.loop.sleep(1000);
    const switched = servers.flatMap(({ host }) =>
      host && (host.phase === 'off') !== this.recordedOff.has(host) ? host : [],
    );
    for (const host of switched) if (!this.recordedOff.delete(host)) this.recordedOff.add(host);
    if (changes.length + switched.length > 0 || servers.some(({ inState, live }) => inState !== live)) this.serial++;
    this.applying = undefined;
    stage.event(undefined, 'the apply has ended');
    const error = errors.find((each) => each !== undefined);
    return error === undefined ? 'applied' : { error };
  }

  /** Resolves to the error, if there is one. */
  private async carryOut(
    agent: Agent,
    { slot, host, live, wanted, isReplaced }: PlannedServer,
    bootstrap: string,
    pending: Set<Host>,
  ): Promise<string | undefined> {
    const { stage } = this;
    try {
      if (stage.faults.isOn('read-only-token')) throw new ApiError('token_readonly', 'the token is read-only');
      this.requireAnswer();
      if (host && live && wanted && !isReplaced) return await this.update(agent, host, wanted, pending);
      const error = host && live && (await this.delete(agent, host));
      if (error) return error;
      const joinsThrough = this.setup.layout === 'cluster.yaml' ? bootstrap : undefined;
      return wanted && (await this.create(agent, slot, { type: wanted, joinsThrough }));
    } catch (error) {
      if (error instanceof ApiError) return `${error.message} (${error.code})`;
      throw error;
    } finally {
      if (host) pending.delete(host);
      stage.changed();
    }
  }

  /**
   * Like the provider, it cuts the power of a running server, and sends no `poweron` afterwards, even if the change
   * fails.
   */
  private async update(agent: Agent, host: Host, wanted: string, pending: Set<Host>): Promise<string | undefined> {
    const { hetzner } = this;
    if (hetzner.status(host) === 'running') await hetzner.project.actions.finished(hetzner.power(agent, host, 'cut'));
    const changing = hetzner.changeType(agent, host, wanted, !this.setup.keepDisk);
    pending.delete(host);
    if (!(await changing)) return 'the server could not be moved to a new host (action_failed)';
    this.record(host, wanted);
    return undefined;
  }

  /** A lost reply leaves a server of which the state knows nothing. */
  private async create(agent: Agent, slot: Slot, order: Order): Promise<string | undefined> {
    const { host, action } = this.hetzner.create(agent, slot, order);
    if (this.dies()) return DIED;
    this.requireAnswer();
    await this.hetzner.project.actions.finished(action);
    this.record(host, order.type);
    return undefined;
  }

  private async delete(agent: Agent, host: Host): Promise<string | undefined> {
    if (!host.isDeleted) {
      const action = this.hetzner.delete(agent, host);
      if (this.dies()) return DIED;
      this.requireAnswer();
      await this.hetzner.project.actions.finished(action);
    }
    this.record(host, undefined);
    return undefined;
  }

  private record(host: Host, type: string | undefined): void {
    if (type === undefined) this.state.delete(host);
    else this.state.set(host, type);
  }

  private dies(): boolean {
    const { nextDies } = this;
    this.nextDies = false;
    return nextDies;
  }

  private requireAnswer(): void {
    const { faults, random } = this.stage;
    if (faults.isOn('api-flaky') && random.chance(0.3)) throw new ApiError('unavailable', 'try again');
  }
}

export function isChange({ live, wanted, isReplaced }: PlannedServer): boolean {
  return live !== wanted || isReplaced === true;
}

export function actOf({ live, wanted, isReplaced }: PlannedServer): 'apply' | 'apply-creation' | 'apply-deletion' {
  if (live === undefined) return 'apply-creation';
  return wanted === undefined || isReplaced ? 'apply-deletion' : 'apply';
}
