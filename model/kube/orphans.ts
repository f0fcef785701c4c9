import { type Attachment, claimOf, claimsOf, isFinished } from './objects.js';
import type { ClusterView } from './view.js';

/**
 * Attachments that nothing depends on: no pod on their node uses the volume, the kubelet has not mounted it,
 * and no pod elsewhere waits for it. That last is what tells an orphan from a detach that is stuck.
 */
export function orphanedAttachments(view: ClusterView): Attachment[] {
  const volumes = new Map(view.volumes.map((volume) => [volume.metadata.name, volume]));
  const living = view.pods.filter((pod) => !isFinished(pod));
  const awaited = new Set(living.filter((pod) => pod.status.phase === 'Pending').flatMap(claimsOf));
  const used = new Set([
    ...living.flatMap((pod) => claimsOf(pod).map((claim) => `${pod.spec.nodeName ?? ''} ${claim}`)),
    ...view.nodes.flatMap((node) => node.status.volumesInUse.map((mount) => `${node.metadata.name} ${mount}`)),
  ]);
  return view.attachments.filter(({ spec: { nodeName, source } }) => {
    const volume = volumes.get(source.persistentVolumeName ?? '');
    if (!volume) return true;
    const { csi } = volume.spec;
    const claim = claimOf(volume) ?? '';
    const mounted = csi !== undefined && used.has(`${nodeName} kubernetes.io/csi/${csi.driver}^${csi.volumeHandle}`);
    return !mounted && !used.has(`${nodeName} ${claim}`) && !awaited.has(claim);
  });
}
