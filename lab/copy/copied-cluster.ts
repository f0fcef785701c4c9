import { ignoring } from '../kubernetes/api/client.js';
import { pathOf } from '../kubernetes/api/collection.js';
import { type ApiObject, isReady, keyOf, type Manifest, type Pod, type Workload } from '../kubernetes/api/objects.js';
import { forEach, Reconciler } from '../kubernetes/api/reconciler.js';
import { apiVersionOf, type KindManifest, RESOURCES } from '../kubernetes/api/resources.js';
import { postgresClusterOf, type Store } from '../kubernetes/api/store.js';
import type { CloudVolumes } from '../kubernetes/lab-cluster.js';
import { type ClusterCopy, COPIED_KINDS, type CopiedObject } from './file.js';
import { Habits } from './habits.js';
import { manifestOf } from './manifests.js';
import { copyNode } from './nodes.js';
import { keyAsOwner, ownerKey, standInOwners } from './owners.js';

/** The lab's cloud does not look at a volume's size or place once it exists. Kubernetes goes by its node affinity. */
const VOLUME_GB = 10;

interface Reference {
  readonly apiVersion: string;
  readonly kind: string;
  readonly name: string;
  readonly uid: string;
}

interface Replaceable {
  readonly manifest: Manifest;
  /** The node to which the replacement is tied, if any. */
  readonly home: string | undefined;
}

/** Puts a copy's objects into the lab's cluster, each pod on its original node, and stands in for unknown operators. */
export class CopiedCluster {
  readonly habits: Habits;
  /** The stand-in operators wait for this, because they would take pods that have not started yet for failures. */
  isLoaded = false;
  /** By `ownerKey`. */
  private readonly references = new Map<string, Reference>();
  private readonly operated: Replaceable[] = [];
  /** By `namespace/name` of their CloudNativePG cluster. */
  private readonly instances = new Map<string, Manifest[]>();

  constructor(
    private readonly copy: ClusterCopy,
    private readonly store: Store,
    private readonly volumes: CloudVolumes,
  ) {
    this.habits = new Habits(store);
    const recreator = new Reconciler(store, () => forEach(this.operated, (pod) => this.recreate(pod)));
    store.pods.on('change', (_pod, _before, gone) => gone && recreator.wake());
    store.nodes.on('change', recreator.wake);
  }

  /** The pods that the Postgres operator is to keep for a copied database, with no node. */
  instancesOf(cluster: string): readonly Manifest[] | undefined {
    return this.instances.get(cluster);
  }

  /** No controller may run meanwhile: it would start pods of its own for a workload whose pods are yet to come. */
  async load(define: (definitions: readonly KindManifest[]) => Promise<void>): Promise<void> {
    const { copy, store } = this;
    await forEach(copy.nodes, (node) => copyNode(store, node));
    for (const { metadata } of store.nodes.all()) {
      const node = { apiVersion: 'v1', kind: 'Node', name: metadata.name };
      this.references.set(ownerKey(node), { ...node, uid: metadata.uid });
    }
    const standIns = standInOwners(copy);
    const definitions = new Map([...standIns.values()].map(({ definition }) => [keyOf(definition), definition]));
    await define([...definitions.values()]);

    store.pause();
    for (const kind of COPIED_KINDS) {
      const objects = copy.objects.filter((object) => object.kind === kind);
      await forEach(objects, (object) => this.create(object, standIns));
      if (kind !== 'Namespace') continue;
      await forEach(standIns, async ([key, { resource, manifest }]) => {
        const path = pathOf(resource, manifest.metadata.namespace);
        const { name, uid } = (await store.client.send<ApiObject>('POST', path, manifest)).metadata;
        this.references.set(key, { apiVersion: manifest.apiVersion, kind: manifest.kind, name, uid });
      });
    }
    store.follow();
  }

