// What would be lost with a node's disk. A drain gives no warning of any of it.
import { servesOnlyItsNode } from '../addons/node-bound.js';
import { belongsToNode } from '../kube/eviction.js';
import { claimOf, claimsOf, isFinished, nameOf, type Pod, type Volume } from '../kube/objects.js';
import { selectsNode } from '../kube/selector.js';
import { type ClusterView, nodeNamed, podsOn } from '../kube/view.js';

const HOSTNAME = 'kubernetes.io/hostname';

/** These paths hold the machine's own interfaces and logs, and nothing that a pod could want to keep. */
const NOT_DATA =
  /^\/(dev|proc|sys|run|var\/run|var\/log|lib\/modules|etc\/localtime|var\/lib\/kubelet\/(plugins\w*|pods|device-plugins))(\/|$)/;
const NOT_FILES = ['Socket', 'CharDevice', 'BlockDevice'];

/** The PersistentVolumes that live on this node's disk, mounted or not. */
function volumesOn(view: ClusterView, nodeName: string): Volume[] {
  const labels = nodeNamed(view, nodeName)?.metadata.labels ?? { [HOSTNAME]: nodeName };
  const names = [nodeName, labels[HOSTNAME]];
  const mounted = new Set<string | undefined>(podsOn(view, nodeName).flatMap(claimsOf));
  return view.volumes.filter((volume) => {
    const { nodeAffinity, local, hostPath } = volume.spec;
    const required = nodeAffinity?.required;
    if (!required) return hostPath !== undefined && mounted.has(claimOf(volume));
    // Drivers for local disks use a key of their own, whose value is the node's name.
    const namesIt = required.nodeSelectorTerms
      .flatMap(({ matchExpressions, matchFields }) => [...matchExpressions, ...matchFields])
      .some(({ operator, values }) => operator === 'In' && values.some((value) => names.includes(value)));
    return namesIt || ((local ?? hostPath) !== undefined && selectsNode(required, { name: nodeName, labels }));
  });
}

function describeVolume(volume: Volume): string {
  const claim = claimOf(volume);
  return `volume ${nameOf(volume)}${claim ? ` (claim ${claim})` : ''}`;
}

/** One phrase for each volume and each host path that an ordinary pod can write to. */
export function localData(view: ClusterView, nodeName: string): string[] {
  // Finished pods count too: a backup's CronJob has only those for most of the day.
  const ordinary = podsOn(view, nodeName).filter((pod) => !belongsToNode(pod) && !servesOnlyItsNode(pod));
  return [
    ...volumesOn(view, nodeName).map(describeVolume),
    ...ordinary.flatMap((pod) => writablePaths(pod).map((path) => `host path ${path} of pod ${nameOf(pod)}`)),
  ];
}

function writablePaths(pod: Pod): string[] {
  const { spec } = pod;
  const mounts = [...spec.containers, ...spec.initContainers].flatMap(({ volumeMounts }) => volumeMounts ?? []);
  return spec.volumes.flatMap(({ name, hostPath }) => {
    const isWritable = mounts.some((mount) => mount.name === name && !mount.readOnly);
    const holdsData = hostPath && !NOT_DATA.test(hostPath.path) && !NOT_FILES.includes(hostPath.type ?? '');
    // An upgrade's Job and "kubectl debug" mount the whole host, and leave their pods behind.
    const wasForUpkeep = hostPath?.path === '/' && isFinished(pod);
    return isWritable && holdsData && !wasForUpkeep ? hostPath.path : [];
  });
}
