import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { GuestEvents } from '../guest-types.js';
import type { HostFacts, K3sRuntime } from '../k3s-runtime.js';
import { Fatal } from '../kubelet/fatal.js';
import { type K3sConfig, listOf } from '../kubelet/k3s-config.js';
import { commandLine } from '../kubelet/kubelet.js';
import type { Host } from '../host.js';
import type { Bootstrap } from './bootstrap-data.js';
import { filesIn, pathsOf, readConfig } from './config.js';
import { Journal } from './journal.js';
import { prepareKubelet, prepareServer } from './startup.js';
import { environment, execStart, type Installation, unitPath, valuesIn } from './unit.js';

/** The unit's `RestartSec=5s`, at the lab's pace. */
const RESTART_MS = 500;
/** How long a server seems healthy before it exits because its kubelet has died. */
const DOOMED_MS = 100;

type Report = (what: GuestEvents['k3s'][0]) => void;

/** The k3s unit under systemd. Of its drop-ins, only `Restart` and `ConditionPathExists` count. */
export class K3sService {
  /** systemd's `SubState`. */
  state: 'dead' | 'start' | 'running' | 'auto-restart' | 'stop-sigterm' = 'dead';
  /** It is dead because k3s ended, and systemd was told not to restart it. */
  hasFailed = false;
  restarts = 0;
  /** The latest process. */
  invocation: { id: string; pid: number; since: Date } | undefined;
  /** The options of the latest process that could read them. */
  config: K3sConfig = {};
  /** From the first start of a server, or from the snapshot that it has restored. */
  bootstrap: Bootstrap | undefined;
  readonly journal: Journal;
  /** The images that `crictl` has pulled. */
  readonly pulledImages = new Set<string>();

  private unit = '';
  private withDropIns = '';
  /** Counts start and stop requests, so that unfinished work for an earlier request can be dropped. */
  private order = 0;
  private job = Promise.resolve(false);
  private released = Promise.resolve();
  private isRuntimeStarted = false;
  private kubelet: string | undefined;
  private onlyWorkingKubelet: string | undefined;

  constructor(
    private readonly host: Host,
    readonly installation: Installation,
    readonly runtime: K3sRuntime,
    private readonly report: Report,
  ) {
    this.journal = new Journal(() => host.bootId);
  }

  /** systemd reads the unit's files at boot and on `daemon-reload`, and at no other time. */
  reload(): void {
    const path = unitPath(this.installation);
    this.unit = this.host.files.text(path) ?? '';
    const dropIns = filesIn(this.host.files, `${path}.d`).filter(({ name }) => name.endsWith('.conf'));
    this.withDropIns = [this.unit, ...dropIns.map(({ text }) => text)].join('\n');
  }

  get restartPolicy(): string {
    return valuesIn(this.withDropIns, 'Restart').at(-1) ?? 'no';
  }

  get commandLine(): string[] {
    return execStart(this.unit);
  }

  /** False if k3s ended before it was ready. A start that a condition skips is no failure. */
  start(): Promise<boolean> {
    if (this.state === 'start' || this.state === 'running') return this.job;
    this.restarts = 0;
    return (this.job = this.attempt(++this.order, 'started'));
  }

  restart(): Promise<boolean> {
    this.release();
    this.restarts = 0;
    return (this.job = this.attempt(++this.order, 'restarted'));
  }

  async stop(): Promise<void> {
    if (this.state === 'dead') return;
    const order = ++this.order;
    this.state = 'stop-sigterm';
    this.release();
    await this.released;
    if (order !== this.order) return;
    this.state = 'dead';
    this.journal.systemd(`Stopped ${this.title}.`);
    this.report('stopped');
  }

  /** The guest is going down. */
  halt(): Promise<void> {
    this.order++;
    this.state = 'dead';
    this.hasFailed = false;
    this.isRuntimeStarted = false;
    return this.afterRelease(() => this.runtime.halt());
  }

  faultsChanged(): void {
    this.onlyWorkingKubelet = this.host.hasFault('kubelet-crash')
      ? (this.onlyWorkingKubelet ?? this.kubelet)
      : undefined;
  }

  private get title(): string {
    return `${this.installation.unit} - Lightweight Kubernetes`;
  }

