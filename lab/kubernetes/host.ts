import type { Faults } from '../faults.js';
import type { HostFacts, K3sRuntime } from '../guest/k3s-runtime.js';
import type { Machine } from '../machine.js';
import { type ApiClient, ignoring } from './api/client.js';
import { pathOf } from './api/collection.js';
import { RESOURCES } from './api/resources.js';
import type { ControlPlane } from './control-plane/control-plane.js';
import type { Server } from './control-plane/server.js';
import type { Kubelet } from './kubelet/kubelet.js';
import type { Kubelets } from './kubelet/kubelets.js';
import { machineProfile, nodeNameOf, valuesOf } from './kubelet/profile.js';
import type { ClusterEvent } from './lab-cluster.js';
import { until } from './waiting.js';

interface HostSurroundings {
  readonly controlPlane: ControlPlane;
  readonly client: ApiClient;
  readonly kubelets: Kubelets;
  readonly faults: Faults;
  readonly emit: (event: ClusterEvent) => void;
  /** Called when the containers have died. */
  readonly halted: () => void;
}

/** One machine's k3s: its kubelet and, on a server, its part of the control plane. */
export class Host implements K3sRuntime {
  server: Server | undefined;
  kubelet: Kubelet | undefined;
  /** From the latest start. */
  private facts: HostFacts | undefined;
  private staleStorageBytes: number | undefined;
  private run: AbortController | undefined;

  constructor(
    readonly machine: Machine,
    private readonly surroundings: HostSurroundings,
  ) {}

  get nodeName(): string {
    return nodeNameOf(this.machine, this.facts);
  }

  /** Resolves once the Node is registered, or as soon as k3s is stopped again. */
  async start(facts: HostFacts, dataDir: string, exit?: (cause: Error) => void): Promise<void> {
    const { controlPlane, faults, emit } = this.surroundings;
    const booted = facts.bootId !== this.facts?.bootId;
    const stale = booted && faults.isOn('stale-capacity', this.machine.identity.name);
    this.staleStorageBytes = stale ? (this.staleStorageBytes ?? this.facts?.storageBytes) : undefined;
    this.facts = facts;
    this.run?.abort();
    this.run = new AbortController();
    const { signal } = this.run;
    try {
      if (facts.role === 'server') {
        this.server ??= controlPlane.addServer(this.nodeName);
        const clusterInit = valuesOf(facts, 'cluster-init').includes('true');
        await this.server.start({ dataDir, clusterInit, hasServerUrl: valuesOf(facts, 'server').length > 0, exit });
      }
      signal.throwIfAborted();
      const kubelet = this.startKubelet(facts);
      await until(() => kubelet.registered, signal);
      emit({ type: 'k3s-start', node: this.nodeName });
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  async stop(): Promise<void> {
    if (this.kubelet?.registered) this.surroundings.emit({ type: 'k3s-stop', node: this.nodeName });
    this.run?.abort();
    this.kubelet?.stop();
    await this.server?.stop();
  }

  async halt(): Promise<void> {
    this.kubelet?.killContainers();
    this.surroundings.halted();
    await this.stop();
  }

  async saveSnapshot(file: string): Promise<void> {
    if (!this.server) throw new Error(`${this.nodeName} is not a running server`);
    await this.server.saveSnapshot(file);
  }

  async resetCluster(dataDir: string, snapshotFile: string | undefined): Promise<void> {
    this.server ??= this.surroundings.controlPlane.addServer(this.nodeName);
    await this.server.reset(dataDir, snapshotFile);
  }

  hostPort(guestPort: number): number | undefined {
    const { api, member, sqlite } = this.server ?? {};
    if (guestPort === 6443 && api?.ready) return api.port;
    if (guestPort === 2381 && member?.running && !sqlite) return member.metricsPort;
    if (guestPort === 2379 && member?.running && !sqlite) return Number(new URL(member.clientUrl).port);
    return undefined;
  }

  askAboutNode(method: 'GET' | 'PATCH' | 'DELETE', name: string, patch?: object): Promise<object | undefined> {
    const path = pathOf(RESOURCES.Node, undefined, encodeURIComponent(name));
    return this.surroundings.client.send<object>(method, path, patch).catch(ignoring(404));
  }

  hasImage(image: string): boolean {
    return this.kubelet?.images.has(image) ?? false;
  }

  /** Lets the kubelet see its real storage, once `stale-capacity` has been cleared. */
  healCapacity(): void {
    if (this.staleStorageBytes === undefined) return;
    if (this.surroundings.faults.isOn('stale-capacity', this.machine.identity.name)) return;
    this.staleStorageBytes = undefined;
    if (this.facts && this.kubelet?.profile) this.startKubelet(this.facts);
  }

  private startKubelet(facts: HostFacts): Kubelet {
    const seen = { ...facts, storageBytes: this.staleStorageBytes ?? facts.storageBytes };
    this.kubelet = this.surroundings.kubelets.obtain(this.nodeName);
    this.kubelet.start(machineProfile(this.machine, seen, this.server?.sqlite === false));
    return this.kubelet;
  }
}
