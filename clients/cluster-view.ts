import { z } from 'zod';
import * as addons from '../model/kube/addons.js';
import * as objects from '../model/kube/objects.js';
import { type ClusterView, groupBy } from '../model/kube/view.js';
import { validated } from './kubectl-errors.js';
import type { Kubectl } from './kubectl.js';

const BUILT_IN = [
  'nodes',
  'pods',
  'deployments.apps',
  'statefulsets.apps',
  'daemonsets.apps',
  'replicasets.apps',
  'poddisruptionbudgets.policy',
  'persistentvolumes',
  'volumeattachments.storage.k8s.io',
  'services',
  'ingresses.networking.k8s.io',
];

const anyList = objects.itemsOf(z.looseObject({ kind: z.string() }));

/** Reads the whole view with one kubectl process. If any kind cannot be listed, the call fails. */
export async function readClusterView(kubectl: Kubectl): Promise<ClusterView> {
  const custom = (await kubectl.customResources()).filter((name) => name !== addons.CUSTOM_RESOURCES.upgradePlans);
  const items = await kubectl.get([[...BUILT_IN, ...custom].join(','), '--all-namespaces'], anyList);
  const byKind = groupBy(items, (item) => item.kind);
  const read = <Item>(schema: z.ZodType<Item>, ...kinds: string[]): Item[] =>
    kinds.flatMap((kind) => byKind.get(kind)?.map((item) => validated(schema, item, `a ${kind}`)) ?? []);
  return {
    readAt: Date.now(),
    nodes: read(objects.nodeSchema, 'Node'),
    pods: read(objects.podSchema, 'Pod'),
    workloads: read(objects.workloadSchema, 'Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet'),
    budgets: read(objects.budgetSchema, 'PodDisruptionBudget'),
    volumes: read(objects.volumeSchema, 'PersistentVolume'),
    attachments: read(objects.attachmentSchema, 'VolumeAttachment'),
    services: read(objects.serviceSchema, 'Service'),
    ingresses: read(objects.ingressSchema, 'Ingress'),
    databases: read(addons.databaseSchema, 'Cluster'),
    longhornVolumes: read(addons.longhornVolumeSchema, 'Volume'),
    longhornReplicas: read(addons.longhornReplicaSchema, 'Replica'),
    longhornSettings: read(addons.longhornSettingSchema, 'Setting'),
  };
}
