import type { Stage } from './stage.js';

export const CONFIG_FILE = '/etc/rancher/k3s/config.yaml';

export interface Figures {
  readonly cores: number;
  readonly memoryKiB: number;
  readonly storageBytes: number;
}

/** What k3s needs of the machine that it runs on. */
interface Ground {
  readonly name: string;
  readonly files: ReadonlyMap<string, string>;
  figures(): Figures;
}

/** k3s under systemd. It reads its files and the hardware only when it starts. */
export class K3s {
  state: 'active' | 'starting' | 'auto-restart' | 'inactive' = 'active';
  /** Counts the processes. */
  invocation = 1;
  restarts = 0;
  capacity: Figures;
  /** The value of `kube-reserved` that this process was started with. */
  reserved: string | undefined;
  /** The value of `kube-reserved` when `kubelet-crash` was turned on. Any other value makes k3s crash. */
  harmless: string | undefined;
  /** systemd starts it no more, neither after an exit nor at a boot. */
  isRetired = false;
  private cancel: (() => void) | undefined;
  private waiters: ((isUp: boolean) => void)[] = [];

  constructor(
    private readonly stage: Stage,
    private readonly ground: Ground,
    private readonly isServer: boolean,
  ) {
    this.capacity = ground.figures();
  }

  get runs(): boolean {
    return this.state === 'active';
  }

  /** `then` is called with whether k3s reported that it was ready. */
  start({ afterBoot = false, then }: { afterBoot?: boolean; then?: (isUp: boolean) => void } = {}): void {
    const { stage, ground } = this;
    if (then) this.waiters.push(then);
    if (this.isRetired) {
      this.stop();
      return;
    }
    this.invocation++;
    this.become('starting', stage.random.seconds(3, 8), () => {
      const reserved = this.reservedInFiles();
      const crashes = stage.faults.isOn('kubelet-crash', ground.name) && reserved !== this.harmless;
      if (crashes && !this.isServer) {
        this.crash();
        return;
      }
      const isStale = afterBoot && stage.faults.isOn('stale-capacity', ground.name);
      this.capacity = { ...ground.figures(), ...(isStale && { storageBytes: this.capacity.storageBytes }) };
      if (!crashes) this.reserved = reserved;
      // A server says that it is ready whatever becomes of its kubelet.
      this.become('active', 2000, crashes ? () => this.crash() : undefined);
      if (!crashes) stage.event(ground.name, 'k3s runs');
      this.tell(true);
    });
  }

  stop(): void {
    this.become('inactive');
    this.tell(false);
  }

  /** The process ends by itself, as it also does when its etcd member has been removed. */
  crash(): void {
    if (this.isRetired) {
      this.stop();
      return;
    }
    this.become('auto-restart', 5000, () => {
      this.restarts++;
      this.start();
    });
    this.tell(false);
  }

  private become(state: K3s['state'], forMs = 0, next?: () => void): void {
    this.cancel?.();
    const matters = this.runs || state === 'active';
    this.state = state;
    this.cancel = next && this.stage.loop.after(forMs, next);
    if (matters) this.stage.changed();
  }

  private tell(isUp: boolean): void {
    for (const waiter of this.waiters.splice(0)) waiter(isUp);
  }

  private reservedInFiles(): string | undefined {
    const given = dropInsOf(this.ground.files).flatMap(({ args }) => args);
    return given.findLast((argument) => argument.startsWith('kube-reserved='))?.slice('kube-reserved='.length);
  }
}

/** Each drop-in that k3s reads, with its kubelet arguments. */
export function dropInsOf(files: ReadonlyMap<string, string>): { path: string; args: string[] }[] {
  return [...files]
    .filter(([path]) => path.startsWith(`${CONFIG_FILE}.d/`) && path.endsWith('.yaml'))
    .map(([path, text]) => ({ path, args: [...text.matchAll(/^ {2}- "(.*)"$/gm)].map(([, word = '']) => word) }));
}
