import type { MetadataPatch } from '../../clients/kubernetes/port.js';
import type { KubeNode, Taint } from '../../model/kube/objects.js';
import type { ActName, Agent } from '../record.js';
import type { Etcd } from './etcd.js';
import type { Host } from './host.js';
import { isInJournal } from './journal.js';
import { conditionOf, isNodeOf, isReady, MARKER, newNode, patched, statusOf } from './objects.js';
import type { Stage } from './stage.js';

const LEASE_MS = 10_000;
const CORDON_TAINT = { key: 'node.kubernetes.io/unschedulable', value: '', effect: 'NoSchedule' };

const UNINITIALIZED = {
  key: 'node.cloudprovider.kubernetes.io/uninitialized',
  value: 'true',
  effect: 'NoSchedule',
};

interface Kubelet {
  /** The k3s process that has registered the Node. None does so twice. */
  registeredAs: number;
  /** Which process last posted its status, and to which generation of the data. */
  posted: string;
  /** Since when it has been renewing its Lease. */
  since: number | undefined;
  next: { readonly what: 'post' | 'expire'; readonly cancel: () => void } | undefined;
}

/** The Node objects, with the kubelets that write them and the controller that notices when one falls silent. */
export class Nodes {
  /** How long a silent node stays Ready. */
  private readonly graceMs: number;
  private readonly kubelets = new Map<Host, Kubelet>();

  constructor(
    private readonly stage: Stage,
    private readonly etcd: Etcd,
    private readonly hosts: readonly Host[],
  ) {
    this.graceMs = stage.random.pick([40_000, 50_000]);
    for (const host of hosts) {
      etcd.data.nodes.set(host.name, newNode(host, {}));
      const since = -stage.random.between(0, LEASE_MS);
      this.kubelets.set(host, { registeredAs: 1, posted: this.processOf(host), since, next: undefined });
    }
  }

  get(name: string): KubeNode | undefined {
    return this.etcd.data.nodes.get(name);
  }

  of(host: Host): KubeNode | undefined {
    const node = this.get(host.name);
    return isNodeOf(node, host) ? node : undefined;
  }

  all(): KubeNode[] {
    return [...this.etcd.data.nodes.values()];
  }

  /** Worked out when it is asked for, because a timer every ten seconds would be most of a history's events. */
  heartbeatOf(host: Host): number {
    const since = this.kubelets.get(host)?.since;
    if (since === undefined) return this.etcd.data.heartbeats.get(host.name) ?? 0;
    return since + Math.floor((this.stage.loop.now - since) / LEASE_MS) * LEASE_MS;
  }

  annotate(agent: Agent, node: KubeNode, patch: MetadataPatch, act?: ActName): void {
    if (act) this.stage.act(agent, act, node.metadata.name);
    this.noteMarker(agent, node, patch.annotations);
    this.put(patched(node, this.stage.unique(), patch));
  }

  setCordon(agent: Agent, host: Host, cordoned: boolean, annotations?: MetadataPatch['annotations']): void {
    const { stage, etcd } = this;
    const node = this.get(host.name);
    if (!node) return;
    const wasMarked = MARKER in node.metadata.annotations;
    this.noteMarker(agent, node, annotations);
    if (cordoned !== node.spec.unschedulable) {
      stage.act(agent, cordoned ? 'cordon' : 'uncordon', host.name);
      // A cordon that is set again on a node in hand cannot be told from the one that the run had set.
      const isInHand = typeof agent.by !== 'number' && (wasMarked || isInJournal(etcd.data, host));
      if (cordoned) etcd.data.cordons.set(host.name, isInHand ? 'world' : agent.by);
      else etcd.data.cordons.delete(host.name);
    }
    const others = node.spec.taints.filter(({ key }) => key !== CORDON_TAINT.key);
    const spec = { ...node.spec, unschedulable: cordoned, taints: cordoned ? [...others, CORDON_TAINT] : others };
    this.put({ ...patched(node, stage.unique(), { annotations }), spec });
  }

  setTaints(agent: Agent, node: KubeNode, taints: readonly Taint[]): void {
    this.stage.act(agent, taints.length < node.spec.taints.length ? 'take-back' : 'taint', node.metadata.name);
    this.put({ ...patched(node, this.stage.unique()), spec: { ...node.spec, taints: [...taints] } });
  }

