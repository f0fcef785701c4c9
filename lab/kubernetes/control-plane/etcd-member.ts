import { execFile } from 'node:child_process';
import { randomBytes, randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { until } from '../waiting.js';
import type { Facilities } from './facilities.js';
import { LOOPBACK } from './ports.js';
import { toArguments, type Child, type Flags } from './processes.js';

/** One real etcd process and its data directory. */
export class EtcdMember {
  /** It has been seen to work since its process started. */
  up = false;
  private process: Child | undefined;

  static async create(facilities: Facilities, host: string, directory: string): Promise<EtcdMember> {
    const { ports } = facilities;
    const [client, peer, metrics] = await Promise.all([ports.reserve(), ports.reserve(), ports.reserve()]);
    return new EtcdMember(facilities, host, directory, url(client), url(peer), metrics);
  }

  private constructor(
    private readonly facilities: Facilities,
    readonly host: string,
    readonly directory: string,
    readonly clientUrl: string,
    readonly peerUrl: string,
    readonly metricsPort: number,
  ) {}

  /** As in k3s, the name is kept with the data, so a server that has lost its data comes back as another member. */
  get storedName(): string | undefined {
    const file = join(this.directory, 'name');
    return existsSync(file) && existsSync(join(this.directory, 'member')) ? readFileSync(file, 'utf8') : undefined;
  }

  get hasTombstone(): boolean {
    return existsSync(join(this.directory, 'tombstone'));
  }

  /** k3s's note to itself that this member was removed. A deleted server has nowhere to keep one. */
  writeTombstone(): void {
    if (existsSync(this.directory)) writeFileSync(join(this.directory, 'tombstone'), '');
  }

  setDataAside(): void {
    if (existsSync(this.directory)) renameSync(this.directory, this.unusedOldDirectory());
  }

  /** A member that is not the leader refuses the request, and that does no harm. */
  async handLeadershipTo(targetID: string | undefined): Promise<void> {
    const request = { method: 'POST', body: JSON.stringify({ targetID }), signal: AbortSignal.timeout(5000) };
    await fetch(`${this.clientUrl}/v3/maintenance/transfer-leadership`, request)
      .then((reply) => reply.text())
      .catch(() => undefined);
  }

  get running(): boolean {
    return this.process?.running ?? false;
  }

  newName(): string {
    return `${this.host}-${randomBytes(4).toString('hex')}`;
  }

  /** The flags of a cluster that has this member alone, and that no earlier peer can mistake for its own. */
  aloneAs(name: string): Flags {
    return { 'initial-cluster': `${name}=${this.peerUrl}`, 'initial-cluster-token': randomUUID() };
  }

  launch(name: string, flags: Flags = {}): void {
    mkdirSync(this.directory, { recursive: true, mode: 0o700 });
    writeFileSync(join(this.directory, 'name'), name);
    this.process = this.facilities.processes.start(`etcd-${this.host}`, this.facilities.programs.etcd, {
      ...this.identity(name, this.directory),
      'listen-peer-urls': this.peerUrl,
      'listen-client-urls': this.clientUrl,
      'advertise-client-urls': this.clientUrl,
      'listen-metrics-urls': url(this.metricsPort),
      'unsafe-no-fsync': true,
      'pre-vote': true,
      // The check refuses a new member until the others have been connected for five seconds.
      'strict-reconfig-check': false,
      logger: 'zap',
      'log-level': 'warn',
      ...flags,
    });
  }

  assertRunning(): void {
    this.process?.assertRunning();
  }

  /** Healthy means that it has a leader, so this waits for quorum. */
  async whenHealthy(signal: AbortSignal): Promise<void> {
    await until(async () => {
      this.assertRunning();
      const reply = await fetch(`${url(this.metricsPort)}/health`, { signal }).catch(() => undefined);
      return (await reply?.text().catch(() => ''))?.includes('"true"') ?? false;
    }, signal);
    this.up = true;
  }

  /** A leader hands over before it ends. */
  async stop(): Promise<void> {
    this.up = false;
    await this.process?.terminate();
    this.process = undefined;
  }

  async saveSnapshot(file: string): Promise<void> {
    await this.etcdctl(['snapshot', 'save', file, `--endpoints=${this.clientUrl}`, '--command-timeout=2m']);
  }

  /** Replaces the data with the snapshot's, keeping the old beside it. A damaged snapshot changes nothing. */
  async restore(name: string, file: string): Promise<void> {
    const staging = `${this.directory}-restoring`;
    rmSync(staging, { recursive: true, force: true });
    mkdirSync(dirname(staging), { recursive: true });
    try {
      const flags = { ...this.identity(name, staging), ...this.aloneAs(name) };
      await this.etcdctl(['snapshot', 'restore', file, ...toArguments(flags)]);
      writeFileSync(join(staging, 'name'), name);
      this.setDataAside();
      renameSync(staging, this.directory);
    } finally {
      rmSync(staging, { recursive: true, force: true });
    }
  }

  private unusedOldDirectory(): string {
    let seconds = Math.floor(Date.now() / 1000);
    while (existsSync(`${this.directory}-old-${seconds}`)) seconds++;
    return `${this.directory}-old-${seconds}`;
  }

  private identity(name: string, directory: string): Flags {
    return { name, 'data-dir': directory, 'initial-advertise-peer-urls': this.peerUrl };
  }

  private async etcdctl(args: string[]): Promise<void> {
    try {
      await promisify(execFile)(this.facilities.programs.etcdctl, args, { env: {} });
    } catch (cause) {
      throw new Error(/^Error: +(.*)/m.exec(String(cause).replace('Error: ', ''))?.[1] ?? String(cause), { cause });
    }
  }
}

function url(port: number): string {
  return `http://${LOOPBACK}:${port}`;
}
