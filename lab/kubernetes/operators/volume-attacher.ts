import { createHash } from 'node:crypto';
import type { Faults } from '../../faults.js';
import type { Machine } from '../../machine.js';
import { claimsOf, isFinished, type Pod, type Volume } from '../api/objects.js';
import { forEach, Reconciler } from '../api/reconciler.js';
import type { Store } from '../api/store.js';
import type { CloudVolumes } from '../lab-cluster.js';
import { cloudIdOf, CSI_DRIVER } from './volume-provisioner.js';

/**
 * Keeps each cloud volume on the node of the pod that mounts it, and on one node at a time. An attachment that it did
 * not name is left alone, so a test can make an orphan.
 */
export function attachVolumes(
  store: Store,
  cloud: CloudVolumes,
  faults: Faults,
  machineOf: (node: string) => Machine | undefined,
): void {
  /** Where each volume really is. After a restore, the VolumeAttachments may say otherwise. */
  const serverOf = new Map<number, number>();
  const reconciler = new Reconciler(store, () => forEach(store.volumes.all().filter(isCloudVolume), place));

  async function place(volume: Volume): Promise<void> {
    const id = Number(cloudIdOf(volume));
    const wanted = store
      .podsWithClaims()
      .filter((pod) => mayHaveMounted(pod, volume) && volumesOf(store, pod).includes(volume))
      .flatMap((pod) => pod.spec.nodeName ?? []);
    const attachment = store.attachments
      .all()
      .find(({ metadata, spec }) => metadata.name === attachmentName(volume, spec.nodeName));
    if (!attachment) {
      if (wanted[0] !== undefined) await requestAttachment(store, volume, wanted[0]);
      return;
    }

    const machine = machineOf(attachment.spec.nodeName)?.identity;
    if (wanted.includes(attachment.spec.nodeName)) {
      if (!machine || !moveTo(id, machine.id) || attachment.status?.attached) return;
      await store.attachments.patchStatus(attachment, { attached: true });
    } else if (!faults.isOn('volume-stuck', machine?.name) && moveTo(id, undefined)) {
      await store.attachments.delete(attachment);
    }
  }

  /** False while a server is locked. It will then be tried again. */
  function moveTo(id: number, serverId: number | undefined): boolean {
    if (serverOf.get(id) === serverId) return true;
    if (serverOf.has(id) && cloud.detachVolume(id)) serverOf.delete(id);
    if (!serverOf.has(id) && serverId !== undefined && cloud.attachVolume(id, serverId)) serverOf.set(id, serverId);
    if (serverOf.get(id) === serverId) return true;
    reconciler.wakeSoon();
    return false;
  }

  store.pods.on('change', (pod) => claimsOf(pod).length > 0 && reconciler.wake());
  for (const collection of [store.claims, store.volumes, store.attachments]) collection.on('change', reconciler.wake);
  faults.on('change', reconciler.wake);
}

/** Whether each of the pod's claims is bound and, if it is a cloud volume, attached to the pod's node. */
export function hasItsVolumes(store: Store, pod: Pod): boolean {
  const attached = (volume: Volume): boolean =>
    store.attachments.get(attachmentName(volume, pod.spec.nodeName ?? ''))?.status?.attached === true;
  return volumesOf(store, pod).every((volume) => volume && (!isCloudVolume(volume) || attached(volume)));
}

/** A real kubelet reports a pod as finished before it unmounts, and removes a terminating pod only afterwards. */
function mayHaveMounted(pod: Pod, { spec }: Volume): boolean {
  return !isFinished(pod) || (spec.flexVolume !== undefined && pod.metadata.deletionTimestamp !== undefined);
}

function requestAttachment(store: Store, volume: Volume, nodeName: string): Promise<void> {
  return store.attachments.create({
    metadata: { name: attachmentName(volume, nodeName) },
    spec: { attacher: CSI_DRIVER, nodeName, source: { persistentVolumeName: volume.metadata.name } },
  });
}

function volumesOf(store: Store, pod: Pod): (Volume | undefined)[] {
  return claimsOf(pod).map((claim) => store.volumes.get(store.claims.get(claim)?.spec.volumeName));
}

function isCloudVolume(volume: Volume): boolean {
  return cloudIdOf(volume) !== undefined;
}

/** The name that Kubernetes's own controller would choose. */
function attachmentName(volume: Volume, node: string): string {
  const identity = `${cloudIdOf(volume) ?? ''}${CSI_DRIVER}${node}`;
  return `csi-${createHash('sha256').update(identity).digest('hex')}`;
}
