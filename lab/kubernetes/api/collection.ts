import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { ignoring, type ApiClient } from './client.js';
import { keyOf, type ApiObject, type Manifest } from './objects.js';

/** Where a kind lives: its group's path, and its plural. */
export type Resource = readonly [group: string, plural: string];

interface Addressable {
  readonly metadata: { readonly name: string; readonly namespace?: string };
}

export function pathOf([group, plural]: Resource, namespace?: string, name?: string): string {
  return [group, ...(namespace === undefined ? [] : ['namespaces', namespace]), plural, name].filter(Boolean).join('/');
}

/**
 * A watch cache of one kind, and the way to write to it. A write resolves once the cache shows it, so that a stand-in
 * never acts twice on the same state. `change` has the newest copy that was seen, also of an object that is gone.
 */
export class Collection<T extends ApiObject> extends EventEmitter<{
  change: [object: T, before: T | undefined, gone: boolean];
  synced: [];
}> {
  synced = false;
  private readonly objects = new Map<string, T>();
  private version = 0;
  private waiting: { version: number; resolve: () => void }[] = [];

  constructor(
    private readonly client: ApiClient,
    private readonly resource: Resource,
  ) {
    super();
  }

  all(): T[] {
    return [...this.objects.values()];
  }

  get(key: string | undefined): T | undefined {
    return key === undefined ? undefined : this.objects.get(key);
  }

  /** Keeps the objects grouped, for kinds of which there can be thousands. */
  index(groupOf: (object: T) => string | undefined): (group: string) => T[] {
    const groups = new Map<string | undefined, Map<string, T>>();
    this.prependListener('change', (object, before, gone) => {
      if (before) groups.get(groupOf(before))?.delete(keyOf(before));
      const group = groupOf(object);
      if (gone || group === undefined) return;
      groups.set(group, (groups.get(group) ?? new Map<string, T>()).set(keyOf(object), object));
    });
    return (group) => [...(groups.get(group)?.values() ?? [])];
  }

  /** Lists again after every break, because a restored etcd has gone back in time. */
  async follow(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await this.listAndWatch(signal).catch(() => undefined);
      this.synced = false;
      this.advanceTo(this.version);
      await sleep(100);
    }
  }

  create(manifest: Manifest): Promise<void> {
    return this.shown(this.client.send('POST', pathOf(this.resource, manifest.metadata.namespace), manifest));
  }

  patch(object: Addressable, patch: object): Promise<void> {
    return this.shown(this.client.send('PATCH', this.path(object), patch));
  }

  /** Built-in kinds merge conditions by type. Custom resources cannot, and take the patch's list as it is. */
  patchStatus(
    object: ApiObject,
    status: object,
    merge: 'strategic-merge' | 'merge' = 'strategic-merge',
  ): Promise<void> {
    const patch = { metadata: { uid: object.metadata.uid }, status };
    return this.shown(
      this.client.send('PATCH', `${this.path(object)}/status`, patch, `application/${merge}-patch+json`),
    );
  }

  /** Deletes with no grace period, and never deletes a newer object of the same name. */
  async delete(object: ApiObject): Promise<void> {
    const options = { gracePeriodSeconds: 0, preconditions: { uid: object.metadata.uid } };
    await this.shown(this.client.send('DELETE', this.path(object), options)).catch(ignoring(404, 409));
  }

  /** Asks the API, and waits until the cache is at least as new as its answer. */
  refresh(object: Addressable): Promise<void> {
    return this.shown(this.client.send('GET', this.path(object)));
  }

  private path({ metadata }: Addressable): string {
    return pathOf(this.resource, metadata.namespace, metadata.name);
  }

  private async shown(reply: Promise<{ metadata: { resourceVersion?: string } }>): Promise<void> {
    const version = Number((await reply).metadata.resourceVersion ?? 0);
    if (this.synced && version > this.version) {
      await new Promise<void>((resolve) => this.waiting.push({ version, resolve }));
    }
  }

  private async listAndWatch(signal: AbortSignal): Promise<void> {
    const path = pathOf(this.resource);
    const list = await this.client.send<ApiObject & { items: T[] }>('GET', path);
    const listed = new Set(list.items.map(({ metadata }) => metadata.uid));
    for (const object of this.all()) if (!listed.has(object.metadata.uid)) this.apply(object, true);
    for (const object of list.items) this.apply(object, false);
    this.advanceTo(Number(list.metadata.resourceVersion));
    this.synced = true;
    this.emit('synced');

    const query = `?watch=true&resourceVersion=${list.metadata.resourceVersion}`;
    for await (const { type, object } of this.client.watch<{ type: string; object: T }>(path + query, signal)) {
      if (type === 'ERROR') return;
      this.apply(object, type === 'DELETED');
      this.advanceTo(Number(object.metadata.resourceVersion));
    }
  }

  private apply(object: T, gone: boolean): void {
    const before = this.objects.get(keyOf(object));
    Reflect.deleteProperty(object.metadata, 'managedFields');
    if (gone) this.objects.delete(keyOf(object));
    else this.objects.set(keyOf(object), object);
    this.emit('change', object, before, gone);
  }

  private advanceTo(version: number): void {
    this.version = version;
    const waiting = this.waiting;
    this.waiting = waiting.filter((waiter) => this.synced && waiter.version > version);
    for (const waiter of waiting) if (!this.synced || waiter.version <= version) waiter.resolve();
  }
}
