// What the API server needs in each object, and the copy leaves out.
import type { KindManifest } from '../kubernetes/api/resources.js';
import { CSI_DRIVER } from '../kubernetes/operators/volume-provisioner.js';
import type { CopiedObject } from './file.js';

const REVISION = 'deployment.kubernetes.io/revision';
const IMAGE = 'copy';

type Spec = NonNullable<CopiedObject['spec']>;

/** `newVolume` creates a cloud volume, and returns its id. */
export function manifestOf(object: CopiedObject, newVolume: (name: string) => number): KindManifest {
  const { kind, metadata, spec } = object;
  const manifest = { ...object, observed: undefined };
  if (kind === 'RuntimeClass') return { ...manifest, handler: IMAGE };
  if (!spec) return manifest;
  const completed = (more: object): KindManifest => ({ ...manifest, spec: { ...spec, ...more } });
  // Without images and commands, two revisions can look alike. This keeps a rollout that is under way as it is.
  const annotations = { [REVISION]: metadata.annotations?.[REVISION] };
  const template = spec.template && {
    metadata: { ...spec.template.metadata, annotations },
    spec: withImages(spec.template.spec),
  };
  switch (kind) {
    case 'Pod':
      return completed(withImages(spec));
    case 'StatefulSet':
    case 'DaemonSet':
      // The pods carry the hash of the original template, so a rolling update would replace them all.
      return completed({ template, updateStrategy: { type: 'OnDelete' } });
    case 'Job':
      return completed({ template, manualSelector: true });
    case 'CSINode':
      return completed({ drivers: spec.drivers?.map((driver) => ({ ...driver, nodeID: metadata.name })) ?? [] });
    case 'PersistentVolume': {
      if (!spec.csi) return completed({ hostPath: { path: '/copy' } });
      const volumeHandle = spec.csi.driver === CSI_DRIVER ? String(newVolume(metadata.name)) : metadata.name;
      return completed({ csi: { ...spec.csi, volumeHandle } });
    }
    default:
      return completed({ template });
  }
}

function withImages(spec: Pick<Spec, 'containers' | 'initContainers'>): object {
  const [containers, initContainers] = [spec.containers, spec.initContainers].map((some) =>
    some?.map((container) => ({ ...container, image: IMAGE })),
  );
  return { ...spec, containers, initContainers };
}
