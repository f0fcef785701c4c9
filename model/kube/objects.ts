// The Kubernetes objects that we read, cut down to the fields that we use.
import { z } from 'zod';
import { conditionsSchema, listOf, metadataSchema, optionalText, stringMap } from './metadata.js';
import { labelSelectorSchema, nodeSelectorSchema } from './selector.js';

export * from './metadata.js';
export * from './node.js';
export * from './pod.js';

const metadata = metadataSchema;
const count = z.number().default(0);
const countOrPercent = z.union([z.number(), z.string()]).optional();

export const workloadSchema = z.object({
  kind: z.enum(['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet']),
  metadata: metadata.extend({ managedFields: z.array(z.object({ manager: z.string().optional() })).nullish() }),
  spec: z.object({
    replicas: z.number().default(1),
    strategy: z
      .object({ type: z.string().optional(), rollingUpdate: z.object({ maxSurge: countOrPercent }).optional() })
      .optional(),
    updateStrategy: z.object({ type: z.string().optional() }).optional(),
    template: z
      .object({
        spec: z.object({ nodeName: optionalText, schedulingGates: z.array(z.object({})).nullish() }).prefault({}),
      })
      .prefault({}),
  }),
  status: z
    .object({
      observedGeneration: count,
      desiredNumberScheduled: count,
      updateRevision: z.string().optional(),
      conditions: conditionsSchema.optional(),
    })
    .prefault({}),
});

export const budgetSchema = z.object({
  metadata,
  spec: z.object({
    selector: labelSelectorSchema.nullish(),
    minAvailable: countOrPercent,
    maxUnavailable: countOrPercent,
    unhealthyPodEvictionPolicy: optionalText,
  }),
  status: z
    .object({
      disruptionsAllowed: count,
      expectedPods: count,
      disruptedPods: z.record(z.string(), z.unknown()).nullish(),
      conditions: conditionsSchema,
    })
    .prefault({}),
});

export const volumeSchema = z.object({
  metadata,
  spec: z.object({
    accessModes: z.array(z.string()).nullish(),
    claimRef: z.object({ namespace: z.string().default(''), name: z.string().default('') }).optional(),
    csi: z.object({ driver: z.string(), volumeHandle: z.string() }).optional(),
    local: z.object({}).optional(),
    hostPath: z.object({}).optional(),
    nodeAffinity: z.object({ required: nodeSelectorSchema.optional() }).optional(),
  }),
});

export const attachmentSchema = z.object({
  metadata,
  spec: z.object({ nodeName: z.string(), source: z.object({ persistentVolumeName: optionalText }) }),
  status: z.object({ detachError: z.object({ message: optionalText }).optional() }).prefault({}),
});

const loadBalancerStatus = z
  .object({
    loadBalancer: z.object({ ingress: listOf(z.object({ ip: optionalText, hostname: optionalText })) }).prefault({}),
  })
  .prefault({});

export const serviceSchema = z.object({
  metadata,
  spec: z.object({
    type: z.string().optional(),
    externalTrafficPolicy: z.string().optional(),
    selector: stringMap,
    ports: z.array(z.object({ name: z.string().optional(), port: z.number() })).nullish(),
    clusterIPs: listOf(z.string()),
    externalIPs: listOf(z.string()),
  }),
  status: loadBalancerStatus,
});

const ingressBackend = z.object({ service: z.object({ name: z.string() }).optional() });

export const ingressSchema = z.object({
  metadata,
  spec: z.object({
    defaultBackend: ingressBackend.optional(),
    rules: listOf(
      z.object({
        host: optionalText,
        http: z.object({ paths: listOf(z.object({ backend: ingressBackend })) }).optional(),
      }),
    ),
  }),
});

export const leaseSchema = z.object({
  metadata,
  spec: z
    .object({
      holderIdentity: optionalText,
      leaseDurationSeconds: z.number().optional(),
      acquireTime: optionalText,
      renewTime: optionalText,
    })
    .prefault({}),
});

export const eventSchema = z
  .object({
    metadata,
    type: z.string().default('Normal'),
    reason: z.string().default(''),
    message: z.string().default(''),
    lastTimestamp: optionalText,
    eventTime: optionalText,
  })
  .transform(({ metadata, type, reason, message, lastTimestamp, eventTime }) => ({
    time: lastTimestamp ?? eventTime ?? metadata.creationTimestamp ?? '',
    type,
    reason,
    message,
  }));

const bytes = z.number().optional();
const filesystemStats = z.object({ availableBytes: bytes, capacityBytes: bytes, usedBytes: bytes });
const memoryStats = z.object({ availableBytes: bytes, workingSetBytes: bytes });
const cpuStats = z.object({ usageNanoCores: z.number().optional() });
const stalls = z.object({ full: z.object({ avg300: z.number() }).optional() });

/** The kubelet's `/stats/summary`. A kubelet that has just started leaves figures out. */
export const statsSummarySchema = z.object({
  node: z.object({
    nodeName: z.string(),
    cpu: cpuStats.optional(),
    memory: memoryStats.extend({ psi: stalls.optional() }).optional(),
    fs: filesystemStats.optional(),
  }),
  pods: listOf(
    z.object({
      podRef: z.object({ namespace: z.string(), name: z.string() }),
      cpu: cpuStats.optional(),
      memory: memoryStats.optional(),
      'ephemeral-storage': filesystemStats.optional(),
    }),
  ),
});

/** The kubelet's `/configz`. Keys that are not named here are kept, unchecked. */
export const configzSchema = z
  .object({
    kubeletconfig: z.looseObject({
      cpuManagerPolicy: optionalText,
      memoryManagerPolicy: optionalText,
      kubeReserved: stringMap,
      systemReserved: stringMap,
      evictionHard: stringMap,
      evictionSoft: stringMap,
      evictionSoftGracePeriod: stringMap,
      evictionMinimumReclaim: stringMap,
      evictionMaxPodGracePeriod: count,
    }),
  })
  .transform(({ kubeletconfig }) => kubeletconfig);

export type Workload = z.output<typeof workloadSchema>;
export type Budget = z.output<typeof budgetSchema>;
export type Volume = z.output<typeof volumeSchema>;
export type Attachment = z.output<typeof attachmentSchema>;
export type Service = z.output<typeof serviceSchema>;
export type Ingress = z.output<typeof ingressSchema>;
export type Lease = z.output<typeof leaseSchema>;
export type KubeEvent = z.output<typeof eventSchema>;
export type StatsSummary = z.output<typeof statsSummarySchema>;
export type Configz = z.output<typeof configzSchema>;

/** `namespace/name` of the claim that a PersistentVolume is bound to. */
export function claimOf({ spec: { claimRef } }: Volume): string | undefined {
  return claimRef && `${claimRef.namespace}/${claimRef.name}`;
}
