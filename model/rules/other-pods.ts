// Which long-running pods belong to no workload and no add-on, and what the baseline keeps of them.
import { ADDONS } from '../addons/list.js';
import { servesOnlyItsNode } from '../addons/node-bound.js';
import type { Baseline, OwnerRecord } from '../kube/baseline.js';
import { controllerOf, isActive, nameOf, type Pod } from '../kube/objects.js';
import { ownerKey, type OwnerRef } from '../kube/owners.js';
import { runsToCompletion } from '../kube/unrepeatable.js';
import { type ClusterView, perView } from '../kube/view.js';
import { steadyIn } from '../kube/workloads.js';
import { groupBy } from '../util/group.js';

/** Owners and bare pods together. More would not fit in an annotation beside the workloads. */
export const MOST_RECORDS = 800;

const WORKLOAD_KINDS = ['StatefulSet', 'DaemonSet', 'ReplicaSet'];

/** Their pods have restartPolicy Never although they run indefinitely, because Longhorn replaces them itself. */
const LONGHORN_SERVERS = ['InstanceManager', 'ShareManager', 'BackingImageManager'];

/** By `ownerKey`. A static pod's owner is its Node. */
export const podsByOwner = perView((view) => {
  const isAddons = watchedByAddon(view);
  return groupBy(view.pods, (pod) => {
    const owner = ownerOf(pod);
    return !owner || isWorkload(owner) || runsToCompletion(pod) || isAddons(owner) ? undefined : ownerKey(owner);
  });
});

/** False for a pod that has ended, is terminating, or has done its work and waits for a sidecar. */
export function isLiving(pod: Pod): boolean {
  const hasDoneItsWork = mayEnd(pod) && pod.status.containerStatuses.some(({ state }) => state.terminated);
  return isActive(pod) && !hasDoneItsWork;
}

/** Adds the owners and bare pods that the baseline does not know yet. Returns how many it had no room for. */
export function recordOtherPods(baseline: Pick<Baseline, 'owners' | 'barePods'>, view: ClusterView): number {
  const isSteady = steadyIn(view);
  const since = Math.floor(view.readAt / 1000);
  const { owners = {}, barePods = {} } = baseline;
  const newOwners = [...podsByOwner(view)]
    .filter(([key, pods]) => !(key in owners) && pods.some(isLiving))
    .map(([key, pods]): [string, OwnerRecord] => {
      const node = homeOf(pods);
      const ready = pods.filter(isSteady).length;
      return [key, { ready, since, ...(pods.every(mayEnd) && { mayEnd: true }), ...(node !== undefined && { node }) }];
    })
    .sort(([, a], [, b]) => Number(a.mayEnd ?? false) - Number(b.mayEnd ?? false) || b.ready - a.ready);
  const newBare = view.pods
    .filter((pod) => !controllerOf(pod) && !mayEnd(pod) && isSteady(pod) && !(nameOf(pod) in barePods))
    .map((pod) => [nameOf(pod), pod.spec.nodeName ?? ''] as const);

  const room = Math.max(0, MOST_RECORDS - Object.keys(owners).length - Object.keys(barePods).length);
  const [keptOwners, keptBare] = [newOwners.slice(0, room), newBare.slice(0, Math.max(0, room - newOwners.length))];
  if (keptOwners.length > 0) baseline.owners = { ...owners, ...Object.fromEntries(keptOwners) };
  if (keptBare.length > 0) baseline.barePods = { ...barePods, ...Object.fromEntries(keptBare) };
  return Math.max(0, newOwners.length + newBare.length - room);
}

/** A drain deletes its node's bare pods only with consent, so the health gate no longer expects them. */
export function beforeDrainOf(baseline: Baseline, nodeName: string): Baseline {
  if (!baseline.barePods) return baseline;
  const entries = Object.entries(baseline.barePods).map(([pod, node]) => [pod, node === nodeName ? '' : node] as const);
  return { ...baseline, barePods: Object.fromEntries(entries) };
}

function ownerOf(pod: Pod): OwnerRef | undefined {
  const owner = controllerOf(pod);
  const { namespace } = pod.metadata;
  return owner && { apiVersion: owner.apiVersion ?? '', kind: owner.kind, namespace, name: owner.name };
}

/** OpenKruise has a StatefulSet and a DaemonSet of its own. */
function isWorkload({ apiVersion, kind }: OwnerRef): boolean {
  return WORKLOAD_KINDS.includes(kind) && /^(apps\/|$)/.test(apiVersion);
}

function watchedByAddon(view: ClusterView): (owner: OwnerRef) => boolean {
  const watched = new Set(ADDONS.flatMap((addon) => addon.watch?.(view) ?? []).map(({ object }) => object));
  const names = new Set(
    Object.entries(view.custom).flatMap(([resource, objects]) =>
      objects
        .filter((object) => watched.has(object))
        .map((object) => `${resource.replace(/\..*/, '')} ${nameOf(object)}`),
    ),
  );
  return ({ kind, namespace, name }) => names.has(`${kind.toLowerCase()}s ${namespace}/${name}`);
}

/** A pod that keeps its standard input open is somebody's shell, as from `kubectl run -it`. */
function mayEnd(pod: Pod): boolean {
  const owner = ownerOf(pod);
  if (owner?.apiVersion.startsWith('longhorn.io/') && LONGHORN_SERVERS.includes(owner.kind)) return false;
  const { restartPolicy = 'Always', containers } = pod.spec;
  return restartPolicy !== 'Always' || (!owner && containers.some(({ stdin }) => stdin));
}

/** The node, for pods that are of use only there. */
function homeOf([pod]: readonly Pod[]): string | undefined {
  const isBound = pod && (ownerOf(pod)?.kind === 'Node' || servesOnlyItsNode(pod));
  return isBound ? pod.spec.nodeName : undefined;
}
