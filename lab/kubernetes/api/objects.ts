/** The parts of Kubernetes's objects that the stand-ins read. */

export type Strings = Readonly<Record<string, string>>;

export const EXCLUSION_LABEL = 'node.kubernetes.io/exclude-from-external-load-balancers';

export interface Metadata {
  readonly name: string;
  readonly namespace?: string;
  readonly uid: string;
  readonly resourceVersion: string;
  readonly generation?: number;
  readonly deletionTimestamp?: string;
  readonly deletionGracePeriodSeconds?: number;
  readonly finalizers?: readonly string[];
  readonly labels?: Strings;
  readonly annotations?: Strings;
  readonly ownerReferences?: readonly {
    readonly kind: string;
    readonly name: string;
    readonly uid: string;
    readonly controller?: boolean;
  }[];
}

export interface ApiObject {
  readonly metadata: Metadata;
}

/** An object yet to be created, or just enough of one to address it. */
export interface Manifest {
  readonly metadata: { readonly name: string; readonly namespace?: string; readonly [field: string]: unknown };
  readonly [field: string]: unknown;
}

export interface Condition {
  readonly type: string;
  readonly status: string;
  readonly reason?: string;
  readonly message?: string;
  readonly lastTransitionTime?: string;
}

export interface Taint {
  readonly key: string;
  readonly value?: string;
  readonly effect: string;
}

export interface Node extends ApiObject {
  readonly spec: { readonly unschedulable?: boolean; readonly providerID?: string; readonly taints?: readonly Taint[] };
  readonly status: {
    readonly capacity?: Strings;
    readonly allocatable?: Strings;
    readonly conditions?: readonly Condition[];
    readonly addresses?: readonly { readonly type: string; readonly address: string }[];
    readonly nodeInfo?: { readonly bootID?: string };
  };
}

export interface Container {
  readonly name: string;
  readonly image: string;
  readonly command?: readonly string[];
  readonly resources?: { readonly requests?: Strings };
}

export interface ContainerStatus {
  readonly name: string;
  readonly restartCount: number;
  readonly state?: { readonly running?: { readonly startedAt: string } };
  readonly lastState?: { readonly terminated?: { readonly reason: string } };
}

export interface Pod extends ApiObject {
  readonly spec: {
    readonly nodeName?: string;
    readonly restartPolicy?: string;
    readonly containers: readonly Container[];
    readonly initContainers?: readonly Container[];
    readonly imagePullSecrets?: readonly { readonly name: string }[];
    readonly volumes?: readonly { readonly persistentVolumeClaim?: { readonly claimName: string } }[];
  };
  readonly status: {
    readonly phase?: string;
    readonly podIP?: string;
    readonly startTime?: string;
    readonly conditions?: readonly Condition[];
    readonly containerStatuses?: readonly ContainerStatus[];
  };
}

export interface Claim extends ApiObject {
  readonly spec: {
    readonly storageClassName?: string;
    readonly volumeName?: string;
    readonly resources: { readonly requests: { readonly storage: string } };
  };
  readonly status?: { readonly phase?: string };
}

export interface Volume extends ApiObject {
  readonly spec: {
    readonly csi?: { readonly driver: string; readonly volumeHandle: string };
    readonly flexVolume?: { readonly driver: string; readonly options?: Strings };
  };
}

export interface EndpointSlice extends ApiObject {
  readonly endpoints:
    readonly { readonly nodeName?: string; readonly conditions: { readonly ready?: boolean } }[] | null;
}

export interface Attachment extends ApiObject {
  readonly spec: { readonly nodeName: string; readonly source: { readonly persistentVolumeName?: string } };
  readonly status?: { readonly attached: boolean };
}

export interface Budget extends ApiObject {
  readonly spec: { readonly minAvailable?: number | string };
  readonly status?: {
    readonly observedGeneration?: number;
    readonly currentHealthy: number;
    /** When each pod was evicted, by name, until the controller has seen it go. */
    readonly disruptedPods?: Readonly<Record<string, string>>;
    readonly expectedPods: number;
    readonly conditions?: readonly Condition[];
  };
}

export interface Workload extends ApiObject {
  readonly spec: { readonly replicas?: number };
  readonly status: {
    readonly observedGeneration?: number;
    readonly readyReplicas?: number;
    readonly numberReady?: number;
  };
}

export interface PostgresCluster extends ApiObject {
  readonly spec: {
    readonly instances: number;
    readonly imageName?: string;
    readonly enablePDB?: boolean;
    readonly nodeMaintenanceWindow?: { readonly inProgress?: boolean; readonly reusePVC?: boolean };
    readonly resources?: object;
    readonly affinity?: { readonly nodeAffinity?: object; readonly nodeSelector?: Strings };
    readonly storage?: { readonly size?: string; readonly storageClass?: string };
  };
  readonly status?: {
    readonly phase?: string;
    readonly instances?: number;
    readonly readyInstances?: number;
    readonly currentPrimary?: string;
    readonly targetPrimary?: string;
  };
}

export function keyOf({ metadata }: { metadata: { name: string; namespace?: string } }): string {
  return metadata.namespace === undefined ? metadata.name : `${metadata.namespace}/${metadata.name}`;
}

export function conditionOf(object: Node | Pod, type: string): Condition | undefined {
  return object.status.conditions?.find((condition) => condition.type === type);
}

export function isReady(object: Node | Pod): boolean {
  return conditionOf(object, 'Ready')?.status === 'True' && object.metadata.deletionTimestamp === undefined;
}

export function isFinished(pod: Pod): boolean {
  return pod.status.phase === 'Succeeded' || pod.status.phase === 'Failed';
}

export function isControlPlane(node: Node): boolean {
  return node.metadata.labels?.['node-role.kubernetes.io/control-plane'] === 'true';
}

/** The keys of the claims that a pod mounts. */
export function claimsOf({ metadata, spec }: Pod): string[] {
  return (spec.volumes ?? []).flatMap(({ persistentVolumeClaim: claim }) =>
    claim ? [keyOf({ metadata: { namespace: metadata.namespace, name: claim.claimName } })] : [],
  );
}
