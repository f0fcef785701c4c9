import type { BackupOptions } from '../../clients/guest/backup.js';
import type { GuestAccess, K3sControl } from '../../clients/guest/port.js';
import { HetznerRefusal } from '../../clients/hetzner/transport.js';
import { apiIsReady, type DrainOptions } from '../../clients/kubernetes/port.js';
import type { SavedPlan } from '../../clients/terraform/port.js';
import type { KubeNode } from '../../model/kube/objects.js';
import type { Marker } from '../../model/stored/marker.js';
import type { Backup } from '../../model/stored/snapshot.js';
import { Unreachable } from '../../model/util/errors.js';
import { mapInParallel } from '../../model/util/parallel.js';
import { type Lock, LockLost } from '../exclusion/lock.js';
import { ApplyWatch } from '../exclusion/state-lock.js';
import { GUESTS_AT_ONCE } from '../fleet/guests.js';
import { isDeadWorker } from '../fleet/others-out.js';
import { type Act, ACTS, CONDITIONS, mayGoWithoutApi, type Situation } from './guard-conditions.js';
import { Heartbeats } from './heartbeats.js';
import { copyToJournal, markerAnnotation, unlessChanged } from './journal.js';
import { NodeHandle, type ServerRef } from './node.js';
import { NotYet, type RunnerOptions } from './runner.js';
import type { Session } from './session.js';
import { watchForStop } from './stops.js';

type PlanAct = Extract<
  Act,
  | 'change the type'
  | 'restart k3s'
  | 'refresh the state'
  | 'create a server'
  | 'undo the creation'
  | 'delete the server'
>;

/** An act that was sent, whether or not an answer came. */
interface SentAct {
  readonly act: Act;
  readonly subject: ServerRef;
  /** By `Clock.now`. */
  readonly at: number;
  /** When the call ended. If the process was suspended in between, the act may have been sent only then. */
  endedAt?: number;
  /** The run had no lock yet. */
  readonly unlocked: boolean;
  /** The lock turned out to be lost right after it, so it may have come after another run's work. */
  unconfirmed?: boolean;
}

/**
 * The only code that may call what can hurt. Each method checks its act's conditions, sends it, and looks at the lock
 * again. It throws `NotYet` for an obstacle that may pass, and `LockLost` if the node is no longer this run's.
 */
export class Guard {
  /** Set by `exclusively`. */
  lock: Lock | undefined;
  /** Set by the roll: the servers that go out together. One that is marked does not hold the others up. */
  wave: ReadonlySet<number> = new Set();
  /** What this run has heard from the kubelets. */
  readonly heartbeats: Heartbeats;
  #hasBackedUp = false;
  private readonly log: SentAct[] = [];
  private readonly applies: ApplyWatch;
  private readonly podsAtDrain = new Map<number, ReadonlySet<string>>();

  constructor(private readonly session: Session) {
    this.applies = new ApplyWatch(session, session.settings.timeouts);
    this.heartbeats = new Heartbeats(session);
  }

  get sent(): readonly SentAct[] {
    return this.log;
  }

  get hasBackedUp(): boolean {
    return this.#hasBackedUp;
  }

  lastSent({ serverId }: Pick<ServerRef, 'serverId'>, ...acts: Act[]): SentAct | undefined {
    return this.log.findLast(({ act, subject }) => subject.serverId === serverId && acts.includes(act));
  }

  /** For the runner, so that no step of a node goes on, or acts in any way, once the lock is lost. */
  fence(subject: ServerRef): RunnerOptions['fence'] {
    return {
      beforeLook: () => this.lock?.signal.throwIfAborted(),
      beforeAct: async () => {
        await this.obstacles('write', subject);
      },
    };
  }

  /** What speaks against this act now. It changes nothing, but it renews the lock and the hold. */
  async obstacles(act: Act, subject: ServerRef): Promise<string[]> {
    const situation = this.situation(act, subject);
    const found: string[] = [];
    for (const name of ACTS[act].needs) {
      try {
        found.push(...(await CONDITIONS[name](situation)));
      } catch (error) {
        // Whatever else is odd may be the work of the run that has the lock now.
        if (name !== 'lock' && !(error instanceof Unreachable)) await CONDITIONS.lock(this.situation('write', subject));
        throw error;
      }
    }
    return found;
  }

