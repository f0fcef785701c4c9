import type { Etcd } from './etcd.js';
import type { Host } from './host.js';
import type { Nodes } from './nodes.js';
import { isReady, LONG_AGO } from './objects.js';
import type { Setup } from './setup.js';
import type { Stage } from './stage.js';

export interface App {
  readonly name: string;
  readonly kind: 'Deployment' | 'StatefulSet' | 'DaemonSet' | 'Job';
  readonly replicas: number;
  /** 0 without a budget. */
  readonly minAvailable: number;
  readonly toleratesCordon: boolean;
  /** None of its pods passes its readiness probe. */
  degraded: boolean;
  /** What a run has set in place of `replicas`, with the labels that it gave the Deployment. */
  scale?: { readonly replicas: number; readonly labels: Readonly<Record<string, string>> };
}

export interface Instance {
  readonly app: App;
  readonly name: string;
  readonly uid: string;
  readonly created: string;
  host: Host | undefined;
  /** The boot in which its containers were started. */
  boot: number;
  /** As the API has it. */
  state: 'pending' | 'running' | 'terminating';
  returned: boolean;
  oomKills: number;
  /** Whether a timer is running for it. */
  busy: boolean;
}

/** How long pods stay on a node that is not Ready. */
const TOLERATION_MS = 300_000;

/** The pods, with their controllers, the scheduler, the eviction API and the volume attacher. */
export class Workloads {
  readonly apps: readonly App[];
  readonly hasBalancedService: boolean;
  pods: Instance[] = [];
  /** Where each volume is attached, by the name of its pod. */
  readonly attached = new Map<string, Host>();
  private readonly detaching = new Set<string>();
  private readonly lostSince = new Map<Host, number>();

  constructor(
    private readonly stage: Stage,
    private readonly etcd: Etcd,
    private readonly nodes: Nodes,
    private readonly hosts: readonly Host[],
    { database, tolerant, balancedService, job }: Setup,
  ) {
    this.hasBalancedService = balancedService;
    const app = (name: string, more: Partial<App>): App => ({
      ...{ name, kind: 'Deployment', replicas: 2, minAvailable: 1, toleratesCordon: false, degraded: false },
      ...more,
    });
    this.apps = [
      app('web', {}),
      app('mail', { replicas: 1, minAvailable: 0 }),
      app('agent', { kind: 'DaemonSet', replicas: hosts.length, minAvailable: 0, toleratesCordon: true }),
      ...(database ? [app('db', { kind: 'StatefulSet' })] : []),
      ...(tolerant ? [app('edge', { toleratesCordon: true })] : []),
      ...(job ? [app('ci', { kind: 'Job', replicas: 0, minAvailable: 0 })] : []),
    ];
    for (const each of this.apps) this.replenish(each, LONG_AGO);
    for (const pod of this.pods) {
      pod.host ??= this.placeFor(pod);
      Object.assign(pod, { state: 'running', boot: 1 });
      if (pod.host && pod.app.kind === 'StatefulSet') this.attached.set(pod.name, pod.host);
    }
  }

  /** What the API says, which is stale while its node is. */
  looksReady({ state, app, host }: Instance): boolean {
    return state === 'running' && !app.degraded && host !== undefined && isReady(this.nodes.of(host));
  }

  /** Containers outlive k3s, but not the boot. */
  serves({ state, app, host, boot }: Instance): boolean {
    return state === 'running' && !app.degraded && host?.phase === 'up' && host.boots === boot;
  }

  disruptionsAllowed(app: App): number {
    const isBlocked = ({ name }: Host): boolean =>
      this.nodes.get(name)?.spec.unschedulable === true && this.stage.faults.isOn('blocked-drain', name);
    if (app.name === 'web' && this.hosts.some(isBlocked)) return 0;
    return Math.max(0, this.pods.filter((pod) => pod.app === app && this.looksReady(pod)).length - app.minAvailable);
  }

  /** Returns false if its budget holds it. */
  evict(pod: Instance): boolean {
    const { app, state } = pod;
    if (state === 'terminating') return true;
    const ready = this.pods.filter((other) => other.app === app && this.looksReady(other)).length;
    const mayGo = this.looksReady(pod) ? this.disruptionsAllowed(app) > 0 : ready >= app.minAvailable;
    if (app.minAvailable > 0 && state !== 'pending' && !mayGo) return false;
    pod.state = 'terminating';
    this.stage.changed();
    return true;
  }

  /** Moves the pod that has no budget onto this node. */
  place(host: Host): void {
    const pod = this.pods.find(({ app }) => app.name === 'mail');
    if (!pod || !this.nodes.get(host.name)) return;
    this.pods = this.pods.filter((other) => other !== pod);
    const uid = this.stage.unique();
    const fresh = { uid, name: `mail-${uid}`, created: this.stage.loop.stamp(), returned: false, busy: false };
    this.pods.push({ ...pod, ...fresh, host, state: 'pending' });
  }

  reconcile(): void {
    if (!this.etcd.hasQuorum) return;
    for (const host of this.hosts) this.watch(host);
    for (const { host } of this.pods) if (host?.isDeleted) this.watch(host);
    for (const app of this.apps) this.replenish(app, undefined);
    for (const pod of this.pods) if (!pod.busy) this.advance(pod);
    for (const [name, host] of this.attached) {
      const isUsed = this.pods.some((pod) => pod.name === name && pod.host === host);
      if (isUsed || this.detaching.has(name)) continue;
      if (!host.isDeleted && this.stage.faults.isOn('volume-stuck', host.name)) continue;
      this.detaching.add(name);
      this.later(3, 10, () => this.detaching.delete(name) && this.attached.delete(name));
    }
  }

