import type { z } from 'zod';
import { ClusterClient } from '../../clients/kubernetes/cluster-client.js';
import { Conflict, NotFound } from '../../clients/kubernetes/kubectl-errors.js';
import { UPGRADE_PLANS } from '../../model/kube/upgrade-plans.js';

type Values = Record<string, string | null>;
export interface Stored {
  metadata: { name: string; namespace?: string; resourceVersion?: string; labels?: Values; annotations?: Values };
  spec?: Record<string, unknown>;
  status?: object;
}

/** The real client over objects in memory, with the API server's rules for conflicts. It starts no kubectl. */
export class MemoryCluster extends ClusterClient {
  readonly objects = new Map<string, Stored>();
  readonly calls: string[] = [];
  /** Run around each call, to play a rival or to fail. An error from `after` is a reply that was lost. */
  before: (verb: string) => void = () => {};
  after: (verb: string) => void = () => {};
  private revision = 0;

  override identity(): never {
    throw new Error('This request is not one that the cluster in memory answers.');
  }

  /** Stores an object as `plural/name`. */
  put(plural: string, object: Stored): Stored {
    const stored = { ...object, metadata: { ...object.metadata, resourceVersion: String(++this.revision) } };
    this.objects.set(`${plural}/${object.metadata.name}`, stored);
    return stored;
  }

  override read<Value>(path: string, schema: z.ZodType<Value>) {
    return this.call('read', () => {
      if (path.includes('/leases/')) return schema.parse(this.existing(keyOf(path)));
      const plural = `${path.split('?')[0]?.split('/').at(-1)}/`;
      return schema.parse({
        items: [...this.objects].filter(([key]) => key.startsWith(plural)).map(([, object]) => object),
      });
    });
  }

  override async customResources() {
    return [...this.objects.keys()].some((key) => key.startsWith('plans/')) ? [UPGRADE_PLANS.name] : [];
  }

  override create<Value>(path: string, object: Stored, schema: z.ZodType<Value>) {
    return this.call('create', () => {
      if (this.objects.has(keyOf(`${path}/${object.metadata.name}`))) throw new Conflict('exists');
      return schema.parse(this.put('leases', object));
    });
  }

  override replace<Value>(path: string, object: Stored, schema: z.ZodType<Value>) {
    return this.call('replace', () => {
      this.existing(keyOf(path), object.metadata.resourceVersion);
      return schema.parse(this.put('leases', object));
    });
  }

  override delete(path: string, { resourceVersion }: { resourceVersion?: string } = {}) {
    return this.call('delete', () => {
      if (this.objects.has(keyOf(path))) this.existing(keyOf(path), resourceVersion);
      this.objects.delete(keyOf(path));
    });
  }

  override patch(kind: string, name: string, { metadata }: Stored) {
    return this.call('patch', () => {
      const plural = `${kind.split('.')[0]}s`;
      const old = this.existing(`${plural}/${name}`, metadata.resourceVersion);
      const merged = (part: 'labels' | 'annotations') =>
        Object.fromEntries(
          Object.entries({ ...old.metadata[part], ...metadata[part] }).filter(([, value]) => value !== null),
        );
      this.put(plural, {
        ...old,
        metadata: { ...old.metadata, labels: merged('labels'), annotations: merged('annotations') },
      });
    });
  }

  private existing(key: string, resourceVersion?: string): Stored {
    const object = this.objects.get(key);
    if (!object) throw new NotFound(key);
    if (resourceVersion && resourceVersion !== object.metadata.resourceVersion) throw new Conflict(key);
    return object;
  }

  private async call<Result>(verb: string, work: () => Result): Promise<Result> {
    this.calls.push(verb);
    this.before(verb);
    const result = work();
    this.after(verb);
    return result;
  }
}

const keyOf = (path: string) => path.split('/').slice(-2).join('/');
