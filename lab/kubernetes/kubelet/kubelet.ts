import { isFinished, isReady, keyOf, type Pod } from '../api/objects.js';
import { forEach, Reconciler } from '../api/reconciler.js';
import type { Store } from '../api/store.js';
import { hasItsVolumes } from '../operators/volume-attacher.js';
import { Queue } from '../waiting.js';
import { isEvictionUnseen } from './evictions.js';
import { renewLease } from './lease.js';
import { nodeStatus, showsProfile } from './node-status.js';
import { behaviourOf, imagesOf, podStatus, type Behaviour } from './pod-status.js';
import type { Profile } from './profile.js';

/** Decides how a pod behaves, in place of its image. It calls `wake` when its answer is about to change. */
export type BehaviourSource = (pod: Pod, wake: () => void) => Behaviour | undefined;

/** Stands in for one node's kubelet and container runtime. While it is stopped, what it last wrote stays. */
export class Kubelet {
  /** Set while it runs. */
  profile: Profile | undefined;
  /** The profile that the Node was last given in full. */
  private announced: Profile | undefined;
  private lifetime = new AbortController();
  /** By pod uid. They outlive the kubelet, but not the machine. */
  private readonly containers = new Map<string, Behaviour>();
  /** The images that were pulled for a pod. */
  readonly images = new Set<string>();
  readonly nodeSync: Reconciler;
  readonly podSync: Reconciler;

  constructor(
    private readonly store: Store,
    readonly name: string,
    private readonly behaviourSource?: BehaviourSource,
  ) {
    this.nodeSync = new Reconciler(store, () => this.syncNode());
    this.podSync = new Reconciler(store, () => this.syncPods());
  }

  get registered(): boolean {
    return this.profile !== undefined && this.announced === this.profile;
  }

  start(profile: Profile): void {
    this.stop();
    this.profile = profile;
    this.lifetime = new AbortController();
    this.nodeSync.wake();
  }

  stop(): void {
    this.profile = undefined;
    this.lifetime.abort();
  }

  killContainers(): void {
    this.containers.clear();
  }

  runs(pod: Pod): boolean {
    return this.containers.get(pod.metadata.uid) === 'runs';
  }

  private async syncNode(): Promise<void> {
    const { profile, store, name } = this;
    const { signal } = this.lifetime;
    if (!profile) return;
    const node = store.nodes.get(name);
    if (this.registered) {
      // A real kubelet registers once, too: a deleted Node stays away until k3s is restarted.
      if (node && !showsProfile(node, profile)) await store.nodes.patchStatus(node, nodeStatus(profile, node));
      return;
    }

    const { annotations, registration } = profile;
    if (node) {
      await store.nodes.patch(node, { metadata: { annotations } });
      await store.nodes.patchStatus(node, nodeStatus(profile, node));
    } else {
      const { labels, ...spec } = registration;
      await store.nodes.create({ metadata: { name, labels, annotations }, spec, status: nodeStatus(profile) });
    }
    this.announced = profile;
    void renewLease(store, name, node !== undefined, signal);
    this.podSync.wake();
  }

  /** One at a time, so that thousands of new pods cannot hold up the leases and get their nodes declared dead. */
  private syncPods(): Promise<void> {
    const queue = new Queue();
    return forEach(this.store.podsOn(this.name), (pod) => queue.run(() => this.syncPod(pod)));
  }

  private async syncPod(pod: Pod): Promise<void> {
    const { profile, store, containers } = this;
    const { uid, deletionTimestamp, deletionGracePeriodSeconds } = pod.metadata;
    // A pod that has changed since this pass began has woken another.
    if (!profile || !this.registered || store.pods.get(keyOf(pod)) !== pod) return;
    if (deletionTimestamp !== undefined || isFinished(pod)) {
      containers.delete(uid);
      // With no grace left, only a finalizer can be keeping the pod.
      if (!deletionGracePeriodSeconds) return;
      if (await isEvictionUnseen(store, pod)) this.podSync.wakeSoon();
      else await store.pods.delete(pod);
      return;
    }

    const current = containers.get(uid);
    const started = current !== undefined && current !== 'waits-for-volumes';
    const wanted =
      started || hasItsVolumes(store, pod)
        ? (this.behaviourSource?.(pod, this.podSync.wake) ?? behaviourOf(pod, profile.architecture))
        : 'waits-for-volumes';
    const diedForGood = current === undefined && pod.spec.restartPolicy === 'Never' && pod.status.phase === 'Running';
    const behaviour = diedForGood ? 'fails' : wanted;
    // The node controller marks pods unready when their node falls silent, and a restored etcd forgets statuses.
    if (behaviour === current && pod.status.containerStatuses && (behaviour !== 'runs' || isReady(pod))) return;
    containers.set(uid, behaviour);
    for (const [image, { pullError }] of imagesOf(pod, profile.architecture)) if (!pullError) this.images.add(image);
    try {
      await store.pods.patchStatus(
        pod,
        podStatus(pod, behaviour, profile.internalIp, current === undefined && !diedForGood),
      );
    } catch (error) {
      if (current === undefined || this.profile !== profile) containers.delete(uid);
      else containers.set(uid, current);
      throw error;
    }
  }
}
