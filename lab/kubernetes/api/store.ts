import { EventEmitter, setMaxListeners } from 'node:events';
import { ignoring, type ApiClient } from './client.js';
import { Collection, pathOf } from './collection.js';
import { claimsOf } from './objects.js';
import type {
  ApiObject,
  Attachment,
  Budget,
  Claim,
  Condition,
  EndpointSlice,
  Node,
  Pod,
  PostgresCluster,
  Volume,
} from './objects.js';
import { apiVersionOf, RESOURCES, type Kind, type KindManifest } from './resources.js';

const LONG_AGO = '2020-01-01T00:00:00Z';

/** The watch caches that all stand-ins share. Emits `live` each time that all of them have caught up with the API. */
export class Store extends EventEmitter<{ live: [] }> {
  readonly nodes: Collection<Node>;
  readonly pods: Collection<Pod>;
  readonly claims: Collection<Claim>;
  readonly volumes: Collection<Volume>;
  readonly attachments: Collection<Attachment>;
  readonly budgets: Collection<Budget>;
  readonly endpointSlices: Collection<EndpointSlice>;
  readonly postgresClusters: Collection<PostgresCluster>;
  readonly podsOn: (node: string) => Pod[];
  /** By `namespace/name` of their CloudNativePG cluster. */
  readonly instancesOf: (cluster: string) => Pod[];
  readonly podsWithClaims: () => Pod[];
  private readonly collections: Pick<Collection<ApiObject>, 'synced' | 'follow'>[] = [];
  private following: AbortController | undefined;

  constructor(
    readonly client: ApiClient,
    readonly report: (error: unknown) => void,
  ) {
    super();
    // Every kubelet listens.
    this.setMaxListeners(0);
    this.nodes = this.collection('Node');
    this.pods = this.collection('Pod');
    this.claims = this.collection('PersistentVolumeClaim');
    this.volumes = this.collection('PersistentVolume');
    this.attachments = this.collection('VolumeAttachment');
    this.budgets = this.collection('PodDisruptionBudget');
    this.endpointSlices = this.collection('EndpointSlice');
    this.postgresClusters = this.collection('Cluster');
    this.podsOn = this.pods.index((pod) => pod.spec.nodeName);
    this.instancesOf = this.pods.index((pod) => (isOfPostgres(pod) ? postgresClusterOf(pod) : undefined));
    const byUse = this.pods.index((pod) => (claimsOf(pod).length > 0 ? 'claims' : undefined));
    this.podsWithClaims = () => byUse('claims');
  }

  get live(): boolean {
    return this.following !== undefined && this.collections.every((collection) => collection.synced);
  }

  follow(): void {
    this.following = new AbortController();
    setMaxListeners(0, this.following.signal);
    for (const collection of this.collections) void collection.follow(this.following.signal);
  }

  pause(): void {
    this.following?.abort();
    this.following = undefined;
  }

  /** Creates the object, unless one of its name exists. For a definition, it fails until that can be used. */
  async ensure(manifest: KindManifest): Promise<void> {
    const path = pathOf(RESOURCES[manifest.kind], manifest.metadata.namespace);
    await this.client.send('POST', path, { apiVersion: apiVersionOf(manifest.kind), ...manifest }).catch(ignoring(409));
    if (manifest.kind === 'CustomResourceDefinition') await this.backdate(`${path}/${manifest.metadata.name}/status`);
  }

  /** The API server holds back each new object for two seconds while its definition is less than five seconds old. */
  private async backdate(statusPath: string): Promise<void> {
    const { status } = await this.client.send<{ status: { conditions: Condition[] | null } }>('GET', statusPath);
    if (!status.conditions?.some((condition) => condition.type === 'Established' && condition.status === 'True')) {
      throw new Error(`${statusPath} is not established yet`);
    }
    const conditions = status.conditions.map((condition) => ({ ...condition, lastTransitionTime: LONG_AGO }));
    await this.client.send('PATCH', statusPath, { status: { conditions } });
  }

  private collection<T extends ApiObject>(kind: Kind): Collection<T> {
    const collection = new Collection<T>(this.client, RESOURCES[kind]);
    collection.on('synced', () => this.live && this.emit('live'));
    this.collections.push(collection);
    return collection;
  }
}

/** A pooler's or a Job's pod has the database's label too, but another owner. Other operators have a kind of that name. */
export function isOfPostgres(object: ApiObject): boolean {
  const isOwned = object.metadata.ownerReferences?.some(({ kind }) => kind === 'Cluster') ?? false;
  return isOwned && postgresClusterOf(object) !== undefined;
}

export function postgresClusterOf({ metadata }: ApiObject): string | undefined {
  const name = metadata.labels?.['cnpg.io/cluster'];
  return name === undefined ? undefined : `${metadata.namespace ?? ''}/${name}`;
}
