// What the scheduler's filters cannot tell about a pod's replacement. Each doubt is short, to follow a name on one line.
import {
  claimOf,
  CORDON_TAINT,
  isActive,
  isTerminating,
  nameOf,
  type Pod,
  tolerates,
  type Workload,
} from '../kube/objects.js';
import { needsNamespaceLabels, selects } from '../kube/selector.js';
import { type ClusterView, perView } from '../kube/view.js';
import { workloadsWithPods } from '../kube/workloads.js';
import { groupBy } from '../util/group.js';
import { lastingClaimsOf } from './needs.js';
import { KNOWN_ATTACH_LIMITS, type Occupancy } from './occupancy.js';
import { affinityTermsOf, antiTermsOf } from './pod-index.js';
import type { Room } from './room.js';

const factsOf = perView((view) => ({
  workloads: new Map(workloadsWithPods(view).flatMap(({ workload, pods }) => pods.map((pod) => [pod, workload]))),
  claims: new Map(view.details?.claims?.map((claim) => [nameOf(claim), claim])),
  drivers: new Map(view.details?.csiNodes?.map((node) => [nameOf(node), node.spec.drivers.map(({ name }) => name)])),
  mounts: groupBy(
    view.pods.filter(isActive).flatMap((pod) => lastingClaimsOf(pod).map((claim) => ({ claim, pod }))),
    ({ claim }) => claim,
  ),
}));

export function workloadOf(view: ClusterView, pod: Pod): Workload | undefined {
  return factsOf(view).workloads.get(pod);
}

/** Why our filters may be wrong about this pod either way. */
export function blindSpotOf(pod: Pod, cluster: Occupancy): string | undefined {
  const { schedulerName = 'default-scheduler' } = pod.spec;
  if (schedulerName !== 'default-scheduler') return `scheduler ${schedulerName} decides`;
  if (cluster.view.details?.namespaces) return undefined;
  const against = cluster.index.mayShun(pod).filter(({ term }) => selects(term.labelSelector, pod.metadata.labels));
  const terms = [...affinityTermsOf(pod), ...antiTermsOf(pod), ...against.map(({ term }) => term)];
  return terms.some(({ namespaceSelector }) => needsNamespaceLabels(namespaceSelector))
    ? 'the labels of namespaces could not be read'
    : undefined;
}

/** Why a pod that passes the filters on the nodes of `reach` may still not come to run there. */
export function doubtAbout(pod: Pod, reach: readonly Room[], cluster: Occupancy): string | undefined {
  const { spec } = pod;
  if (tolerates(pod, CORDON_TAINT)) return 'it may come back to the cordoned node';
  if (spec.resourceClaims?.length) return 'claimed devices must be allocated again';
  if (spec.volumes.some(({ ephemeral }) => ephemeral)) return 'an ephemeral volume must be created again';
  if (spec.volumes.some(({ iscsi, rbd }) => iscsi ?? rbd)) return 'an iSCSI or RBD disk may be in use';
  return templateDoubt(pod, cluster.view) ?? claimDoubt(pod, cluster) ?? driverDoubt(pod, reach, cluster);
}

function templateDoubt(pod: Pod, view: ClusterView): string | undefined {
  const workload = workloadOf(view, pod);
  if (workload?.spec.template.spec.schedulingGates?.length) return 'new pods wait at a scheduling gate';
  if (workload?.spec.updateStrategy?.type !== 'OnDelete') return undefined;
  const revision = pod.metadata.labels['controller-revision-hash'];
  const isBehind = revision !== undefined && revision !== (workload.status.updateRevision ?? revision);
  return isBehind ? 'new pods get a newer template' : undefined;
}

function claimDoubt(pod: Pod, cluster: Occupancy): string | undefined {
  const { claims, mounts } = factsOf(cluster.view);
  for (const name of lastingClaimsOf(pod)) {
    const claim = claims.get(name);
    if (claim && isTerminating(claim)) return 'a volume claim is being deleted';
    if (!mounts.get(name)?.some((mount) => mount.pod !== pod)) continue;
    const volume = cluster.needsOf(pod).volumes.find((each) => claimOf(each) === name);
    const modes = claim?.spec.accessModes ?? volume?.spec.accessModes ?? [];
    if (modes.includes('ReadWriteOncePod')) return 'another pod waits for the volume';
    if (!modes.some((mode) => mode.endsWith('Many'))) return 'a one-node volume is shared with another pod';
  }
  return undefined;
}

/** The scheduler sends a pod to a node without its volume's driver, where it never starts. */
function driverDoubt(pod: Pod, reach: readonly Room[], { view, needsOf }: Occupancy): string | undefined {
  const { drivers } = factsOf(view);
  for (const driver of needsOf(pod).handles.keys()) {
    if (!view.details?.csiNodes && !KNOWN_ATTACH_LIMITS.has(driver))
      return "the nodes' volume limits could not be read";
    const runsOn = (nodeName = ''): boolean => drivers.get(nodeName)?.includes(driver) === true;
    const without = runsOn(pod.spec.nodeName) ? reach.find(({ name }) => !runsOn(name)) : undefined;
    if (without) return `${without.name} lacks the volume's driver`;
  }
  return undefined;
}
