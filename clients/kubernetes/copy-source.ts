// The reads behind a copy of the cluster. They are all GET requests, and none is for a Secret or a ConfigMap.
import { z } from 'zod';
import { DATABASES } from '../../model/addons/cloudnative-pg.js';
import type { RawObjects } from '../../model/copy/allowed.js';
import { LARGEST_COPY } from '../../model/copy/copy.js';
import { bindingSchema, policiesInForce, type Policy, policySchema } from '../../model/copy/policies.js';
import { itemsOf, listOf, metadataSchema, roleOf } from '../../model/kube/objects.js';
import { Forbidden } from './kubectl-errors.js';
import { type Kubectl, unlessMissing } from './kubectl.js';

const LIVING_PODS = `/api/v1/pods?fieldSelector=${encodeURIComponent('status.phase!=Succeeded,status.phase!=Failed')}`;

const PATHS: Readonly<Record<keyof RawObjects, string>> = {
  Node: '/api/v1/nodes',
  Namespace: '/api/v1/namespaces',
  PriorityClass: '/apis/scheduling.k8s.io/v1/priorityclasses',
  RuntimeClass: '/apis/node.k8s.io/v1/runtimeclasses',
  CSINode: '/apis/storage.k8s.io/v1/csinodes',
  PersistentVolume: '/api/v1/persistentvolumes',
  PersistentVolumeClaim: '/api/v1/persistentvolumeclaims',
  Service: '/api/v1/services',
  Cluster: DATABASES.path,
  Deployment: '/apis/apps/v1/deployments',
  ReplicaSet: '/apis/apps/v1/replicasets',
  StatefulSet: '/apis/apps/v1/statefulsets',
  DaemonSet: '/apis/apps/v1/daemonsets',
  Job: '/apis/batch/v1/jobs',
  Pod: LIVING_PODS,
  PodDisruptionBudget: '/apis/policy/v1/poddisruptionbudgets',
  LimitRange: '/api/v1/limitranges',
  ResourceQuota: '/api/v1/resourcequotas',
};

const ADMISSION = '/apis/admissionregistration.k8s.io/v1';
const [POLICY, BINDING] = ['ValidatingAdmissionPolicy', 'ValidatingAdmissionPolicyBinding'];

/** A copy can be started without these. */
const OPTIONAL = ['RuntimeClass', 'CSINode', 'LimitRange', 'ResourceQuota', POLICY, BINDING];

const discoverySchema = z.object({ resources: listOf(z.object({ name: z.string(), kind: z.string() })) });

export interface CopySource {
  readonly raw: RawObjects;
  readonly scalableKinds: readonly string[];
  readonly policies: readonly Policy[];
  /** The optional kinds that the credentials may not list. */
  readonly unread: readonly string[];
}

/** It stops counting pods just past the limit. */
export async function readClusterSize(kubectl: Kubectl): Promise<typeof LARGEST_COPY> {
  const [nodes, pods] = await Promise.all([
    kubectl.nodes(),
    kubectl.read(`${LIVING_PODS}&limit=${LARGEST_COPY.pods + 1}`, itemsOf(z.unknown())),
  ]);
  const controlPlanes = nodes.filter((node) => roleOf(node) === 'control-plane').length;
  return { nodes: nodes.length, pods: pods.length, controlPlanes };
}

export async function readCopySource(kubectl: Kubectl): Promise<CopySource> {
  const unread: string[] = [];
  async function list<Item>(kind: string, path: string, schema: z.ZodType<Item>): Promise<Item[]> {
    try {
      return (await unlessMissing(kubectl.read(path, itemsOf(schema)))) ?? [];
    } catch (error) {
      if (!(error instanceof Forbidden && OPTIONAL.includes(kind))) throw error;
      unread.push(kind);
      return [];
    }
  }
  const lists = Object.entries(PATHS).map(async ([kind, path]) => [kind, await list(kind, path, z.unknown())] as const);
  const raw = Object.fromEntries(await Promise.all(lists)) as Record<keyof RawObjects, unknown[]>;
  const policies = policiesInForce(
    await list(POLICY, `${ADMISSION}/validatingadmissionpolicies`, policySchema),
    await list(BINDING, `${ADMISSION}/validatingadmissionpolicybindings`, bindingSchema).then((bindings) =>
      unread.includes(BINDING) ? undefined : bindings,
    ),
  );
  return { raw, scalableKinds: await readScalableKinds(kubectl, raw.Pod), policies, unread: unread.sort() };
}

/** A budget with `maxUnavailable` or a percentage can count an operator's pods only if their owner has a scale. */
async function readScalableKinds(kubectl: Kubectl, pods: readonly unknown[]): Promise<string[]> {
  const owners = pods.flatMap((pod) => z.object({ metadata: metadataSchema }).parse(pod).metadata.ownerReferences);
  const apiVersions = new Set(
    owners.flatMap(({ apiVersion = '' }) => (/^[\w.-]+\.[\w-]+\/\w+$/.test(apiVersion) ? apiVersion : [])),
  );
  const kinds = [...apiVersions].map(async (apiVersion) => {
    const { resources = [] } = (await unlessMissing(kubectl.read(`/apis/${apiVersion}`, discoverySchema))) ?? {};
    return resources
      .filter(({ name }) => resources.some((other) => other.name === `${name}/scale`))
      .map(({ kind }) => `${apiVersion} ${kind}`);
  });
  return (await Promise.all(kinds)).flat();
}
