// Pod Security judges a pod only when it is created, so a running pod can be below its namespace's standard.
// The copy cannot show that, because its pods have no security context. These are the standards' commonest checks.
import { z } from 'zod';
import { listOf, metadataSchema } from '../kube/metadata.js';
import { nameOf } from '../kube/objects.js';
import type { RawObjects } from './allowed.js';

const ENFORCE = 'pod-security.kubernetes.io/enforce';
const BASELINE_CAPABILITIES = [
  ...['AUDIT_WRITE', 'CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'FSETID', 'KILL', 'MKNOD', 'NET_BIND_SERVICE'],
  ...['SETFCAP', 'SETGID', 'SETPCAP', 'SETUID', 'SYS_CHROOT'],
];

const flag = z.boolean().optional();
const securityContext = z
  .object({
    privileged: flag,
    allowPrivilegeEscalation: flag,
    runAsNonRoot: flag,
    runAsUser: z.number().optional(),
    seccompProfile: z.object({ type: z.string() }).optional(),
    capabilities: z.object({ add: listOf(z.string()), drop: listOf(z.string()) }).prefault({}),
  })
  .prefault({});
const containers = listOf(z.object({ securityContext, ports: listOf(z.object({ hostPort: z.number().optional() })) }));
const specSchema = z.object({
  hostNetwork: flag,
  hostPID: flag,
  hostIPC: flag,
  securityContext,
  containers,
  initContainers: containers,
  volumes: listOf(z.object({ hostPath: z.object({}).optional() })),
});
const namespaceSchema = z.object({ metadata: metadataSchema });
const podSchema = z.object({ metadata: metadataSchema, spec: specSchema });

type Spec = z.output<typeof specSchema>;

/** The pods, as `namespace/name`, that their namespace would not admit now, unless the API server exempts them. */
export function podsBelowTheirStandard(raw: RawObjects): string[] {
  const namespaces = raw.Namespace.map((each) => namespaceSchema.parse(each).metadata);
  const levels = new Map(namespaces.map(({ name, labels }) => [name, labels[ENFORCE]]));
  return raw.Pod.map((each) => podSchema.parse(each))
    .filter(({ metadata, spec }) => {
      const level = levels.get(metadata.namespace);
      if (level === 'restricted') return !isBaseline(spec) || !isRestricted(spec);
      return level === 'baseline' && !isBaseline(spec);
    })
    .map(nameOf);
}

function isBaseline(spec: Spec): boolean {
  const all = [...spec.containers, ...spec.initContainers];
  const usesHost =
    [spec.hostNetwork, spec.hostPID, spec.hostIPC].includes(true) ||
    spec.volumes.some(({ hostPath }) => hostPath) ||
    all.some(({ ports }) => ports.some(({ hostPort }) => hostPort));
  return (
    !usesHost &&
    [spec, ...all].every(
      ({ securityContext: { privileged, seccompProfile, capabilities } }) =>
        !privileged &&
        seccompProfile?.type !== 'Unconfined' &&
        capabilities.add.every((name) => BASELINE_CAPABILITIES.includes(name)),
    )
  );
}

function isRestricted(spec: Spec): boolean {
  return [...spec.containers, ...spec.initContainers].every(({ securityContext: own }) => {
    const { runAsNonRoot, runAsUser, seccompProfile } = { ...spec.securityContext, ...own };
    return (
      runAsNonRoot === true &&
      runAsUser !== 0 &&
      seccompProfile !== undefined &&
      own.allowPrivilegeEscalation === false &&
      own.capabilities.drop.includes('ALL') &&
      own.capabilities.add.every((name) => name === 'NET_BIND_SERVICE')
    );
  });
}
