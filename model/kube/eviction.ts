import type { Baseline } from './baseline.js';
import { controllerOf, CORDON_TAINT, isFinished, isTerminating, type Pod, tolerates } from './objects.js';
import { parseSelector, selects } from './selector.js';
import { runsToCompletion } from './unrepeatable.js';
import { type ClusterView, perView, podsOn } from './view.js';
import { workloadsWithPods } from './workloads.js';

export interface DrainScope {
  /** As for `kubectl drain`: pods that do not match stay on the node. */
  readonly podSelector?: string;
  /** One-replica Deployments that can run twice get a second pod first. */
  readonly surgePods?: boolean;
  /** A before-drain hook is set, which may move a leader. */
  readonly hasDrainHook?: boolean;
  /** Tells which VolumeAttachments were orphans before the drain. */
  readonly baseline?: Baseline;
  /** The uids of pods that came straight back onto the cordoned node, and are left to go down with it. */
  readonly staying?: ReadonlySet<string>;
}

/** The pods that a drain has yet to remove, terminating ones included. Finished pods are in nobody's way. */
export function evictablePods(from: ClusterView | readonly Pod[], nodeName: string, scope: DrainScope = {}): Pod[] {
  const { podSelector = '', staying } = scope;
  const selector = parseSelector(podSelector);
  return ('pods' in from ? podsOn(from, nodeName) : from).filter(
    (pod) =>
      pod.spec.nodeName === nodeName &&
      !isFinished(pod) &&
      !belongsToNode(pod) &&
      selects(selector, pod.metadata.labels) &&
      (isTerminating(pod) || !staying?.has(pod.metadata.uid)),
  );
}

/** The kubelet sets it on the API's copy of a static pod. */
export const MIRROR_ANNOTATION = 'kubernetes.io/config.mirror';

export function isStatic(pod: Pod): boolean {
  return MIRROR_ANNOTATION in pod.metadata.annotations;
}

/** A DaemonSet's pod, or a static one. */
export function belongsToNode(pod: Pod): boolean {
  return controllerOf(pod)?.kind === 'DaemonSet' || isStatic(pod);
}

/** Tells whether a pod's replacement can land on a cordoned node: it tolerates the cordon, or names its node. */
export function ignoresCordon(from: ClusterView | readonly Pod[]): (pod: Pod) => boolean {
  const pinned = 'pods' in from ? pinnedPods(from) : new Set();
  return (pod) => controllerOf(pod) !== undefined && (pinned.has(pod) || tolerates(pod, CORDON_TAINT));
}

const BUILT_IN_OWNERS = ['ReplicaSet', 'StatefulSet', 'ReplicationController'];

/** An operator makes its pods from no template that we can read, so only their arrival shows that they name their node. */
export function isMadeByOperator(pod: Pod): boolean {
  const owner = controllerOf(pod);
  if (!owner || runsToCompletion(pod)) return false;
  return !BUILT_IN_OWNERS.includes(owner.kind) || owner.apiVersion?.includes('.') === true;
}

/** Tells whether the API server's reason for not evicting a pod comes from a webhook or an admission policy. */
export function isOfAdmission(reason: string): boolean {
  return /admission webhook ".*?" denied|failed calling webhook|ValidatingAdmissionPolicy '.*?' .*denied/.test(reason);
}

const pinnedPods = perView(
  (view) =>
    new Set(
      workloadsWithPods(view).flatMap(({ workload, pods }) => (workload.spec.template.spec.nodeName ? pods : [])),
    ),
);