  /** The pods that were on the node at the first call. All of them must go, whatever they tolerate. */
  async podsToDrain(node: NodeHandle): Promise<ReadonlySet<string>> {
    const known = this.podsAtDrain.get(node.serverId);
    if (known) return known;
    const uids = new Set((await this.session.kubernetes.podsOn(node.nodeName)).map(({ metadata }) => metadata.uid));
    this.podsAtDrain.set(node.serverId, uids);
    return uids;
  }

  /** Cordon and marker go into one patch. */
  async cordon(node: NodeHandle, marker: (seen: KubeNode) => Marker): Promise<void> {
    await this.carryOut('cordon', node, async () => {
      // This uses the Node that the guard has just read, so that the patch fails if another run has written it since.
      const seen = node.seen.node ?? (await node.requireNode());
      await this.patchCordon(seen, true, marker(seen));
    });
  }

  uncordon(node: NodeHandle, seen: KubeNode, marker: Marker): Promise<void> {
    return this.carryOut('uncordon', node, () => this.patchCordon(seen, false, { ...marker, cordonIsOurs: false }));
  }

  /** Takes back a cordon that was sent after the lock was lost. The patch fails if anybody has written the Node since `seen`. */
  withdrawCordon(seen: KubeNode, { cordonIsOurs }: Marker): Promise<void> {
    return this.session.kubernetes.patchCordon(
      seen,
      seen.spec.unschedulable && !cordonIsOurs,
      markerAnnotation(undefined),
    );
  }

  evict(node: NodeHandle, options: DrainOptions): Promise<void> {
    const signal = AbortSignal.any([options.signal, this.lock?.signal].filter((each) => each !== undefined));
    return this.carryOut('evict', node, () => this.session.kubernetes.evictPods(node.nodeName, { ...options, signal }));
  }

  shutDown(node: NodeHandle): Promise<void> {
    return this.carryOut('shut down', node, () => {
      node.guest?.host.disconnect();
      return this.session.hetzner.sendPowerAction(node.serverId, 'shutdown');
    });
  }

  cutPower(node: NodeHandle): Promise<void> {
    return this.carryOut('cut the power', node, () => this.session.hetzner.sendPowerAction(node.serverId, 'poweroff'));
  }

  powerOn(server: ServerRef, act: 'power on' | 'undo the shutdown' = 'power on'): Promise<void> {
    return this.carryOut(act, server, () => this.session.hetzner.sendPowerAction(server.serverId, 'poweron'));
  }

  /** `act` says what the plan does, which its inspection has shown. `others` are the further servers that it does that to. */
  async applyPlan(act: PlanAct, server: ServerRef, saved: SavedPlan, others: readonly ServerRef[] = []): Promise<void> {
    const terraform = await this.session.project.terraform();
    await this.carryOut(act, server, () => terraform.applySavedPlan(saved), others);
  }

  async adoptServer(server: ServerRef, address: string): Promise<void> {
    const terraform = await this.session.project.terraform();
    await this.carryOut('refresh the state', server, () => terraform.importServer(address, server.serverId));
  }

  removeMember(node: NodeHandle): Promise<void> {
    return this.carryOut('remove the member', node, async () => {
      const seen = node.seen.node ?? (await node.requireNode());
      await unlessChanged(seen, this.session.kubernetes.requestMemberRemoval(seen));
    });
  }

  stopK3s(node: NodeHandle, k3s: K3sControl): Promise<void> {
    return this.carryOut('stop k3s', node, () => k3s.stopService(this.session.settings.timeouts.shutdown));
  }

  removeNode(node: NodeHandle): Promise<void> {
    return this.carryOut('delete the Node', node, async () => {
      const seen = node.seen.node;
      if (seen) await unlessChanged(seen, this.session.kubernetes.deleteNode(seen));
    });
  }

  restartK3s(act: 'restart k3s' | 'refresh k3s' | 'revive k3s', server: ServerRef, k3s: K3sControl): Promise<void> {
    return this.carryOut(act, server, () => k3s.restartService(this.session.settings.timeouts.boot));
  }

  /** An etcd snapshot disturbs nothing. A copy of SQLite stops k3s, and so needs the lock. */
  async backUp(server: ServerRef, host: GuestAccess, options: BackupOptions): Promise<Backup> {
    const save = (): Promise<Backup> => host.saveBackup(options);
    const backup = await (options.setup?.datastore === 'etcd'
      ? save()
      : this.carryOut('copy the datastore', server, save));
    this.#hasBackedUp = true;
    return backup;
  }

