import { z } from 'zod';
import { conditionsSchema, isTerminating, listOf, metadataSchema, optionalText, stringMap } from './metadata.js';
import { isReady } from './node.js';
import { labelSelectorSchema, nodeSelectorSchema } from './selector.js';

const resourcesSchema = z.object({ requests: stringMap }).prefault({});

const containerSchema = z.object({
  name: z.string(),
  image: z.string().optional(),
  volumeMounts: z.array(z.object({ name: z.string(), readOnly: z.boolean().optional() })).nullish(),
  restartPolicy: optionalText,
  stdin: z.boolean().optional(),
  resources: resourcesSchema,
  ports: listOf(
    z.object({ hostPort: z.number().optional(), hostIP: z.string().optional(), protocol: z.string().default('TCP') }),
  ),
});

const terminatedSchema = z.object({
  exitCode: z.number().optional(),
  reason: optionalText,
  startedAt: optionalText,
  finishedAt: optionalText,
});

const containerStateSchema = z
  .object({
    waiting: z.object({ reason: optionalText, message: z.string().optional() }).optional(),
    running: z.object({ startedAt: optionalText }).optional(),
    terminated: terminatedSchema.optional(),
  })
  .prefault({});

const containerStatusSchema = z.object({
  name: z.string(),
  restartCount: z.number().default(0),
  state: containerStateSchema,
  lastState: containerStateSchema,
});

const affinityTermSchema = z.object({
  labelSelector: labelSelectorSchema.nullish(),
  namespaces: listOf(z.string()),
  namespaceSelector: labelSelectorSchema.nullish(),
  topologyKey: z.string(),
});

const podAffinitySchema = z.object({ requiredDuringSchedulingIgnoredDuringExecution: listOf(affinityTermSchema) });

const affinitySchema = z.object({
  nodeAffinity: z.object({ requiredDuringSchedulingIgnoredDuringExecution: nodeSelectorSchema.nullish() }).optional(),
  podAffinity: podAffinitySchema.optional(),
  podAntiAffinity: podAffinitySchema.optional(),
});

const spreadSchema = z.object({
  topologyKey: z.string(),
  maxSkew: z.number(),
  whenUnsatisfiable: z.string(),
  labelSelector: labelSelectorSchema.nullish(),
  matchLabelKeys: listOf(z.string()),
  minDomains: z.number().nullish(),
  nodeAffinityPolicy: z.string().nullish(),
  nodeTaintsPolicy: z.string().default('Ignore'),
});

const tolerationSchema = z.object({
  key: z.string().default(''),
  operator: z.string().default('Equal'),
  value: z.string().default(''),
  effect: z.string().default(''),
});

const volumeSchema = z.object({
  name: z.string(),
  emptyDir: z.object({}).optional(),
  ephemeral: z.object({}).optional(),
  hostPath: z.object({ path: z.string(), type: z.string().optional() }).optional(),
  iscsi: z.object({}).optional(),
  rbd: z.object({}).optional(),
  persistentVolumeClaim: z.object({ claimName: z.string() }).optional(),
});

export const podSchema = z.object({
  metadata: metadataSchema,
  spec: z.object({
    nodeName: optionalText,
    hostname: optionalText,
    restartPolicy: z.string().optional(),
    serviceAccountName: z.string().optional(),
    imagePullSecrets: z.array(z.object({ name: z.string().optional() })).nullish(),
    schedulerName: z.string().optional(),
    priority: z.number().optional(),
    preemptionPolicy: z.string().optional(),
    resourceClaims: z.array(z.object({})).nullish(),
    nodeSelector: stringMap,
    affinity: affinitySchema.optional(),
    topologySpreadConstraints: listOf(spreadSchema),
    tolerations: listOf(tolerationSchema),
    containers: listOf(containerSchema),
    initContainers: listOf(containerSchema),
    overhead: stringMap,
    resources: resourcesSchema,
    volumes: listOf(volumeSchema),
  }),
  status: z
    .object({
      phase: z.string().default('Pending'),
      reason: optionalText,
      message: z.string().optional(),
      conditions: conditionsSchema,
      containerStatuses: listOf(containerStatusSchema),
      initContainerStatuses: listOf(containerStatusSchema),
    })
    .prefault({}),
});

export type Pod = z.output<typeof podSchema>;
export type AffinityTerm = z.output<typeof affinityTermSchema>;
export type Spread = z.output<typeof spreadSchema>;

export const CORDON_TAINT = { key: 'node.kubernetes.io/unschedulable', value: '', effect: 'NoSchedule' };

export function isFinished(pod: Pod): boolean {
  return pod.status.phase === 'Succeeded' || pod.status.phase === 'Failed';
}

/** Neither finished nor terminating. */
export function isActive(pod: Pod): boolean {
  return !isFinished(pod) && !isTerminating(pod);
}

/** Ready, and not on its way out. */
export function isServing(pod: Pod): boolean {
  return isReady(pod) && isActive(pod);
}

export function tolerates(pod: Pod, taint: { key: string; value: string; effect: string }): boolean {
  return pod.spec.tolerations.some(
    ({ key, operator, value, effect }) =>
      (effect === '' || effect === taint.effect) &&
      (key === '' || key === taint.key) &&
      (operator === 'Exists' || value === taint.value),
  );
}

/** `namespace/name` of each PersistentVolumeClaim that the pod mounts. */
export function claimsOf({ metadata, spec }: Pod): string[] {
  return spec.volumes.flatMap(({ name, ephemeral, persistentVolumeClaim }) => {
    const claim = ephemeral ? `${metadata.name}-${name}` : persistentVolumeClaim?.claimName;
    return claim === undefined ? [] : [`${metadata.namespace}/${claim}`];
  });
}
