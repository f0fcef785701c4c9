import { keyOf, type Node } from '../api/objects.js';
import type { Store } from '../api/store.js';
import { type BehaviourSource, Kubelet } from './kubelet.js';
import { adoptedProfile } from './profile.js';

/** With the value "true" on a Node that no machine backs, it gets a kubelet: it is Ready and runs pods. */
export const KEEP_READY_ANNOTATION = 'lab.k3s-rescale/keep-ready';

/** Every node's kubelet. Each is woken only by what concerns its own node. */
export class Kubelets {
  private readonly byName = new Map<string, Kubelet>();
  private readonly adopted = new Set<string>();

  constructor(
    private readonly store: Store,
    private readonly behaviourSource?: BehaviourSource,
  ) {
    store.nodes.on('change', (node, _before, gone) => {
      this.adoptOrRelease(node, gone);
      this.get(node.metadata.name)?.nodeSync.wake();
    });
    store.pods.on('change', (pod) => this.get(pod.spec.nodeName)?.podSync.wake());
    store.attachments.on('change', (attachment) => this.get(attachment.spec.nodeName)?.podSync.wake());
    store.budgets.on('change', ({ metadata: { namespace } }, before) => {
      for (const name of Object.keys(before?.status?.disruptedPods ?? {})) {
        this.get(store.pods.get(keyOf({ metadata: { namespace, name } }))?.spec.nodeName)?.podSync.wake();
      }
    });
    for (const collection of [store.claims, store.volumes]) {
      collection.on('change', () => {
        for (const pod of store.podsWithClaims()) this.get(pod.spec.nodeName)?.podSync.wake();
      });
    }
  }

  all(): Kubelet[] {
    return [...this.byName.values()];
  }

  get(name: string | undefined): Kubelet | undefined {
    return name === undefined ? undefined : this.byName.get(name);
  }

  obtain(name: string): Kubelet {
    const kubelet = this.get(name) ?? new Kubelet(this.store, name, this.behaviourSource);
    this.byName.set(name, kubelet);
    return kubelet;
  }

  private adoptOrRelease(node: Node, gone: boolean): void {
    const { name, annotations } = node.metadata;
    const wanted = !gone && annotations?.[KEEP_READY_ANNOTATION] === 'true';
    if (wanted && !this.get(name)?.profile) {
      this.adopted.add(name);
      this.obtain(name).start(adoptedProfile(node, this.byName.size));
    } else if (!wanted && this.adopted.delete(name)) {
      this.get(name)?.stop();
    }
  }
}
