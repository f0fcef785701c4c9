// The allow-list: every field of a Kubernetes object that a copy may hold. Parsing drops each field that is not named here.
// A field belongs here only if it affects scheduling or eviction, and cannot hold free text.
import { z } from 'zod';
import { MIRROR_ANNOTATION } from '../kube/eviction.js';

type Optional<Value> = z.ZodOptional<z.ZodType<Value | undefined>>;

const optional = <Schema extends z.ZodType>(schema: Schema): Optional<z.output<Schema>> =>
  schema
    .nullable()
    .transform((value) => value ?? undefined)
    .optional();
const list = <Item extends z.ZodType>(item: Item): Optional<z.output<Item>[]> => optional(z.array(item));

/** A name, a label, a quantity or one of a fixed set of words. The API server has checked which. */
const word = optional(z.string());
const words = list(z.string());
const wordMap = optional(z.record(z.string(), z.string()));
const number = optional(z.number());
const flag = optional(z.boolean());
const countOrPercent = optional(z.union([z.number(), z.string()]));

const NUMERIC = /^-?\d{1,10}$/;
const BOOLEAN = /^(true|false)$/i;

/** An annotation can hold any text, so each is kept only with a value of its expected form. */
const ANNOTATIONS = new Map([
  ['batch.kubernetes.io/job-completion-index', NUMERIC],
  ['batch.kubernetes.io/job-index-failure-count', NUMERIC],
  ['cluster-autoscaler.kubernetes.io/safe-to-evict', BOOLEAN],
  ['controller.kubernetes.io/pod-deletion-cost', NUMERIC],
  ['deployment.kubernetes.io/revision', NUMERIC],
  ['karpenter.sh/do-not-disrupt', BOOLEAN],
]);

const annotations = wordMap.transform((all = {}) => {
  const kept = Object.entries(all).filter(([key, value]) => ANNOTATIONS.get(key)?.test(value));
  // Its value is a hash of the static pod's whole manifest.
  if (MIRROR_ANNOTATION in all) kept.push([MIRROR_ANNOTATION, 'true']);
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
});

const metadata = z.object({
  name: z.string(),
  namespace: word,
  labels: wordMap,
  annotations,
  ownerReferences: list(z.object({ apiVersion: z.string(), kind: z.string(), name: z.string(), controller: flag })),
});
/** For the kinds that nothing selects, and whose owner makes no difference. */
const nameOnly = metadata.pick({ name: true, namespace: true });

const requirements = list(z.object({ key: z.string(), operator: z.string(), values: words }));
const labelSelector = optional(z.object({ matchLabels: wordMap, matchExpressions: requirements }));
const nodeTerm = z.object({ matchExpressions: requirements, matchFields: requirements });
const nodeSelector = optional(z.object({ nodeSelectorTerms: list(nodeTerm) }));
const tolerations = list(z.object({ key: word, operator: word, value: word, effect: word, tolerationSeconds: number }));
const resources = optional(z.object({ requests: wordMap, limits: wordMap }));

const podTerm = z.object({
  labelSelector,
  namespaces: words,
  namespaceSelector: labelSelector,
  topologyKey: word,
  matchLabelKeys: words,
  mismatchLabelKeys: words,
});
const podAffinity = optional(
  z.object({
    requiredDuringSchedulingIgnoredDuringExecution: list(podTerm),
    preferredDuringSchedulingIgnoredDuringExecution: list(z.object({ weight: number, podAffinityTerm: podTerm })),
  }),
);
const nodeAffinity = optional(
  z.object({
    requiredDuringSchedulingIgnoredDuringExecution: nodeSelector,
    preferredDuringSchedulingIgnoredDuringExecution: list(z.object({ weight: number, preference: nodeTerm })),
  }),
);
const spread = z.object({
  maxSkew: number,
  topologyKey: word,
  whenUnsatisfiable: word,
  labelSelector,
  minDomains: number,
  nodeAffinityPolicy: word,
  nodeTaintsPolicy: word,
  matchLabelKeys: words,
});

/** With `hostNetwork`, every container port takes a port of the node. */
const ports = list(z.object({ containerPort: number, hostPort: number, protocol: word }));
const container = z.object({ name: z.string(), resources, ports, restartPolicy: word, stdin: flag });
/** Addresses are not copied, and without them the API server refuses a pod that opens a host port twice. */
const containers = list(container).transform((all) => {
  const opened = new Set<string>();
  const isFirst = (port: string): boolean => !opened.has(port) && Boolean(opened.add(port));
  return all?.map((each) => ({
    ...each,
    ports: each.ports?.filter(({ hostPort, protocol = 'TCP' }) => !hostPort || isFirst(`${hostPort}/${protocol}`)),
  }));
});

const volumes = list(
  z.object({
    name: z.string(),
    persistentVolumeClaim: optional(z.object({ claimName: z.string() })),
    emptyDir: optional(z.object({})),
  }),
).transform((all) => all?.filter(({ persistentVolumeClaim, emptyDir }) => persistentVolumeClaim ?? emptyDir));

