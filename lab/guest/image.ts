import type { MachineIdentity } from '../machine.js';

export const MIB = 2 ** 20;

export interface PartitionPlan {
  readonly number: number;
  /** The last partition has none: it takes the rest of the disk. */
  readonly mib?: number;
  readonly filesystem?: { type: 'ext4' | 'btrfs' | 'vfat'; mountPoint: string; subvolume?: string; readOnly?: true };
}

/** What differs between the operating systems. */
export interface Image {
  readonly osRelease: string;
  readonly kernel: string;
  readonly privateNic: string;
  /** sshd's `AllowTcpForwarding`, which kube-hetzner turns off on its nodes. */
  readonly allowsForwarding: boolean;
  /** In the order in which they lie on the disk. */
  readonly partitions: readonly PartitionPlan[];
  readonly isReadOnly: (path: string) => boolean;
}

const UBUNTU: Image = {
  osRelease: 'PRETTY_NAME="Ubuntu 24.04.3 LTS"\nNAME="Ubuntu"\nVERSION_ID="24.04"\nID=ubuntu\nID_LIKE=debian\n',
  kernel: '6.8.0-71-generic',
  privateNic: 'enp7s0',
  allowsForwarding: true,
  partitions: [
    { number: 14, mib: 1 },
    { number: 15, mib: 256, filesystem: { type: 'vfat', mountPoint: '/boot/efi' } },
    { number: 1, filesystem: { type: 'ext4', mountPoint: '/' } },
  ],
  isReadOnly: (path) => /^\/(proc|sys)(\/|$)/.test(path),
};

const MICROOS: Image = {
  osRelease:
    'NAME="openSUSE MicroOS"\nID="opensuse-microos"\nID_LIKE="suse opensuse"\nPRETTY_NAME="openSUSE MicroOS"\n',
  kernel: '6.15.8-1-default',
  privateNic: 'eth1',
  allowsForwarding: false,
  partitions: [
    { number: 1, mib: 2 },
    { number: 2, mib: 33, filesystem: { type: 'vfat', mountPoint: '/boot/efi' } },
    {
      number: 3,
      mib: 19 * 1024,
      filesystem: { type: 'btrfs', mountPoint: '/', subvolume: '/@/.snapshots/1/snapshot', readOnly: true },
    },
    { number: 4, filesystem: { type: 'btrfs', mountPoint: '/var' } },
  ],
  isReadOnly: (path) => !/^\/(etc|var|tmp|run|root|home|opt|srv|usr\/local)\//.test(path),
};

export function imageOf({ labels }: MachineIdentity): Image {
  return labels['lab/os'] === 'microos' ? MICROOS : UBUNTU;
}

/** Exact for the measured 40, 80 and 160 GB: 1.024e9 bytes per GB, rounded up to 4 MiB. */
export function diskBytes(advertisedGb: number): number {
  return Math.ceil((advertisedGb * 1.024e9) / (4 * MIB)) * 4 * MIB;
}

/** MemTotal in whole pages, extrapolated linearly from real servers with 4 and 8 GB. */
export function memoryKiB(advertisedGb: number): number {
  const [at4, at8] = [3_907_112, 7_915_716];
  return Math.round((at4 + ((at8 - at4) * (advertisedGb - 4)) / 4) / 4) * 4;
}