  delete({ name }: Pick<Host, 'name'>): void {
    this.etcd.data.nodes.delete(name);
    this.etcd.data.cordons.delete(name);
    this.stage.changed();
  }

  reconcile(): void {
    const { stage, etcd } = this;
    const { hasQuorum } = etcd;
    for (const host of this.hosts) {
      if (!this.kubelets.has(host))
        this.kubelets.set(host, { registeredAs: 0, posted: '', since: undefined, next: undefined });
    }
    for (const [host, kubelet] of this.kubelets) {
      const node = this.of(host);
      if (host.isDeleted && hasQuorum && !isReady(node)) this.collect(host, kubelet);
      if (host.k3s.runs && host.phase === 'up') host.downBy = undefined;
      // The node password of an earlier server keeps a new one of that name out, for as long as the old Node is there.
      const mayRegister = kubelet.registeredAs !== host.k3s.invocation && host.hasJoined && !this.get(host.name);
      const isOwnCluster = host.isFounder && etcd.generation === 1 && !etcd.memberOf(host);
      const reports = hasQuorum && host.k3s.runs && !isOwnCluster && (node !== undefined || mayRegister);
      if (!reports && kubelet.since !== undefined) {
        etcd.data.heartbeats.set(host.name, this.heartbeatOf(host));
        kubelet.since = undefined;
      }
      const mustPost = reports && (kubelet.since === undefined || kubelet.posted !== this.processOf(host));
      const what = mustPost ? 'post' : !reports && hasQuorum && isReady(node) ? 'expire' : undefined;
      if (what === kubelet.next?.what) continue;
      kubelet.next?.cancel();
      const delayMs = what === 'post' ? stage.random.seconds(1, 4) : this.graceMs;
      kubelet.next = what && {
        what,
        cancel: stage.loop.after(delayMs, () => {
          kubelet.next = undefined;
          if (what === 'post') this.post(host, kubelet);
          else this.expire(host);
        }),
      };
    }
  }

  private noteMarker(agent: Agent, { metadata }: KubeNode, annotations: MetadataPatch['annotations']): void {
    const marker = annotations?.[MARKER];
    if (marker === undefined || (marker !== null) === MARKER in metadata.annotations) return;
    this.stage.act(agent, marker === null ? 'unmark' : 'mark', metadata.name);
  }

  private post(host: Host, kubelet: Kubelet): void {
    const { stage } = this;
    const version = stage.unique();
    let node = this.of(host) ?? newNode(host, { uid: version, creationTimestamp: stage.loop.stamp() });
    if (kubelet.registeredAs === 0) node = this.uninitialized(host, node);
    Object.assign(kubelet, { registeredAs: host.k3s.invocation, posted: this.processOf(host), since: stage.loop.now });
    this.put({ ...patched(node, version), status: statusOf(host) });
  }

  /** A new server's Node is Ready before the cloud controller has found its server. */
  private uninitialized(host: Host, node: KubeNode): KubeNode {
    const { stage } = this;
    const { providerID } = node.spec;
    const initialize = (): void => {
      const now = this.of(host);
      if (!now) return;
      const taints = now.spec.taints.filter(({ key }) => key !== UNINITIALIZED.key);
      this.put({ ...patched(now, stage.unique()), spec: { ...now.spec, providerID, taints } });
      stage.event(host.name, 'is initialized');
    };
    stage.loop.after(stage.random.seconds(2, 20), initialize);
    return { ...node, spec: { ...node.spec, providerID: undefined, taints: [UNINITIALIZED] } };
  }

  /** The cloud controller deletes a Node that is not Ready and has no server. */
  private collect(host: Host, kubelet: Kubelet): void {
    kubelet.next?.cancel();
    this.kubelets.delete(host);
    if (this.of(host))
      this.stage.loop.after(this.stage.random.seconds(2, 10), () => this.of(host) && this.delete(host));
  }

  private expire(host: Host): void {
    const { name } = host;
    const node = this.of(host);
    if (!node) return;
    const status = { ...node.status, conditions: [conditionOf('Ready', 'Unknown')] };
    this.put({ ...patched(node, this.stage.unique()), status });
    this.stage.event(name, 'is not Ready');
  }

  private put(node: KubeNode): void {
    this.etcd.data.nodes.set(node.metadata.name, node);
    this.stage.changed();
  }

  private processOf(host: Host): string {
    return `${host.k3s.invocation} ${this.etcd.generation}${host.runtimeIsDown ? '!' : ''}`;
  }
}