  private async patchCordon(seen: KubeNode, cordoned: boolean, marker: Marker): Promise<void> {
    await unlessChanged(seen, this.session.kubernetes.patchCordon(seen, cordoned, markerAnnotation(marker)));
    await copyToJournal(this.session, seen, marker);
  }

  private async carryOut<T>(
    act: Act,
    subject: ServerRef,
    send: () => Promise<T>,
    others: readonly ServerRef[] = [],
  ): Promise<T> {
    await this.requireClear(act, [...others, subject]);
    const sent: SentAct = { act, subject, at: this.session.clock.now(), unlocked: !this.lock };
    this.log.push(...others.map((other) => ({ ...sent, subject: other })), sent);
    const wasStopped = watchForStop(this.session.clock);
    try {
      return await send();
    } catch (error) {
      if (error instanceof HetznerRefusal) this.log.splice(this.log.indexOf(sent), 1);
      throw error;
    } finally {
      sent.endedAt = this.session.clock.now();
      if (wasStopped()) {
        const message = `This run was stopped for a while as it sent "${act}" for ${subject.name}, so what it had checked before may no longer have been so.`;
        this.session.emit({ type: 'notice', message });
      }
      await this.lookAfterwards(sent);
    }
  }

  /**
   * While this process is suspended, the lock keeps other runs out, but not people. So the conditions are read again
   * after a suspension.
   */
  private async requireClear(act: Act, subjects: readonly ServerRef[]): Promise<void> {
    const wasStopped = watchForStop(this.session.clock);
    const obstacles = (await Promise.all(subjects.map((subject) => this.obstacles(act, subject)))).flat();
    if (obstacles.length > 0) throw new NotYet(obstacles.join('; '));
    if (wasStopped()) await this.requireClear(act, subjects);
  }

  private async lookAfterwards(sent: SentAct): Promise<void> {
    const { act, subject } = sent;
    if (act === 'undo the shutdown') return;
    try {
      await CONDITIONS.lockAfterwards(this.situation(act, subject));
    } catch (error) {
      if (!(error instanceof LockLost)) throw error;
      sent.unconfirmed = true;
      throw new LockLost(
        `${error.message}\nThis was noticed only after "${act}" had been sent for ${subject.name}, so it may have come after another run's work on that node.`,
      );
    }
  }

  private async silentNodes(act: Act, subject: ServerRef): Promise<string[]> {
    if (!(subject instanceof NodeHandle)) throw new TypeError(`"${act}" needs a node of the fleet.`);
    // An act on a server that is off takes nothing more out of service, and nor does another press of the power button.
    const isOff = subject.server.status === 'off' && (act !== 'delete the server' || isDeadWorker(subject.seen));
    if (isOff || (act === 'shut down' && this.lastSent(subject, act))) return [];
    const isOut = (serverId: number): boolean =>
      serverId === subject.serverId || (this.wave.has(serverId) && this.lastSent({ serverId }, 'cordon') !== undefined);
    const others = subject.fleet.nodes.filter(({ server }) => !isOut(server.id));
    const silent = await mapInParallel(others, GUESTS_AT_ONCE, async ({ nodeName }) =>
      (await this.heartbeats.isAlive(nodeName)) ? [] : [nodeName],
    );
    return silent.flat();
  }

  private situation(act: Act, subject: ServerRef): Situation {
    const { session, lock, applies, wave } = this;
    let cluster: ReturnType<Situation['cluster']> | undefined;
    const readCluster: Situation['cluster'] = async () => {
      if (!(subject instanceof NodeHandle)) throw new TypeError(`"${act}" needs a node of the fleet.`);
      try {
        return { fleet: await subject.readFleet(), own: subject.seen };
      } catch (error) {
        if (
          error instanceof Unreachable &&
          mayGoWithoutApi({ act, subject }) &&
          !(await apiIsReady(session.kubernetes))
        )
          return undefined;
        throw error;
      }
    };
    return {
      ...{ act, session, subject, lock, applies, wave },
      podsAtDrain: this.podsAtDrain.get(subject.serverId) ?? new Set(),
      silentNodes: () => this.silentNodes(act, subject),
      server: () => session.hetzner.server(subject.serverId),
      cluster: () => (cluster ??= readCluster()),
    };
  }
}
