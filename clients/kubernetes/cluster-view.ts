import { z } from 'zod';
import type { Addon } from '../../model/addons/addon.js';
import { ADDONS } from '../../model/addons/list.js';
import * as details from '../../model/kube/details.js';
import * as objects from '../../model/kube/objects.js';
import type { ClusterView } from '../../model/kube/view.js';
import { Forbidden } from './kubectl-errors.js';
import type { Kubectl } from './kubectl.js';

/** The items of a list do not say what kind they are. */
const ofKind = (kind: string): z.ZodType<objects.Workload> =>
  z.preprocess((item) => ({ kind, ...(item as object) }), objects.workloadSchema);

const WORKLOAD_SCHEMAS = {
  Deployment: ofKind('Deployment'),
  StatefulSet: ofKind('StatefulSet'),
  DaemonSet: ofKind('DaemonSet'),
  ReplicaSet: ofKind('ReplicaSet'),
};

type WorkloadKind = keyof typeof WORKLOAD_SCHEMAS;
const WORKLOAD_KINDS = Object.keys(WORKLOAD_SCHEMAS) as WorkloadKind[];

/** Reads every kind at once. If any cannot be listed, the call fails. */
export async function readClusterView(kubectl: Kubectl): Promise<ClusterView> {
  const installed = await kubectl.customResources();
  const list = <Item>(path: string, schema: z.ZodType<Item>): Promise<Item[]> =>
    kubectl.read(path, objects.itemsOf(schema));
  const allWorkloads = Promise.all(WORKLOAD_KINDS.map((kind) => readWorkloads(kubectl, kind))).then((lists) =>
    lists.flat(),
  );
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
      custom: readCustom(kubectl, ADDONS, installed),
    })),
  };
}

export function readDetails(kubectl: Kubectl): Promise<details.Details> {
  const list = <Item>(path: string, schema: z.ZodType<Item>): Promise<Item[] | undefined> =>
    listIfAllowed(kubectl, path, schema);
  const admission = '/apis/admissionregistration.k8s.io/v1';
  return allOf({
    namespaces: list('/api/v1/namespaces', details.namespaceSchema),
    csiNodes: list('/apis/storage.k8s.io/v1/csinodes', details.csiNodeSchema),
    claims: list('/api/v1/persistentvolumeclaims', details.claimSchema),
    jobs: readJobs(kubectl),
    autoscalers: list('/apis/autoscaling/v2/horizontalpodautoscalers', details.autoscalerSchema),
    validatingWebhooks: list(`${admission}/validatingwebhookconfigurations`, details.webhooksSchema),
    mutatingWebhooks: list(`${admission}/mutatingwebhookconfigurations`, details.webhooksSchema),
  });
}

/**
 * For watching `pendingSwitchovers` without listing every pod at each look. The nodes are fresh, and so are the objects
 * of the add-ons that switch over. The pods in it are only those add-ons', and all else is as in `earlier`.
 */
export async function readSwitchovers(kubectl: Kubectl, earlier: ClusterView): Promise<ClusterView> {
  const installed = await kubectl.customResources();
  // An add-on that has no resources is known only by its pods, so it may be in any cluster.
  const addons = ADDONS.filter(
    ({ switchovers, resources }) =>
      switchovers && (resources.length === 0 || resources.some(({ name }) => installed.includes(name))),
  );
  const podLists = addons
    .flatMap(({ switchovers }) => switchovers?.podSelector ?? [])
    .map((selector) =>
      kubectl.read(`/api/v1/pods?labelSelector=${encodeURIComponent(selector)}`, objects.itemsOf(objects.podSchema)),
    );
  const fresh = await allOf({
    nodes: kubectl.nodes(),
    pods: Promise.all(podLists),
    custom: readCustom(kubectl, addons, installed),
  });
  // Two selectors can match the same pod.
  const pods = new Map(fresh.pods.flat().map((pod) => [objects.nameOf(pod), pod]));
  return { ...earlier, nodes: fresh.nodes, pods: [...pods.values()], custom: { ...earlier.custom, ...fresh.custom } };
}

export function readWorkloads(kubectl: Kubectl, kind: WorkloadKind, selector?: string): Promise<objects.Workload[]> {
  const query = selector === undefined ? '' : `?labelSelector=${encodeURIComponent(selector)}`;
  return kubectl.read(`/apis/apps/v1/${kind.toLowerCase()}s${query}`, objects.itemsOf(WORKLOAD_SCHEMAS[kind]));
}

export function readJobs(kubectl: Kubectl): Promise<details.Details['jobs']> {
  return listIfAllowed(kubectl, '/apis/batch/v1/jobs', details.jobSchema);
}

/** For the kinds that a resize can do without. */
export function listIfAllowed<Item>(
  kubectl: Kubectl,
  path: string,
  schema: z.ZodType<Item>,
): Promise<Item[] | undefined> {
  return kubectl.read(path, objects.itemsOf(schema)).catch((error: unknown) => {
    if (error instanceof Forbidden) return undefined;
    throw error;
  });
}

export function readAttachments(kubectl: Kubectl): Promise<objects.Attachment[]> {
  return kubectl.read('/apis/storage.k8s.io/v1/volumeattachments', objects.itemsOf(objects.attachmentSchema));
}

function readCustom(
  kubectl: Kubectl,
  addons: readonly Addon[],
  installed: readonly string[],
): Promise<ClusterView['custom']> {
  const resources = addons.flatMap((addon) => addon.resources).filter(({ name }) => installed.includes(name));
  return allOf(
    Object.fromEntries(resources.map(({ name, path, schema }) => [name, kubectl.read(path, objects.itemsOf(schema))])),
  );
}

async function allOf<Parts extends Record<string, Promise<unknown>>>(
  parts: Parts,
): Promise<{ [Key in keyof Parts]: Awaited<Parts[Key]> }> {
  const entries = await Promise.all(Object.entries(parts).map(async ([key, part]) => [key, await part]));
  return Object.fromEntries(entries) as { [Key in keyof Parts]: Awaited<Parts[Key]> };
}