const podSpec = z.object({
  nodeName: word,
  nodeSelector: wordMap,
  affinity: optional(z.object({ nodeAffinity, podAffinity, podAntiAffinity: podAffinity })),
  topologySpreadConstraints: list(spread),
  tolerations,
  hostNetwork: flag,
  schedulingGates: list(z.object({ name: z.string() })),
  priorityClassName: word,
  runtimeClassName: word,
  restartPolicy: word,
  terminationGracePeriodSeconds: number,
  resources,
  containers,
  initContainers: containers,
  volumes,
});

const template = z.object({ metadata: z.object({ labels: wordMap }).prefault({}), spec: podSpec });
const controller = z.object({ replicas: number, selector: labelSelector, template });
const claimSpec = z.object({
  accessModes: words,
  storageClassName: word,
  volumeName: word,
  volumeMode: word,
  resources,
});

const failureRule = z.object({
  action: word,
  onExitCodes: optional(z.object({ containerName: word, operator: word, values: list(z.number()) })),
  onPodConditions: list(z.object({ type: word, status: word })),
});

export const ALLOWED = {
  Namespace: z.object({ metadata: metadata.pick({ name: true, labels: true }) }),
  PriorityClass: z.object({ metadata: nameOnly, value: number, globalDefault: flag, preemptionPolicy: word }),
  RuntimeClass: z.object({
    metadata: nameOnly,
    overhead: optional(z.object({ podFixed: wordMap })),
    scheduling: optional(z.object({ nodeSelector: wordMap, tolerations })),
  }),
  CSINode: z.object({
    metadata: nameOnly,
    spec: z.object({ drivers: list(z.object({ name: word, allocatable: optional(z.object({ count: number })) })) }),
  }),
  PersistentVolume: z.object({
    metadata: metadata.pick({ name: true, labels: true }),
    spec: z.object({
      capacity: wordMap,
      accessModes: words,
      storageClassName: word,
      volumeMode: word,
      claimRef: optional(z.object({ namespace: word, name: word })),
      csi: optional(z.object({ driver: z.string() })),
      nodeAffinity: optional(z.object({ required: nodeSelector })),
    }),
  }),
  PersistentVolumeClaim: z.object({ metadata: nameOnly, spec: claimSpec }),
  Service: z.object({
    metadata: nameOnly,
    spec: z
      .object({
        type: word,
        selector: wordMap,
        externalTrafficPolicy: word,
        ports: list(z.object({ name: word, port: number, protocol: word })),
      })
      // A ClusterIP Service may have a traffic policy only together with external IPs, which are not copied.
      .transform((spec) => (spec.type === 'ClusterIP' ? { ...spec, externalTrafficPolicy: undefined } : spec)),
  }),
  /** CloudNativePG's. */
  Cluster: z.object({
    metadata: nameOnly,
    spec: z.object({
      instances: number,
      enablePDB: flag,
      nodeMaintenanceWindow: optional(z.object({ inProgress: flag, reusePVC: flag })),
    }),
  }),
  Deployment: z.object({
    metadata,
    spec: controller.extend({
      paused: flag,
      strategy: optional(
        z.object({
          type: word,
          rollingUpdate: optional(z.object({ maxSurge: countOrPercent, maxUnavailable: countOrPercent })),
        }),
      ),
    }),
  }),
  ReplicaSet: z.object({ metadata, spec: controller }),
  StatefulSet: z.object({
    metadata,
    spec: controller.extend({
      podManagementPolicy: word,
      ordinals: optional(z.object({ start: number })),
      volumeClaimTemplates: list(z.object({ metadata: metadata.pick({ name: true }), spec: claimSpec })),
    }),
  }),
  DaemonSet: z.object({ metadata, spec: controller.omit({ replicas: true }) }),
  Job: z.object({
    metadata,
    spec: z.object({
      selector: labelSelector,
      template,
      completions: number,
      completionMode: word,
      backoffLimit: number,
      backoffLimitPerIndex: number,
      podFailurePolicy: optional(z.object({ rules: list(failureRule) })),
    }),
  }),
  Pod: z.object({ metadata, spec: podSpec }),
  PodDisruptionBudget: z.object({
    metadata,
    spec: z.object({
      selector: labelSelector,
      minAvailable: countOrPercent,
      maxUnavailable: countOrPercent,
      unhealthyPodEvictionPolicy: word,
    }),
  }),
  LimitRange: z.object({
    metadata: nameOnly,
    spec: z.object({
      limits: list(
        z.object({
          type: word,
          ...{ min: wordMap, max: wordMap, default: wordMap, defaultRequest: wordMap, maxLimitRequestRatio: wordMap },
        }),
      ),
    }),
  }),
  ResourceQuota: z.object({
    metadata: nameOnly,
    spec: z.object({
      hard: wordMap,
      scopes: words,
      scopeSelector: optional(
        z.object({ matchExpressions: list(z.object({ scopeName: word, operator: word, values: words })) }),
      ),
    }),
  }),
};

export type CopiedKind = keyof typeof ALLOWED;
export type Allowed<Kind extends CopiedKind> = z.output<(typeof ALLOWED)[Kind]>;
export type AllowedPodTerm = Partial<z.output<typeof podTerm>>;

/** Objects as the API server lists them, before anything is dropped. They must not be written anywhere. */
export type RawObjects = Readonly<Record<CopiedKind | 'Node', readonly unknown[]>>;
