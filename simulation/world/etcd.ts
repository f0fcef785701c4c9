import type { DaemonSet } from '../../model/kube/daemon-set.js';
import type { KubeNode, Lease } from '../../model/kube/objects.js';
import type { Actor } from '../record.js';
import { ETCD_DIR, type Host } from './host.js';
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
  /** The API is out of everybody's reach for a reason that is none of the servers'. */
  isCutOff = false;
  /** Counts the restores. */
  generation = 1;
  readonly snapshots = new Map<string, Contents>();
  private members: Host[];

  constructor(
    private readonly stage: Stage,
    private readonly controlPlanes: readonly Host[],
  ) {
    this.members = [...controlPlanes];
  }

  get hasQuorum(): boolean {
    let votes = 0;
    for (const member of this.members) if (this.votes(member)) votes++;
    return votes > this.members.length / 2;
  }

  get isUp(): boolean {
    return !this.isCutOff && this.hasQuorum;
  }

  get leader(): Host | undefined {
    return this.hasQuorum ? this.members.find((member) => this.votes(member)) : undefined;
  }

  votes(host: Host): boolean {
    return host.k3s.runs && this.members.includes(host) && !this.stage.faults.isOn('etcd-member-down', host.name);
  }

  /** A server with no data joins as soon as there is a cluster to join. */
  reconcile(): void {
    for (const host of this.controlPlanes) {
      if (!host.k3s.runs || host.files.has(ETCD_DIR) || !this.hasQuorum) continue;
      host.files.set(ETCD_DIR, String(this.generation));
      if (!this.members.includes(host)) this.members.push(host);
      this.stage.event(host.name, 'has joined etcd');
    }
  }

  save(name: string, heartbeats: Contents['heartbeats']): void {
    this.snapshots.set(name, { ...copyOf(this.data), heartbeats });
  }

  /** Makes this server the only member, with the snapshot's contents. */
  reset(host: Host, snapshot: Contents): void {
    host.files.set(ETCD_DIR, String(++this.generation));
    this.members = [host];
    this.data = copyOf(snapshot);
    this.stage.changed();
  }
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
