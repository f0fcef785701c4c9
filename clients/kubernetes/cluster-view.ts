import { z } from 'zod';
import * as addons from '../../model/kube/addons.js';
import * as objects from '../../model/kube/objects.js';
import type { ClusterView } from '../../model/kube/view.js';
import type { Kubectl } from './kubectl.js';

const WORKLOAD_KINDS = ['Deployment', 'StatefulSet', 'DaemonSet', 'ReplicaSet'];

/** Reads every kind at once. If any cannot be listed, the call fails. */
export async function readClusterView(kubectl: Kubectl): Promise<ClusterView> {
  const installed = await kubectl.customResources();
  const list = <Item>(path: string, schema: z.ZodType<Item>): Promise<Item[]> =>
    kubectl.read(path, objects.itemsOf(schema));
  const custom = async <Item>(name: keyof typeof addons.CUSTOM_RESOURCES, schema: z.ZodType<Item>): Promise<Item[]> => {
    const resource = addons.CUSTOM_RESOURCES[name];
    return installed.includes(resource) ? list(addons.customPath(resource), schema) : [];
  };
  // The items of a list do not say what kind they are.
  const workloads = WORKLOAD_KINDS.map((kind) =>
    list<objects.Workload>(
      `/apis/apps/v1/${kind.toLowerCase()}s`,
      z.preprocess((item) => ({ kind, ...(item as object) }), objects.workloadSchema),
    ),
  );
  const allWorkloads = Promise.all(workloads).then((lists) => lists.flat());
  return {
    readAt: Date.now(),
    ...(await allOf({
      nodes: kubectl.nodes(),
      pods: list('/api/v1/pods', objects.podSchema),
      workloads: allWorkloads,
      budgets: list('/apis/policy/v1/poddisruptionbudgets', objects.budgetSchema),
      volumes: list('/api/v1/persistentvolumes', objects.volumeSchema),
      attachments: readAttachments(kubectl),
      services: list('/api/v1/services', objects.serviceSchema),
      ingresses: list('/apis/networking.k8s.io/v1/ingresses', objects.ingressSchema),
      databases: custom('databases', addons.databaseSchema),
      longhornVolumes: custom('longhornVolumes', addons.longhornVolumeSchema),
      longhornReplicas: custom('longhornReplicas', addons.longhornReplicaSchema),
      longhornSettings: custom('longhornSettings', addons.longhornSettingSchema),
    })),
  };
}

/**
 * For watching a switchover without listing every pod at each look. The pods in it are only the databases', and all
 * but them, the nodes and the databases is as in `earlier`.
 */
export async function readDatabases(kubectl: Kubectl, earlier: ClusterView): Promise<ClusterView> {
  const fresh = await allOf({
    nodes: kubectl.nodes(),
    pods: kubectl.read('/api/v1/pods?labelSelector=cnpg.io%2Fcluster', objects.itemsOf(objects.podSchema)),
    databases: kubectl.read(
      addons.customPath(addons.CUSTOM_RESOURCES.databases),
      objects.itemsOf(addons.databaseSchema),
    ),
  });
  return { ...earlier, ...fresh };
}

export function readAttachments(kubectl: Kubectl): Promise<objects.Attachment[]> {
  return kubectl.read('/apis/storage.k8s.io/v1/volumeattachments', objects.itemsOf(objects.attachmentSchema));
}

async function allOf<Parts extends Record<string, Promise<unknown>>>(
  parts: Parts,
): Promise<{ [Key in keyof Parts]: Awaited<Parts[Key]> }> {
  const entries = await Promise.all(Object.entries(parts).map(async ([key, part]) => [key, await part]));
  return Object.fromEntries(entries) as { [Key in keyof Parts]: Awaited<Parts[Key]> };
}
