import { z } from 'zod';
import { STORAGE_NODES, type StorageNode } from '../../model/addons/longhorn.js';
import { REMOVE_MEMBER } from '../../model/kube/members.js';
import {
  PLAN_LABEL,
  UPGRADE_PLANS,
  type UpgradeJob,
  upgradeJobSchema,
  type UpgradePlan,
} from '../../model/kube/upgrade-plans.js';
import { type DaemonSet, daemonSetSchema } from '../../model/kube/daemon-set.js';
import type { Details } from '../../model/kube/details.js';
import * as objects from '../../model/kube/objects.js';
import type { OwnerRef, PodOwner } from '../../model/kube/owners.js';
import { SURGED_LABEL } from '../../model/kube/precautions.js';
import type { ClusterView } from '../../model/kube/view.js';
import { warningEventSchema } from '../../model/kube/warning-event.js';
import type { Sightings } from '../../model/kubelet/symptoms.js';
import { SECOND } from '../../model/util/duration.js';
import {
  listIfAllowed,
  readAttachments,
  readClusterView,
  readDetails,
  readJobs,
  readSwitchovers,
  readWorkloads,
} from './cluster-view.js';
import { Conflict, NotFound } from './kubectl-errors.js';
import { Kubectl, unlessMissing } from './kubectl.js';
import { readPodOwner } from './pod-owner.js';
import { probePod } from './probe-pod.js';
import type { ImageProbe, Kubernetes, LockContent, MetadataPatch, Permission, Values } from './port.js';

const NAMESPACE = 'kube-system';
const CONFIG_MAPS = `/api/v1/namespaces/${NAMESPACE}/configmaps`;
const LEASES = `/apis/coordination.k8s.io/v1/namespaces/${NAMESPACE}/leases`;
const LOCK = 'k3s-rescale';
/** Well under the Lease's duration, so that a request sent into an API gap does not use up the chance to renew. */
const LOCK_LIMIT = { requestTimeoutMs: 8 * SECOND };

const recordsSchema = z.object({ data: objects.stringMap });

/** The requests that the runbooks make of Kubernetes, each with its path and the schema of its reply. */
export class ClusterClient extends Kubectl implements Kubernetes {
  async version(): Promise<string> {
    return (await this.read('/version', z.object({ gitVersion: z.string() }))).gitVersion;
  }

  /** Asks as `kubectl auth can-i` does, which stores nothing. */
  async allows(resourceAttributes: Permission): Promise<boolean> {
    const review = { apiVersion: 'authorization.k8s.io/v1', kind: 'SelfSubjectAccessReview' };
    const reply = await this.create(
      '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
      { ...review, spec: { resourceAttributes } },
      z.object({ status: z.object({ allowed: z.boolean() }) }),
    );
    return reply.status.allowed;
  }

  attachments(): Promise<objects.Attachment[]> {
    return readAttachments(this);
  }

  view(): Promise<ClusterView> {
    return readClusterView(this);
  }

  details(): Promise<Details> {
    return readDetails(this);
  }

  ingresses(): Promise<objects.Ingress[]> {
    return this.read('/apis/networking.k8s.io/v1/ingresses', objects.itemsOf(objects.ingressSchema));
  }

  jobs(): Promise<Details['jobs']> {
    return readJobs(this);
  }

  surgedDeployments(): Promise<objects.Workload[]> {
    return readWorkloads(this, 'Deployment', SURGED_LABEL);
  }

  switchoverView(earlier: ClusterView): Promise<ClusterView> {
    return readSwitchovers(this, earlier);
  }

  podOwner(owner: OwnerRef): Promise<PodOwner | undefined> {
    return readPodOwner(this, owner);
  }

  async sightings(): Promise<Sightings> {
    const [nodes, pods, events] = await Promise.all([
      this.nodes(),
      this.read('/api/v1/pods', objects.itemsOf(objects.podSchema)),
      this.warnings(),
    ]);
    return { nodes, pods, events };
  }

  warnings(): Promise<Sightings['events']> {
    return this.read('/api/v1/events?fieldSelector=type%3DWarning', objects.itemsOf(warningEventSchema));
  }

  daemonSets(): Promise<DaemonSet[]> {
    return this.read('/apis/apps/v1/daemonsets', objects.itemsOf(daemonSetSchema));
  }

  async upgradePlans(): Promise<UpgradePlan[] | undefined> {
    if (!(await this.customResources()).includes(UPGRADE_PLANS.name)) return undefined;
    return this.read(UPGRADE_PLANS.path, objects.itemsOf(UPGRADE_PLANS.schema));
  }

