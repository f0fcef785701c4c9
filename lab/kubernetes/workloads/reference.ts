import type { Pod } from '../api/objects.js';
import type { KindManifest } from '../api/resources.js';
import { LOCATION_LABEL } from '../kubelet/profile.js';
import { CLOUD_CLASS } from '../operators/volume-provisioner.js';

/** The name of the web workload's namespace, Deployment and budget. */
export const WEB = 'web';
export const POSTGRES = 'db/postgres';

const HOSTNAME = 'kubernetes.io/hostname';
const ON_A_WORKER = {
  weight: 60,
  preference: { matchExpressions: [{ key: 'node-role.kubernetes.io/control-plane', operator: 'DoesNotExist' }] },
};

/**
 * The reference cluster's workloads, in the order to create them. Their requests fit on one 4 GB worker. Each worker
 * starts with a web pod, and the first two with a Postgres instance, the primary on the first.
 */
export function referenceWorkloads(workers: readonly string[]): KindManifest[] {
  const replicas = Math.max(3, workers.length);
  return [
    { kind: 'Namespace', metadata: { name: 'db' } },
    postgres(workers),
    { kind: 'Namespace', metadata: { name: WEB } },
    web(replicas),
    // Two can go at once, so a node that has come to hold two drains without waiting for kubectl's retry.
    {
      kind: 'PodDisruptionBudget',
      metadata: { name: WEB, namespace: WEB },
      spec: { minAvailable: replicas - 2, selector: { matchLabels: { app: WEB } } },
    },
    daemonSet('node-exporter'),
  ];
}

export function isWebPod({ metadata }: Pod): boolean {
  return metadata.namespace === WEB && metadata.labels?.app === WEB;
}

export function daemonSet(name: string): KindManifest {
  const containers = [{ name, image: name, resources: { requests: { cpu: '10m', memory: '32Mi' } } }];
  return {
    kind: 'DaemonSet',
    metadata: { name, namespace: 'kube-system' },
    spec: {
      selector: { matchLabels: { name } },
      template: { metadata: { labels: { name } }, spec: { containers, tolerations: [{ operator: 'Exists' }] } },
    },
  };
}

function web(replicas: number): KindManifest {
  const labels = { app: WEB };
  const apart = { weight: 100, podAffinityTerm: { labelSelector: { matchLabels: labels }, topologyKey: HOSTNAME } };
  const spec = {
    containers: [{ name: WEB, image: 'nginx', resources: { requests: { cpu: '100m', memory: '256Mi' } } }],
    affinity: {
      nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [ON_A_WORKER] },
      podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [apart] },
    },
  };
  return {
    kind: 'Deployment',
    metadata: { name: WEB, namespace: WEB },
    spec: { replicas, selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  };
}

function postgres(workers: readonly string[]): KindManifest {
  const favourites = workers.slice(0, 2).map((name, index) => ({
    weight: 40 - 20 * index,
    preference: { matchExpressions: [{ key: HOSTNAME, operator: 'In', values: [name] }] },
  }));
  const nodeAffinity = {
    requiredDuringSchedulingIgnoredDuringExecution: {
      nodeSelectorTerms: [{ matchExpressions: [{ key: LOCATION_LABEL, operator: 'Exists' }] }],
    },
    preferredDuringSchedulingIgnoredDuringExecution: [ON_A_WORKER, ...favourites],
  };
  return {
    kind: 'Cluster',
    metadata: { name: 'postgres', namespace: 'db' },
    spec: {
      instances: 2,
      imageName: 'postgres',
      storage: { size: '10Gi', storageClass: CLOUD_CLASS },
      resources: { requests: { cpu: '250m', memory: '768Mi' } },
      affinity: { nodeAffinity },
    },
  };
}
