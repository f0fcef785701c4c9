import { join } from 'node:path';
import { Queue, until } from '../waiting.js';
import { ApiServer } from './api-server.js';
import type { EtcdCluster } from './etcd-cluster.js';
import { EtcdMember } from './etcd-member.js';
import type { Facilities } from './facilities.js';

interface ServerSurroundings {
  readonly facilities: Facilities;
  readonly etcd: EtcdCluster;
  /** The first server to ask gets the port that the kubeconfig names. */
  apiPort(server: Server): Promise<number>;
  /** Resolves once no client is being sent to a server that has stopped serving. */
  changed(): Promise<void>;
}

interface ServerSettings {
  readonly dataDir: string;
  readonly clusterInit: boolean;
  readonly hasServerUrl: boolean;
  /** Ends k3s, which cannot go on without its member. */
  readonly exit?: ((cause: Error) => void) | undefined;
}

/** What `k3s server` runs beside its kubelet: an etcd member and an API server. */
export class Server {
  /** The server imitates one on SQLite. It still runs etcd, but hides it from the guest. */
  sqlite = false;
  member: EtcdMember | undefined;
  api: ApiServer | undefined;
  private settings: ServerSettings | undefined;
  private heldDown = false;
  private leaving = false;
  private attempt = new AbortController();
  private readonly queue = new Queue();

  constructor(
    readonly name: string,
    private readonly surroundings: ServerSurroundings,
  ) {}

  get serves(): boolean {
    const { etcd } = this.surroundings;
    if (this.leaving) return false;
    return this.api?.ready === true && this.member?.up === true && !!etcd.nameOf(this.member) && etcd.hasQuorum();
  }

  /** Like k3s, it waits for quorum without a time limit. A `stop` meanwhile ends the wait. */
  start(settings: ServerSettings): Promise<void> {
    this.settings = settings;
    return this.converge();
  }

  stop(): Promise<void> {
    this.settings = undefined;
    return this.converge();
  }

  /** Keeps the member down though k3s runs, and with it the API server that depends on it. */
  async holdDown(held: boolean): Promise<void> {
    if (held === this.heldDown) return;
    this.heldDown = held;
    await this.converge();
  }

  /** Has its member removed. Clients are sent to the other servers first, and k3s ends afterwards. */
  async leave(member: EtcdMember): Promise<void> {
    this.leaving = true;
    try {
      await this.surroundings.changed();
      await this.surroundings.etcd.remove(member);
      member.writeTombstone();
      const exit = this.settings?.exit;
      const stopped = this.stop();
      exit?.(new Error('etcd stopped: this node has been removed from the cluster'));
      await stopped;
    } finally {
      this.leaving = false;
      await this.surroundings.changed();
    }
  }

  async saveSnapshot(file: string): Promise<void> {
    if (this.sqlite) throw new Error('etcd datastore disabled');
    if (!this.member?.up) throw new Error('etcd is not running');
    await this.member.saveSnapshot(file);
  }

  reset(dataDir: string, snapshotFile: string | undefined): Promise<void> {
    return this.queue.run(async () => {
      if (this.sqlite) throw new Error('etcd datastore disabled');
      if (this.settings) throw new Error('k3s is still running, and holds the etcd data');
      this.member ??= await this.createMember(dataDir);
      await this.surroundings.etcd.reset(this.member, snapshotFile);
      await this.surroundings.changed();
    });
  }

  private converge(): Promise<void> {
    this.attempt.abort();
    this.attempt = new AbortController();
    const { signal } = this.attempt;
    return this.queue.run(async () => {
      await this.bringDown();
      if (!this.settings || this.heldDown) return;
      try {
        await this.bringUp(this.settings, signal);
      } catch (error) {
        await this.bringDown();
        if (!signal.aborted) throw error;
      }
    });
  }

  private async bringUp({ dataDir, clusterInit, hasServerUrl }: ServerSettings, signal: AbortSignal): Promise<void> {
    const { facilities, etcd } = this.surroundings;
    signal.throwIfAborted();
    if (!this.member) this.sqlite = !clusterInit && !hasServerUrl;
    const joins = hasServerUrl && !(clusterInit && etcd.isEmpty());
    if (joins) await until(() => !etcd.isEmpty(), signal);
    this.api ??= new ApiServer(facilities, this.name, await this.surroundings.apiPort(this));
    this.member ??= await this.createMember(dataDir);

    await etcd.launch(this.member, joins, signal);
    // The API server gives up on an etcd without quorum. Where that is certain to come, the two start side by side.
    if (!etcd.hasQuorum(this.member)) await this.member.whenHealthy(signal);
    this.api.launch(this.member.clientUrl);
    await this.member.whenHealthy(signal);
    await this.surroundings.changed();
    await this.api.whenReady(signal);
    await this.surroundings.changed();
  }

  private async bringDown(): Promise<void> {
    if (this.api) this.api.ready = false;
    await this.surroundings.changed();
    await this.api?.stop();
    await Promise.all([this.member?.stop(), this.surroundings.changed()]);
  }

  private createMember(dataDir: string): Promise<EtcdMember> {
    const { facilities } = this.surroundings;
    const directory = this.sqlite ? join(facilities.directory, `sqlite-${this.name}`) : join(dataDir, 'server/db/etcd');
    return EtcdMember.create(facilities, this.name, directory);
  }
}