  private async attempt(order: number, what: 'started' | 'restarted'): Promise<boolean> {
    this.state = 'start';
    await this.released;
    if (order !== this.order) return false;
    const unmet = this.unmetCondition();
    if (unmet !== undefined) {
      this.state = 'dead';
      this.journal.systemd(
        `${this.title} was skipped because of an unmet condition check (ConditionPathExists=${unmet}).`,
      );
      return true;
    }
    this.hasFailed = false;
    const pid = (this.invocation?.pid ?? 900) + 17;
    this.invocation = { id: randomBytes(16).toString('hex'), pid, since: new Date() };
    this.journal.systemd(`Starting ${this.title}...`);
    this.journal.k3s('info', `Starting k3s ${this.installation.version}`);
    try {
      const facts = this.prepare();
      if (facts instanceof Fatal) {
        // A server reports ready once its API is up, whatever becomes of its kubelet.
        if (this.installation.role === 'agent') throw facts;
        void sleep(DOOMED_MS, undefined, { ref: false }).then(() => this.crash(order, facts));
      } else {
        this.isRuntimeStarted = true;
        const dataDir = this.host.files.hostPath(pathsOf(this.config).data);
        await this.runtime.start(facts, dataDir, (cause) => void this.crash(order, cause));
      }
    } catch (error) {
      void this.crash(order, error as Error);
      return false;
    }
    if (order !== this.order) return false;
    this.state = 'running';
    this.journal.systemd(`Started ${this.title}.`);
    this.report(what);
    return true;
  }

  private unmetCondition(): string | undefined {
    const exists = (path: string): boolean => this.host.files.find(path) !== undefined;
    return valuesIn(this.withDropIns, 'ConditionPathExists').find(
      (condition) => exists(condition.replace(/^!/, '')) === condition.startsWith('!'),
    );
  }

  /** Throws an error that makes k3s exit at once. Returns an error that only kills its kubelet. */
  private prepare(): HostFacts | Fatal {
    const { host, installation } = this;
    const variables = environment(host.files.text(`${unitPath(installation)}.env`) ?? '');
    this.config = readConfig(host.files, this.commandLine.slice(2), variables);
    if (installation.role === 'server') this.bootstrap = prepareServer(host, this.config, this.bootstrap);
    const flags = commandLine(installation.version, listOf(this.config['kubelet-arg']));
    this.journal.k3s('info', ['Running kubelet', ...flags.map(([name, value]) => `--${name}=${value}`)].join(' '));
    try {
      const facts = prepareKubelet(host, installation, this.config);
      const kubelet = JSON.stringify([flags, facts.kubeletConfig]);
      if (kubelet !== (this.onlyWorkingKubelet ?? kubelet)) {
        return new Fatal('kubelet exited: failed to run Kubelet: failed to start ContainerManager');
      }
      this.kubelet = kubelet;
      this.faultsChanged();
      return facts;
    } catch (error) {
      if (error instanceof Fatal) return error;
      throw error;
    }
  }

  private async crash(order: number, cause: Error): Promise<void> {
    if (order !== this.order) return;
    const { unit } = this.installation;
    this.hasFailed = this.restartPolicy === 'no';
    this.state = this.hasFailed ? 'dead' : 'auto-restart';
    // A start that is still under way must not report success.
    const next = ++this.order;
    this.release();
    this.journal.k3s('fatal', cause.message);
    this.journal.systemd(`${unit}: Main process exited, code=exited, status=1/FAILURE`);
    this.journal.systemd(`${unit}: Failed with result 'exit-code'.`);
    this.report('crashed');
    if (this.hasFailed) return;
    await sleep(RESTART_MS, undefined, { ref: false });
    if (next !== this.order) return;
    this.journal.systemd(`${unit}: Scheduled restart job, restart counter is at ${++this.restarts}.`);
    this.job = this.attempt(next, 'started');
  }

  private release(): void {
    if (!this.isRuntimeStarted) return;
    this.isRuntimeStarted = false;
    void this.afterRelease(() => this.runtime.stop());
  }

  /** Stops run one after another. They do not wait for a start, which may be waiting for quorum. */
  private afterRelease(action: () => Promise<void>): Promise<void> {
    return (this.released = this.released
      .then(action)
      .catch((error: unknown) => this.journal.k3s('error', String(error))));
  }
}
