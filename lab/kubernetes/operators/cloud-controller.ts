import type { Machine } from '../../machine.js';
import { isReady, type Node } from '../api/objects.js';
import { forEach, Reconciler } from '../api/reconciler.js';
import type { Store } from '../api/store.js';
import { hetznerLabels } from '../kubelet/profile.js';

const UNINITIALIZED_TAINT = 'node.cloudprovider.kubernetes.io/uninitialized';
const SHUTDOWN_TAINT = { key: 'node.cloudprovider.kubernetes.io/shutdown', effect: 'NoSchedule' };

/** What a cloud controller does. A simulated kubelet registers as initialized already. It never refreshes the instance type. */
export class CloudController {
  /** The names of Nodes whose machine was deleted. */
  private readonly orphans = new Set<string>();
  private readonly reconciler: Reconciler;

  constructor(
    private readonly store: Store,
    private readonly machineOf: (node: string) => Machine | undefined,
  ) {
    this.reconciler = new Reconciler(store, () => forEach(store.nodes.all(), (node) => this.reconcile(node)));
    store.nodes.on('change', this.reconciler.wake);
  }

  watch(machine: Machine): void {
    machine.on('power-off', this.reconciler.wake);
  }

  /** While the API is down, it resolves at once and the Node goes later. */
  removeNode(name: string): Promise<void> {
    this.orphans.add(name);
    return this.reconciler.run();
  }

  private async reconcile(node: Node): Promise<void> {
    const { name, labels, resourceVersion } = node.metadata;
    const machine = this.machineOf(name);
    if (!machine && this.orphans.has(name)) return this.store.nodes.delete(node);
    if (machine && node.spec.taints?.some(({ key }) => key === UNINITIALIZED_TAINT))
      return this.initialize(node, machine);
    if (!machine || !node.spec.providerID?.startsWith('hcloud://')) return;

    const instanceType = labels?.['beta.kubernetes.io/instance-type'];
    if (instanceType !== undefined && instanceType !== labels?.['node.kubernetes.io/instance-type']) {
      return this.store.nodes.patch(node, {
        metadata: { labels: { 'node.kubernetes.io/instance-type': instanceType } },
      });
    }

    const others = (node.spec.taints ?? []).filter(({ key }) => key !== SHUTDOWN_TAINT.key);
    const tainted = others.length < (node.spec.taints?.length ?? 0);
    const wanted = !isReady(node) && (tainted || !machine.powered);
    if (wanted === tainted) return;
    const taints = wanted ? [...others, SHUTDOWN_TAINT] : others;
    await this.store.nodes.patch(node, { metadata: { resourceVersion }, spec: { taints } });
  }

  private initialize(node: Node, machine: Machine): Promise<void> {
    const taints = node.spec.taints?.filter(({ key }) => key !== UNINITIALIZED_TAINT);
    return this.store.nodes.patch(node, {
      metadata: { resourceVersion: node.metadata.resourceVersion, labels: hetznerLabels(machine) },
      spec: { providerID: `hcloud://${machine.identity.id}`, taints },
    });
  }
}
