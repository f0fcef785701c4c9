import type { Manifest, PostgresCluster, Strings } from '../api/objects.js';
import { apiVersionOf } from '../api/resources.js';

/** What CloudNativePG creates for a Cluster. */

export type Role = 'primary' | 'replica';

export function roleLabels(role: Role): Strings {
  return { 'cnpg.io/instanceRole': role, role };
}

export function inRole(pod: Manifest, role: Role): Manifest {
  return {
    ...pod,
    metadata: { ...pod.metadata, labels: { ...(pod.metadata.labels as Strings), ...roleLabels(role) } },
  };
}

export function instanceClaim(cluster: PostgresCluster, name: string): Manifest {
  const { size = '10Gi', storageClass } = cluster.spec.storage ?? {};
  return {
    metadata: ownedBy(cluster, name, { 'cnpg.io/instanceName': name, 'cnpg.io/pvcRole': 'PG_DATA' }),
    spec: {
      accessModes: ['ReadWriteOnce'],
      storageClassName: storageClass,
      resources: { requests: { storage: size } },
    },
  };
}

export function instancePod(cluster: PostgresCluster, name: string, role: Role): Manifest {
  const { imageName = 'postgres', resources, affinity } = cluster.spec;
  const labelSelector = { matchLabels: { 'cnpg.io/cluster': cluster.metadata.name } };
  const apart = { weight: 100, podAffinityTerm: { labelSelector, topologyKey: 'kubernetes.io/hostname' } };
  return {
    metadata: ownedBy(cluster, name, {
      'cnpg.io/instanceName': name,
      'cnpg.io/podRole': 'instance',
      ...roleLabels(role),
    }),
    spec: {
      containers: [{ name: 'postgres', image: imageName, resources }],
      volumes: [
        { name: 'pgdata', persistentVolumeClaim: { claimName: name } },
        { name: 'scratch-data', emptyDir: {} },
        { name: 'shm', emptyDir: { medium: 'Memory' } },
      ],
      nodeSelector: affinity?.nodeSelector,
      affinity: {
        nodeAffinity: affinity?.nodeAffinity,
        podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [apart] },
      },
    },
  };
}

/** For each of the two budgets, how many pods it must keep. Zero means that there is no such budget. */
export function budgetMinimums({ spec }: PostgresCluster): Record<Role, number> {
  const inMaintenance =
    spec.nodeMaintenanceWindow?.inProgress === true && spec.nodeMaintenanceWindow.reusePVC !== false;
  if (spec.enablePDB === false) return { primary: 0, replica: 0 };
  return {
    primary: inMaintenance && spec.instances === 1 ? 0 : 1,
    replica: inMaintenance ? 0 : Math.max(0, spec.instances - 2),
  };
}

export function budget(cluster: PostgresCluster, role: Role, minAvailable: number): Manifest {
  const { name } = cluster.metadata;
  return {
    metadata: ownedBy(cluster, role === 'primary' ? `${name}-primary` : name, {}),
    spec: { minAvailable, selector: { matchLabels: { 'cnpg.io/cluster': name, 'cnpg.io/instanceRole': role } } },
  };
}

function ownedBy({ metadata }: PostgresCluster, name: string, labels: Strings): Manifest['metadata'] {
  const owner = { apiVersion: apiVersionOf('Cluster'), kind: 'Cluster', name: metadata.name, uid: metadata.uid };
  return {
    name,
    namespace: metadata.namespace,
    labels: { 'cnpg.io/cluster': metadata.name, ...labels },
    ownerReferences: [{ ...owner, controller: true }],
  };
}
