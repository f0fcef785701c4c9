// Pod Security judges a pod only when it is created, so a running pod can be below its namespace's standard.
// The copy cannot show that, because its pods have no security context.
import { z } from 'zod';
import { controllerOf, metadataSchema, nameOf, optionalText } from '../kube/metadata.js';
import { meetsStandard, securedPodSchema, type SecuredPod } from '../kube/pod-standards.js';
import type { RawObjects } from './allowed.js';

const ENFORCE = 'pod-security.kubernetes.io/enforce';

const objectSchema = z.object({ metadata: metadataSchema });
const ownerSchema = objectSchema.extend({
  spec: z.object({ template: securedPodSchema }),
  status: z.object({ updateRevision: optionalText }).prefault({}),
});

/** The pods, as `namespace/name`, whose replacement their namespace would not admit, unless the API server exempts it. */
export function podsBelowTheirStandard(raw: RawObjects): string[] {
  const namespaces = new Map(
    raw.Namespace.map((each) => objectSchema.parse(each).metadata).map(({ name, labels }) => [name, labels]),
  );
  const newerTemplateOf = newerTemplatesIn(raw);
  return raw.Pod.flatMap((each) => {
    const pod = objectSchema.parse(each);
    const labels = namespaces.get(pod.metadata.namespace) ?? {};
    const minor = Number(/^v1\.(\d+)$/.exec(labels[`${ENFORCE}-version`] ?? '')?.[1] ?? Infinity);
    // The running pod counts too, for what admission has added to it, such as a sidecar.
    const candidates = [securedPodSchema.parse(each), ...newerTemplateOf(pod)];
    return candidates.every((one) => meetsStandard(one, labels[ENFORCE], minor)) ? [] : nameOf(pod);
  });
}

/** A pod's template, if that may have changed since the pod was created. A Deployment never changes a ReplicaSet's. */
function newerTemplatesIn(raw: RawObjects): (pod: z.output<typeof objectSchema>) => SecuredPod[] {
  const owners = new Map<string, z.output<typeof ownerSchema>>(
    (['StatefulSet', 'ReplicaSet'] as const).flatMap((kind) =>
      raw[kind]
        .map((each) => ownerSchema.parse(each))
        .filter((owner) => kind === 'StatefulSet' || !controllerOf(owner))
        .map((owner) => [`${kind} ${nameOf(owner)}`, owner] as const),
    ),
  );
  return (pod) => {
    const { namespace, labels } = pod.metadata;
    const { kind = '', name = '' } = controllerOf(pod) ?? {};
    const owner = owners.get(`${kind} ${namespace}/${name}`);
    const isCurrent = kind === 'StatefulSet' && labels['controller-revision-hash'] === owner?.status.updateRevision;
    return owner && !isCurrent ? [owner.spec.template] : [];
  };
}
