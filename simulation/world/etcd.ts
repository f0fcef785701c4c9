import type { DaemonSet } from '../../model/kube/daemon-set.js';
import type { KubeNode, Lease } from '../../model/kube/objects.js';
import type { Actor } from '../record.js';
import { ETCD_DIR, type Host } from './host.js';
import { patched } from './objects.js';
import type { Stage } from './stage.js';

/** All that a snapshot holds. Pods are left out, because their controllers would put them right within seconds. */
export interface Contents {
  readonly nodes: Map<string, KubeNode>;
  /** Who set each cordon, which no Node says. */
  readonly cordons: Map<string, Actor>;
  readonly configMaps: Map<string, Readonly<Record<string, string>>>;
  /** When each kubelet last renewed its Lease, where it has stopped doing so. */
  readonly heartbeats: Map<string, number>;
  lock: { readonly lease: Lease; readonly by: Actor } | undefined;
  kured: DaemonSet | undefined;
}

export const REMOVE = 'etcd.k3s.cattle.io/remove';
const REMOVED = 'etcd.k3s.cattle.io/removed-node-name';

export interface Member {
  readonly host: Host;
  isLearner: boolean;
  /** Whether a timer is running for its promotion. */
  isDue?: boolean;
}

/** The datastore, and whether there is a quorum to serve it. */
export class Etcd {
  data: Contents = {
    nodes: new Map(),
    cordons: new Map(),
    configMaps: new Map(),
    heartbeats: new Map(),
    lock: undefined,
    kured: undefined,
  };
  /** Whether the API is unreachable for a reason other than the servers, such as the network. */
  isCutOff = false;
  /** Counts the restores. */
  generation = 1;
  readonly snapshots = new Map<string, Contents>();
  /** A member whose server is stopped or deleted stays on this list, and counts for the quorum. */
  members: readonly Member[];
  private readonly leaving = new Set<Host>();

  constructor(
    private readonly stage: Stage,
    private readonly hosts: readonly Host[],
  ) {
    this.members = hosts.filter(({ isControlPlane }) => isControlPlane).map((host) => ({ host, isLearner: false }));
  }

  get hasQuorum(): boolean {
    return this.isQuorum(this.members);
  }

  get isUp(): boolean {
    return !this.isCutOff && this.hasQuorum;
  }

  get leader(): Host | undefined {
    return this.hasQuorum ? this.members.find(({ host }) => this.votes(host))?.host : undefined;
  }

  memberOf(host: Host): Member | undefined {
    return this.members.find((member) => member.host === host);
  }

  votes(host: Host): boolean {
    return this.isAlive(host) && this.memberOf(host)?.isLearner === false;
  }

  reconcile(): void {
    if (!this.hasQuorum) return;
    for (const host of this.hosts) {
      if (!host.k3s.runs) continue;
      if (!host.hasJoined && this.reaches(host) && !host.isControlPlane) host.hasJoined = true;
      if (host.isControlPlane && !host.files.has(ETCD_DIR) && this.reaches(host)) this.join(host);
    }
    for (const member of this.members) {
      const { host } = member;
      if (member.isLearner && !member.isDue && this.isAlive(host)) this.promote(member);
      if (this.data.nodes.get(host.name)?.metadata.annotations[REMOVE] === 'true') this.removeSoon(host);
    }
  }

  /** `etcdctl member remove`, for a member whose Node is gone, or that somebody has let in again. */
  expel(host: Host): void {
    host.k3s.isRetired = true;
    host.k3s.stop();
    this.members = this.members.filter((member) => member.host !== host);
    this.stage.event(host.name, 'is removed with etcdctl');
  }

  save(name: string, heartbeats: Contents['heartbeats']): void {
    this.snapshots.set(name, { ...copyOf(this.data), heartbeats });
  }

  /** Makes this server the only member, with the snapshot's contents. */
  reset(host: Host, snapshot: Contents): void {
    host.files.set(ETCD_DIR, String(++this.generation));
    this.members = [{ host, isLearner: false }];
    this.data = copyOf(snapshot);
    this.stage.changed();
  }

  private isAlive({ k3s, name }: Host): boolean {
    return k3s.runs && !this.stage.faults.isOn('etcd-member-down', name);
  }

  private isQuorum(members: readonly Member[]): boolean {
    let lead = 0;
    for (const { host, isLearner } of members) if (!isLearner) lead += this.isAlive(host) ? 1 : -1;
    return lead > 0;
  }

  /** After a restore, the founder is started with another member's address. */
  private reaches({ cannotJoin, isFounder, hasJoined, order }: Host): boolean {
    if (cannotJoin || (isFounder && this.generation === 1)) return false;
    const through = hasJoined ? undefined : order?.joinsThrough;
    return through === undefined || this.hosts.some((other) => other.name === through && this.votes(other));
  }

  /** One learner at a time, and none while a voter is dead. */
  private join(host: Host): void {
    const others = this.members.filter((member) => member.host !== host);
    if (others.some((member) => !this.votes(member.host) || member.host.name === host.name)) return;
    host.files.set(ETCD_DIR, String(this.generation));
    host.hasJoined = true;
    this.members = [...others, { host, isLearner: true }];
    this.stage.event(host.name, 'has joined etcd');
  }

  private promote(member: Member): void {
    const { stage } = this;
    member.isDue = true;
    stage.loop.after(stage.random.seconds(1, 15), () => {
      member.isDue = false;
      if (!this.members.includes(member) || !this.isAlive(member.host) || !this.hasQuorum) return;
      member.isLearner = false;
      stage.event(member.host.name, 'has a vote');
    });
  }

  /** etcd keeps a live member without which the rest would have no quorum, and k3s then drops the request. */
  private removeSoon(host: Host): void {
    const { stage, leaving } = this;
    if (leaving.has(host)) return;
    leaving.add(host);
    stage.loop.after(stage.random.seconds(1, 6), () => {
      leaving.delete(host);
      const node = this.data.nodes.get(host.name);
      if (!this.hasQuorum || node?.metadata.annotations[REMOVE] !== 'true') return;
      const rest = this.members.filter((member) => member.host !== host);
      const mayGo = this.isQuorum(rest);
      const annotations = { [REMOVE]: null, ...(mayGo && { [REMOVED]: memberNameOf(host) }) };
      this.data.nodes.set(host.name, patched(node, stage.unique(), { annotations }));
      if (mayGo) {
        this.members = rest;
        host.files.delete(ETCD_DIR);
        if (host.k3s.runs) host.k3s.crash();
      }
      stage.event(host.name, mayGo ? 'has left etcd' : 'may not leave etcd');
    });
  }
}

export function memberNameOf({ name, id }: Host): string {
  return `${name}-${id.toString(16).padStart(8, '0')}`;
}

function copyOf(data: Contents): Contents {
  const { nodes, cordons, configMaps, heartbeats } = data;
  return {
    ...data,
    nodes: new Map(nodes),
    cordons: new Map(cordons),
    configMaps: new Map(configMaps),
    heartbeats: new Map(heartbeats),
  };
}
