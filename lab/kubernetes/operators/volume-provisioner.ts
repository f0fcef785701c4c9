import type { Claim, Node, Volume } from '../api/objects.js';
import { parseQuantity } from '../api/quantity.js';
import { forEach, Reconciler } from '../api/reconciler.js';
import type { KindManifest } from '../api/resources.js';
import type { Store } from '../api/store.js';
import { LOCATION_LABEL } from '../kubelet/profile.js';
import type { CloudVolumes } from '../lab-cluster.js';

export const CSI_DRIVER = 'csi.hetzner.cloud';
/** A real kubelet would need the CSI driver's node plugin. The virtual machines have a script under this name instead. */
const FLEX_DRIVER = 'lab/hcloud';
export const CLOUD_CLASS = 'hcloud-volumes';
const LOCAL_CLASS = 'local-path';
const SMALLEST_VOLUME_GB = 10;

export const STORAGE_CLASSES: readonly KindManifest[] = [
  { name: CLOUD_CLASS, provisioner: CSI_DRIVER, isDefault: false },
  { name: LOCAL_CLASS, provisioner: 'rancher.io/local-path', isDefault: true },
].map(({ name, provisioner, isDefault }) => ({
  kind: 'StorageClass',
  metadata: { name, annotations: { 'storageclass.kubernetes.io/is-default-class': String(isDefault) } },
  provisioner,
  volumeBindingMode: 'WaitForFirstConsumer',
}));

/** Makes a volume for each claim that the scheduler has found a node for: tied to its location, or to the node itself. */
export function provisionVolumes(store: Store, cloud: CloudVolumes, hasRealNodes: boolean): void {
  const cloudIds = new Map<string, number>();

  function cloudSource(name: string, { metadata, spec }: Claim, location: string): object {
    const sizeGb = Math.max(SMALLEST_VOLUME_GB, Math.ceil(parseQuantity(spec.resources.requests.storage) / 1024 ** 3));
    const labels = {
      'managed-by': 'csi-driver',
      'pv-name': name,
      'pvc-name': metadata.name,
      'pvc-namespace': metadata.namespace ?? '',
    };
    const id = cloudIds.get(name) ?? cloud.createVolume({ name, sizeGb, location, labels });
    cloudIds.set(name, id);
    return {
      ...(hasRealNodes
        ? { flexVolume: { driver: FLEX_DRIVER, options: { id: String(id) } } }
        : { csi: { driver: CSI_DRIVER, volumeHandle: String(id), fsType: 'ext4' } }),
      ...tiedTo(LOCATION_LABEL, location),
    };
  }

  function source(name: string, claim: Claim, node: Node): object | undefined {
    const location = node.metadata.labels?.[LOCATION_LABEL];
    if (claim.spec.storageClassName === CLOUD_CLASS && location) return cloudSource(name, claim, location);
    if (claim.spec.storageClassName !== LOCAL_CLASS) return undefined;
    const local = { path: `/var/lib/rancher/k3s/storage/${name}` };
    return { local, ...tiedTo('kubernetes.io/hostname', node.metadata.name) };
  }

  async function provision(claim: Claim): Promise<void> {
    const { uid, namespace, annotations } = claim.metadata;
    const name = `pvc-${uid}`;
    const node = store.nodes.get(annotations?.['volume.kubernetes.io/selected-node']);
    const where = node && !claim.spec.volumeName && !store.volumes.get(name) && source(name, claim, node);
    if (!where) return;
    await store.volumes.create({
      metadata: { name },
      spec: {
        ...where,
        storageClassName: claim.spec.storageClassName,
        capacity: claim.spec.resources.requests,
        accessModes: ['ReadWriteOnce'],
        claimRef: { apiVersion: 'v1', kind: 'PersistentVolumeClaim', namespace, name: claim.metadata.name, uid },
      },
    });
  }

  store.claims.on('change', new Reconciler(store, () => forEach(store.claims.all(), provision)).wake);
}

/** The id of the cloud volume behind a PersistentVolume, if there is one. */
export function cloudIdOf({ spec: { csi, flexVolume } }: Volume): string | undefined {
  if (flexVolume?.driver === FLEX_DRIVER) return flexVolume.options?.id;
  return csi?.driver === CSI_DRIVER ? csi.volumeHandle : undefined;
}

function tiedTo(key: string, value: string): object {
  const matchExpressions = [{ key, operator: 'In', values: [value] }];
  return { nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions }] } } };
}
