import { type DrainScope, evictablePods } from './eviction.js';
import { claimOf, claimsOf, isFinished } from './objects.js';
import { orphanedAttachments } from './orphans.js';
import { type ClusterView, podsOn } from './view.js';

/**
 * The volumes of evicted pods that are still attached to the node, one line each. Those of pods that stay are left out,
 * and so are orphans: attachments that the baseline found unused, or whose PersistentVolume is gone.
 */
export function attachmentsToWaitFor(view: ClusterView, nodeName: string, scope: DrainScope = {}): string[] {
  const leaving = new Set(evictablePods(view, nodeName, scope));
  const staying = podsOn(view, nodeName).filter((pod) => !isFinished(pod) && !leaving.has(pod));
  const keptClaims = new Set<string | undefined>(staying.flatMap(claimsOf));
  const claimByVolume = new Map(view.volumes.map((volume) => [volume.metadata.name, claimOf(volume)]));
  const unused = new Set(orphanedAttachments(view));
  const unusedAtStart = new Set(scope.baseline?.orphans);

  return view.attachments.flatMap((attachment) => {
    const volume = attachment.spec.source.persistentVolumeName ?? attachment.metadata.name;
    const claim = claimByVolume.get(volume);
    const isOrphan = unused.has(attachment) && (claim === undefined || unusedAtStart.has(attachment.metadata.name));
    if (attachment.spec.nodeName !== nodeName || isOrphan || keptClaims.has(claim)) return [];
    const error = attachment.status.detachError?.message;
    return [`volume ${volume}${claim ? ` (${claim})` : ''} is still attached${error ? `: ${error}` : ''}`];
  });
}

/** A pod's replacement cannot start until its volume has left the node. */
export function detachErrorsOn({ attachments }: ClusterView, nodeName: string): string[] {
  return attachments.flatMap(({ metadata, spec, status: { detachError } }) =>
    spec.nodeName === nodeName && detachError?.message
      ? `volume ${spec.source.persistentVolumeName ?? metadata.name} does not detach: ${detachError.message}`
      : [],
  );
}