  async upgradeJobs(): Promise<UpgradeJob[]> {
    const path = `/apis/batch/v1/jobs?labelSelector=${encodeURIComponent(PLAN_LABEL)}`;
    return (await listIfAllowed(this, path, upgradeJobSchema)) ?? [];
  }

  async storageNode(name: string): Promise<StorageNode | undefined> {
    const path = `${STORAGE_NODES.path}?fieldSelector=${encodeURIComponent(`metadata.name=${name}`)}`;
    return (await unlessMissing(this.read(path, objects.itemsOf(STORAGE_NODES.schema))))?.[0];
  }

  readLock(): Promise<objects.Lease | undefined> {
    return unlessMissing(this.read(`${LEASES}/${LOCK}`, objects.leaseSchema, LOCK_LIMIT));
  }

  writeLock({ annotations, spec }: LockContent, seen: objects.Lease | undefined): Promise<objects.Lease> {
    const { uid, resourceVersion } = seen?.metadata ?? {};
    const metadata = { name: LOCK, uid, resourceVersion, annotations };
    const lease = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', metadata, spec };
    return seen
      ? this.replace(`${LEASES}/${LOCK}`, lease, objects.leaseSchema, LOCK_LIMIT)
      : this.create(LEASES, lease, objects.leaseSchema);
  }

  deleteLock({ metadata: { uid, resourceVersion } }: objects.Lease): Promise<void> {
    return this.delete(`${LEASES}/${LOCK}`, { uid, resourceVersion });
  }

  async readRecords(name: string): Promise<Readonly<Record<string, string>>> {
    return (await unlessMissing(this.read(`${CONFIG_MAPS}/${name}`, recordsSchema)))?.data ?? {};
  }

  async writeRecords(name: string, values: Values): Promise<void> {
    try {
      await this.patch('configmap', name, { data: values }, { namespace: NAMESPACE });
    } catch (error) {
      if (!(error instanceof NotFound)) throw error;
      const kept = Object.entries(values).filter(([, value]) => value !== null);
      if (kept.length === 0) return;
      const configMap = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: Object.fromEntries(kept) };
      await this.create(CONFIG_MAPS, configMap, z.unknown());
    }
  }

  patchMetadata(kind: 'node' | 'daemonset.apps', seen: objects.KubeObject, patch: MetadataPatch): Promise<void> {
    const { name, namespace, resourceVersion } = seen.metadata;
    return this.patch(kind, name, { metadata: { resourceVersion, ...patch } }, namespace ? { namespace } : {});
  }

  patchTaints(
    { metadata: { name, resourceVersion } }: objects.KubeNode,
    taints: readonly objects.Taint[],
  ): Promise<void> {
    return this.patch('node', name, { metadata: { resourceVersion }, spec: { taints } });
  }

  patchReplicas({ metadata }: objects.Workload, replicas: number, labels: Values): Promise<void> {
    const { name, namespace, resourceVersion } = metadata;
    const patch = { metadata: { resourceVersion, labels }, spec: { replicas } };
    return this.patch('deployment.apps', name, patch, { namespace });
  }

  patchStorageNode({ metadata }: StorageNode, spec: StorageNode['spec'], annotations: Values): Promise<void> {
    const { name, namespace, resourceVersion } = metadata;
    return this.patch('node.longhorn.io', name, { metadata: { resourceVersion, annotations }, spec }, { namespace });
  }

  async createProbe(probe: ImageProbe): Promise<void> {
    await this.create(podsIn(probe), probePod(probe), z.unknown()).catch((error: unknown) => {
      if (!(error instanceof Conflict)) throw error;
    });
  }

  deleteProbe(probe: ImageProbe): Promise<void> {
    return this.delete(`${podsIn(probe)}/${probe.name}`);
  }

  requestMemberRemoval(seen: objects.KubeNode): Promise<void> {
    return this.patchMetadata('node', seen, { annotations: { [REMOVE_MEMBER]: 'true' } });
  }

  deleteNode({ metadata: { name, uid } }: objects.KubeNode): Promise<void> {
    return this.delete(`/api/v1/nodes/${encodeURIComponent(name)}`, { uid });
  }

  patchCordon(
    { metadata: { name, resourceVersion } }: objects.KubeNode,
    cordoned: boolean,
    annotations: Values,
  ): Promise<void> {
    const spec = { unschedulable: cordoned || null };
    return this.patch('node', name, { metadata: { resourceVersion, annotations }, spec });
  }
}

function podsIn({ namespace }: ImageProbe): string {
  return `/api/v1/namespaces/${encodeURIComponent(namespace)}/pods`;
}
