import { hardwareOf, requireType } from '../../lab/cloud/power.js';
import { Machine } from '../../lab/machine.js';
import type { Actor } from '../record.js';
import { FOUNDER, POOL_TYPE } from './cluster-file.js';
import { type Figures, K3s } from './k3s.js';
import type { Slot } from './setup.js';
import type { Stage } from './stage.js';

export const DATA_DIR = '/var/lib/rancher/k3s';
export const ETCD_DIR = `${DATA_DIR}/server/db/etcd`;
export const MANIFESTS_DIR = `${DATA_DIR}/server/manifests`;
/** It installs the cloud controller, and only the founder is given it. */
export const MANIFEST = `${MANIFESTS_DIR}/hetzner.yaml`;
export const TOKEN = 'K10abcdef::server:simulated';
export const BOOT_PARTITION_BYTES = 256 * 2 ** 20;

const BYTES_PER_GB = 1.024e9;

/** How a server that is created during a history is set up. */
export interface Order {
  readonly type: string;
  /** The control plane in its `server:` line. Without it, any will do, as behind a load balancer. */
  readonly joinsThrough: string | undefined;
}

/** One server: the lab's virtual hardware, and the guest that runs on it. */
export class Host {
  readonly name: string;
  readonly isControlPlane: boolean;
  readonly publicIp: string;
  readonly privateIp: string;
  readonly machine: Machine;
  readonly k3s: K3s;
  /** The directories that matter are stored as files. etcd's holds the generation of its data. */
  readonly files = new Map<string, string>();
  phase: 'off' | 'booting' | 'up' | 'halting' = 'up';
  boots = 1;
  /** Its kubelet goes on reporting, and reports that the Node is not Ready. */
  runtimeIsDown = false;
  /** The guest and its k3s run, and SSH gets no answer. */
  sshdIsDown = false;
  /** Whether it has ever reached the cluster. From then on it knows all control planes. */
  hasJoined: boolean;
  /** Its k3s runs, and never gets through to the cluster. */
  cannotJoin = false;
  /** A volume on its own disk. */
  hasLocalData = false;
  isDeleted = false;
  deviceBytes: number;
  partitionBytes: number;
  filesystemBytes: number;
  /** Who turned it off, until its k3s runs again. */
  downBy: Actor | undefined;
  /** Who last asked for a change of power. */
  switchedBy: Actor = 'world';
  private cancel: (() => void) | undefined;
  private isHung = false;

  constructor(
    private readonly stage: Stage,
    readonly slot: Slot,
    readonly id: number,
    readonly order?: Order,
  ) {
    const { name } = slot;
    this.name = name;
    this.isControlPlane = slot.pool === 'cp';
    this.publicIp = `192.0.2.${id}`;
    this.privateIp = `10.0.0.${id}`;
    const type = requireType(order?.type ?? POOL_TYPE);
    const identity = {
      id,
      name,
      location: 'nbg1',
      labels: {},
      userData: '',
      sshPublicKeys: [],
      publicIp: this.publicIp,
    };
    this.machine = new Machine(identity, hardwareOf(type, type.diskGb));
    this.machine.powered = this.hasJoined = !order;
    this.deviceBytes = type.diskGb * BYTES_PER_GB;
    this.partitionBytes = this.deviceBytes - BOOT_PARTITION_BYTES;
    this.filesystemBytes = filesystemIn(this.partitionBytes);
    if (this.isControlPlane) this.files.set(`${DATA_DIR}/server/token`, `${TOKEN}\n`);
    if (this.isControlPlane && !order) this.files.set(ETCD_DIR, '1');
    if (this.isFounder) this.files.set(MANIFEST, 'kind: HelmChart\n');
    this.k3s = new K3s(stage, this, this.isControlPlane);
    if (order) [this.phase, this.boots, this.k3s.state] = ['off', 0, 'inactive'];
    this.machine.on('power-on', () => this.boot());
    this.machine.on('power-button', () => this.hearButton());
    this.machine.on('power-off', (how) => this.loseCurrent(how));
  }

  get type(): string {
    return this.machine.hardware.serverType;
  }

  /** It has `cluster-init` and no `server:`, so with no data it starts a cluster of its own. */
  get isFounder(): boolean {
    return this.name === (this.order ? this.order.joinsThrough : FOUNDER);
  }

  get bootId(): string {
    return `boot-${this.boots}-of-${this.id}`;
  }

  get isGrown(): boolean {
    return this.filesystemBytes === filesystemIn(this.machine.hardware.diskGb * BYTES_PER_GB - BOOT_PARTITION_BYTES);
  }

  figures(): Figures {
    const { cores, memoryGb } = this.machine.hardware;
    return { cores, memoryKiB: memoryGb * 1_000_000, storageBytes: this.filesystemBytes };
  }

  /** Returns whether the filesystem could be grown. */
  grow(): boolean {
    this.partitionBytes = this.deviceBytes - BOOT_PARTITION_BYTES;
    this.stage.changed();
    if (this.has('filesystem-stuck')) return false;
    this.filesystemBytes = filesystemIn(this.partitionBytes);
    return true;
  }

  /** From within the guest, so Hetzner goes on saying `running`. */
  reboot(): void {
    this.downBy = this.switchedBy;
    this.k3s.stop();
    this.boot();
  }

  /** Clearing a fault heals what it broke. */
  heal(): void {
    this.cannotJoin = false;
    if (this.isHung) this.comeUp();
    if (this.phase === 'up') this.deviceBytes = this.machine.hardware.diskGb * BYTES_PER_GB;
  }

  private boot(): void {
    this.boots++;
    this.become('booting', this.stage.random.seconds(6, 15), () => {
      this.isHung = this.has('never-boots');
      if (!this.isHung) this.comeUp();
    });
    this.stage.event(this.name, `is powered on as ${this.type}`);
  }

  private comeUp(): void {
    if (!this.has('disk-not-grown')) this.deviceBytes = this.machine.hardware.diskGb * BYTES_PER_GB;
    if (!this.has('partition-not-grown')) {
      if (this.has('filesystem-not-grown')) this.partitionBytes = this.deviceBytes - BOOT_PARTITION_BYTES;
      else this.grow();
    }
    this.become('up');
    this.k3s.restarts = 0;
    this.k3s.start({ afterBoot: true });
  }

  /** Nothing listens for the button until the boot is over. */
  private hearButton(): void {
    if (this.phase !== 'up' || this.has('shutdown-ignored')) return;
    const { random } = this.stage;
    this.downBy = this.switchedBy;
    this.become('halting', random.seconds(1, 3), () => {
      this.k3s.stop();
      this.become('halting', random.seconds(3, 12), () => this.machine.powerOff('graceful'));
    });
  }

  private loseCurrent(how: string): void {
    if (this.phase !== 'halting') this.downBy = this.switchedBy;
    this.k3s.stop();
    this.become('off');
    this.stage.event(this.name, `is off (${how})`);
  }

  private become(phase: Host['phase'], forMs = 0, next?: () => void): void {
    this.cancel?.();
    this.phase = phase;
    this.isHung = false;
    this.cancel = next && this.stage.loop.after(forMs, next);
    this.stage.changed();
  }

  private has(fault: Parameters<Stage['faults']['isOn']>[0]): boolean {
    return this.stage.faults.isOn(fault, this.name);
  }
}

/** ext4 keeps about 3% for itself. */
function filesystemIn(partitionBytes: number): number {
  return Math.floor((partitionBytes * 0.97) / 4096) * 4096;
}
