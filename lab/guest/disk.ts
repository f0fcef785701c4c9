import type { FaultName } from '../faults.js';
import { type Image, MIB, type PartitionPlan } from './image.js';

export const SECTOR = 512;
/** GPT keeps a second table in the last sectors. */
const GPT_BYTES = 33 * SECTOR;
const SYSTEM_BYTES = 6.5 * 2 ** 30;

export interface Partition {
  readonly number: number;
  device: string;
  readonly start: number;
  bytes: number;
  readonly filesystem: PartitionPlan['filesystem'];
  /** How much of the partition its filesystem covers. */
  formattedBytes: number;
}

/** A mounted filesystem, with its sizes as `df` counts them. */
export interface Mount extends NonNullable<PartitionPlan['filesystem']> {
  readonly partition: Partition;
  readonly size: number;
  readonly used: number;
  readonly available: number;
}

/** The root disk. Only sizes are kept: the device, each partition and each filesystem grow separately. */
export class Disk {
  device = '/dev/sda';
  readonly partitions: Partition[] = [];
  /** The partition that lies last, holds k3s, and is the only one with room to grow. */
  readonly last: Partition;

  constructor(
    image: Image,
    public bytes: number,
    private readonly hasFault: (name: FaultName) => boolean,
    private readonly onGrowth: (mount: Mount, by: 'boot' | 'hand') => void,
  ) {
    let start = MIB;
    for (const { number, mib, filesystem } of image.partitions) {
      const size = mib === undefined ? this.roomFrom(start) : mib * MIB;
      this.partitions.push({
        number,
        device: `${this.device}${number}`,
        start,
        bytes: size,
        filesystem,
        formattedBytes: size,
      });
      start += size;
    }
    this.last = this.partitions.reduce((_, later) => later);
  }

  /** Linux names disks as it finds them, so a volume that is attached at the boot can become sda. In the lab it always does. */
  nameAtBoot(hasVolumes: boolean): void {
    this.device = hasVolumes ? '/dev/sdb' : '/dev/sda';
    for (const partition of this.partitions) partition.device = `${this.device}${partition.number}`;
  }

  /** The kernel reads the size of the device. */
  rescan(bytes: number): void {
    if (!this.hasFault('disk-not-grown')) this.bytes = bytes;
  }

  /** What cloud-init does at every boot. */
  growAtBoot(): void {
    if (this.hasFault('partition-not-grown')) return;
    this.last.bytes = this.roomFor(this.last);
    if (!this.hasFault('filesystem-not-grown')) this.growFilesystem(this.last, 'boot');
  }

  /** The largest that a partition can be. */
  roomFor(partition: Partition): number {
    return partition === this.last ? this.roomFrom(partition.start) : partition.bytes;
  }

  /** False if the filesystem has room, but will not grow. */
  growFilesystem(partition: Partition, by: 'boot' | 'hand'): boolean {
    if (partition.formattedBytes === partition.bytes) return true;
    if (this.hasFault('filesystem-stuck')) return false;
    partition.formattedBytes = partition.bytes;
    for (const mount of this.mounts()) if (mount.partition === partition) this.onGrowth(mount, by);
    return true;
  }

  /** `/` first. */
  mounts(): Mount[] {
    return this.partitions
      .flatMap((partition) => (partition.filesystem ? [this.measure(partition, partition.filesystem)] : []))
      .sort((a, b) => a.mountPoint.localeCompare(b.mountPoint));
  }

  /** The filesystem that holds an absolute path. */
  mountOf(path: string): Mount {
    return this.mounts().reduce((found, mount) => (`${path}/`.startsWith(`${mount.mountPoint}/`) ? mount : found));
  }

  private roomFrom(start: number): number {
    return Math.floor((this.bytes - GPT_BYTES - start) / MIB) * MIB;
  }

  private measure(partition: Partition, filesystem: NonNullable<Partition['filesystem']>): Mount {
    const blocks = (bytes: number): number => Math.floor(bytes / 4096) * 4096;
    // Inode tables and the journal take 1.6 % of ext4, which makes df show Hetzner's 38G, 75G and 150G.
    const size = blocks(partition.formattedBytes * (filesystem.type === 'btrfs' ? 1 : 0.984));
    const usable = blocks(size * (filesystem.type === 'ext4' ? 0.958 : 0.99));
    const isFull = partition === this.last && this.hasFault('disk-full');
    const used = isFull ? usable - 65_536 : Math.min(filesystem.type === 'vfat' ? 147_456 : SYSTEM_BYTES, usable);
    return { ...filesystem, partition, size, used, available: usable - used };
  }
}
