import type { Resource } from './collection.js';
import type { Manifest } from './objects.js';

/** Every kind that the lab reads or writes. */
export const RESOURCES = {
  Namespace: ['/api/v1', 'namespaces'],
  Node: ['/api/v1', 'nodes'],
  Pod: ['/api/v1', 'pods'],
  Service: ['/api/v1', 'services'],
  PersistentVolume: ['/api/v1', 'persistentvolumes'],
  PersistentVolumeClaim: ['/api/v1', 'persistentvolumeclaims'],
  LimitRange: ['/api/v1', 'limitranges'],
  ResourceQuota: ['/api/v1', 'resourcequotas'],
  Job: ['/apis/batch/v1', 'jobs'],
  PriorityClass: ['/apis/scheduling.k8s.io/v1', 'priorityclasses'],
  RuntimeClass: ['/apis/node.k8s.io/v1', 'runtimeclasses'],
  CSINode: ['/apis/storage.k8s.io/v1', 'csinodes'],
  ReplicaSet: ['/apis/apps/v1', 'replicasets'],
  StatefulSet: ['/apis/apps/v1', 'statefulsets'],
  Deployment: ['/apis/apps/v1', 'deployments'],
  DaemonSet: ['/apis/apps/v1', 'daemonsets'],
  PodDisruptionBudget: ['/apis/policy/v1', 'poddisruptionbudgets'],
  EndpointSlice: ['/apis/discovery.k8s.io/v1', 'endpointslices'],
  Lease: ['/apis/coordination.k8s.io/v1', 'leases'],
  StorageClass: ['/apis/storage.k8s.io/v1', 'storageclasses'],
  VolumeAttachment: ['/apis/storage.k8s.io/v1', 'volumeattachments'],
  CustomResourceDefinition: ['/apis/apiextensions.k8s.io/v1', 'customresourcedefinitions'],
  ValidatingWebhookConfiguration: ['/apis/admissionregistration.k8s.io/v1', 'validatingwebhookconfigurations'],
  Cluster: ['/apis/postgresql.cnpg.io/v1', 'clusters'],
  Plan: ['/apis/upgrade.cattle.io/v1', 'plans'],
} as const satisfies Record<string, Resource>;

export type Kind = keyof typeof RESOURCES;

export interface KindManifest extends Manifest {
  readonly kind: Kind;
}

export function apiVersionOf(kind: Kind): string {
  return RESOURCES[kind][0].replace(/^\/apis?\//, '');
}

export function customResourceDefinition(kind: 'Cluster' | 'Plan'): KindManifest {
  return definitionOf(kind, RESOURCES[kind], false);
}

/** A namespaced custom resource that takes any fields, and has a status. */
export function definitionOf(kind: string, [api, plural]: Resource, isScalable: boolean): KindManifest {
  const [group = '', version] = api.split('/').slice(2);
  const scale = isScalable ? { specReplicasPath: '.spec.replicas', statusReplicasPath: '.status.replicas' } : undefined;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: version, served: true, storage: true, schema, subresources: { status: {}, scale } }],
    },
  };
}