  /** The pods of a Node that is gone are collected, and those of one that stays silent are evicted. */
  private watch(host: Host): void {
    const node = this.nodes.of(host);
    const { now } = this.stage.loop;
    if (isReady(node)) return void this.lostSince.delete(host);
    if (!node && this.pods.some((pod) => pod.host === host)) {
      this.pods = this.pods.filter((pod) => pod.host !== host);
      this.stage.changed();
    }
    const since = this.lostSince.get(host);
    if (since === undefined) {
      this.lostSince.set(host, now);
      this.stage.loop.after(TOLERATION_MS, () => this.stage.changed());
    } else if (now - since >= TOLERATION_MS) {
      for (const pod of this.pods) if (pod.host === host && !pod.app.toleratesCordon) pod.state = 'terminating';
    }
  }

  private replenish(app: App, created: string | undefined): void {
    const own = this.pods.filter((pod) => pod.app === app);
    const add = (name: string | undefined, host?: Host): void => {
      const uid = this.stage.unique();
      this.pods.push({
        ...{ app, uid, host, name: name ?? `${app.name}-${uid}`, created: created ?? this.stage.loop.stamp() },
        ...{ boot: 0, state: 'pending', returned: false, oomKills: 0, busy: false },
      });
    };
    if (app.kind === 'DaemonSet') {
      for (const host of this.hosts) {
        if (!own.some((pod) => pod.host === host) && this.nodes.of(host)) add(undefined, host);
      }
    } else if (app.kind === 'Job') {
      if (created)
        add(
          undefined,
          this.hosts.find((host) => !host.isControlPlane),
        );
    } else if (app.kind === 'StatefulSet') {
      if (own.length === app.replicas) return;
      const names = Array.from({ length: app.replicas }, (_, ordinal) => `${app.name}-${ordinal}`);
      for (const name of names) if (!own.some((pod) => pod.name === name)) add(name);
    } else {
      const { replicas } = app.scale ?? app;
      const living = own.filter(({ state }) => state !== 'terminating');
      for (let count = living.length; count < replicas; count++) add(undefined);
      if (living.length <= replicas) return;
      // A ReplicaSet keeps the pods that are ready, and of those the oldest.
      living.sort((a, b) => Number(this.looksReady(b)) - Number(this.looksReady(a)));
      for (const pod of living.slice(replicas)) pod.state = 'terminating';
      this.pods = this.pods.filter((pod) => pod.host ?? pod.state !== 'terminating');
    }
  }

  private advance(pod: Instance): void {
    if (!pod.host && pod.state === 'pending') {
      pod.host = this.placeFor(pod);
      pod.returned = pod.host !== undefined && this.nodes.get(pod.host.name)?.spec.unschedulable === true;
    }
    const { host } = pod;
    if (!host?.k3s.runs) return;
    if (pod.state === 'terminating') {
      this.occupy(pod, 1, 6, () => (this.pods = this.pods.filter((other) => other !== pod)));
      return;
    }
    if (pod.app.kind === 'Job') {
      const end = (): unknown => (this.pods = this.pods.filter((other) => other !== pod));
      if (pod.boot !== host.boots) end();
      else if (this.nodes.get(host.name)?.spec.unschedulable) this.occupy(pod, 5, 90, end);
      return;
    }
    if (pod.state === 'running' && pod.boot === host.boots) return;
    pod.state = 'pending';
    if (pod.app.kind === 'StatefulSet') {
      if ((this.attached.get(pod.name) ?? host) !== host) return;
      this.attached.set(pod.name, host);
    }
    this.occupy(pod, 2, 9, () => {
      if (pod.state === 'pending' && host.k3s.runs) Object.assign(pod, { state: 'running', boot: host.boots });
    });
  }

  /** It mostly spreads a workload's pods, and a cordon keeps off only those that do not tolerate it. */
  private placeFor({ app }: Instance): Host | undefined {
    const { random } = this.stage;
    const allowed = this.hosts.filter((host) => {
      const node = this.nodes.of(host);
      return isReady(node) && (app.toleratesCordon || !node?.spec.taints.some(({ effect }) => effect === 'NoSchedule'));
    });
    const preferred = allowed.filter(({ name }) =>
      this.nodes.get(name)?.spec.taints.every(({ effect }) => effect !== 'PreferNoSchedule'),
    );
    const fitting = preferred.length > 0 ? preferred : allowed;
    const isFree = (host: Host): boolean =>
      !this.pods.some((pod) => pod.app === app && pod.host === host && pod.state !== 'terminating');
    const spread = random.chance(0.8) ? fitting.filter(isFree) : fitting;
    const workers = spread.filter((host) => !host.isControlPlane);
    const best = [random.chance(0.7) ? workers : [], spread, fitting].find((hosts) => hosts.length > 0);
    return best && random.pick(best);
  }

  private occupy(pod: Instance, least: number, most: number, run: () => void): void {
    pod.busy = true;
    this.later(least, most, () => {
      pod.busy = false;
      run();
    });
  }

  private later(least: number, most: number, run: () => void): void {
    const { stage } = this;
    stage.loop.after(stage.random.seconds(least, most), () => {
      run();
      stage.changed();
    });
  }
}