  /** The first pod that is Ready in the original, and not yet here. */
  podProblem(): string | undefined {
    if (!this.store.live) return 'the API does not answer';
    const late = this.copy.objects.find((object) => {
      const pod = object.kind === 'Pod' ? this.store.pods.get(keyOf(object)) : undefined;
      const hasKubelet = this.copy.nodes.some(({ name, ready }) => ready && name === pod?.spec.nodeName);
      return pod && hasKubelet && object.observed?.state === 'ready' && !isReady(pod);
    });
    return late && `pod ${keyOf(late)} is not Ready`;
  }

  /** The first object whose controller has not looked at it yet. */
  async controllerProblem(): Promise<string | undefined> {
    const { client, budgets, claims, postgresClusters } = this.store;
    for (const kind of ['Deployment', 'ReplicaSet', 'StatefulSet', 'DaemonSet'] as const) {
      const { items } = await client.send<{ items: Workload[] }>('GET', pathOf(RESOURCES[kind]));
      const unseen = items.find(({ metadata, status }) => status.observedGeneration !== metadata.generation);
      if (unseen) return `${kind} ${keyOf(unseen)} has no status`;
    }
    const unseen =
      // A budget whose pods cannot be counted gets a condition, but no generation.
      budgets.all().find(({ status }) => !status?.conditions?.length) ??
      claims.all().find(({ spec, status }) => spec.volumeName && status?.phase === 'Pending') ??
      postgresClusters.all().find(({ status }) => status?.phase === undefined);
    return unseen && `${keyOf(unseen)} has no status`;
  }

  private async create(object: CopiedObject, standIns: ReadonlyMap<string, unknown>): Promise<void> {
    const { client } = this.store;
    const { kind, metadata, observed } = object;
    const location = this.copy.servers[0]?.location ?? '';
    const bare = manifestOf(object, (name) =>
      this.volumes.createVolume({ name, sizeGb: VOLUME_GB, location, labels: {} }),
    );
    const ownerReferences = metadata.ownerReferences?.flatMap((owner) => {
      const reference = this.references.get(ownerKey(owner, metadata.namespace));
      return reference ? { ...reference, controller: owner.controller } : [];
    });
    const manifest = { ...bare, apiVersion: apiVersionOf(kind), metadata: { ...metadata, ownerReferences } };
    const path = pathOf(RESOURCES[kind], metadata.namespace);
    // Some namespaces are there from the start.
    const created =
      (await client.send<ApiObject>('POST', path, manifest).catch(ignoring(409))) ??
      (await client.send<ApiObject>('PATCH', `${path}/${metadata.name}`, manifest));
    const { name, uid } = created.metadata;
    const key = keyAsOwner(object);
    if (!standIns.has(key)) this.references.set(key, { apiVersion: manifest.apiVersion, kind, name, uid });

    if (kind === 'Cluster') {
      const status = { currentPrimary: observed?.primary, targetPrimary: observed?.primary };
      await client.send('PATCH', `${path}/${name}/status`, { status });
    }
    if (kind !== 'Pod') return;
    this.habits.learn(created as Pod, observed);
    const controller = metadata.ownerReferences?.find((owner) => owner.controller);
    const replacement = { ...manifest, spec: { ...(bare.spec as object), nodeName: undefined } };
    const database = controller?.kind === 'Cluster' ? postgresClusterOf(created) : undefined;
    if (controller && standIns.has(ownerKey(controller, metadata.namespace))) {
      this.operated.push({ manifest: replacement, home: observed?.staysOnNode ? object.spec?.nodeName : undefined });
    } else if (database !== undefined) {
      this.instances.set(database, [...(this.instances.get(database) ?? []), replacement]);
    }
  }

  private async recreate({ manifest, home }: Replaceable): Promise<void> {
    const { pods, nodes } = this.store;
    if (!this.isLoaded || pods.get(keyOf(manifest)) || nodes.get(home)?.spec.unschedulable) return;
    await pods.create({ ...manifest, spec: { ...(manifest.spec as object), nodeName: home } });
  }
}
