import { EventEmitter } from 'node:events';

/** Every fault, named for its behaviour. A fault stays on until it is cleared, and clearing it repairs what it broke. */
export const FAULTS = {
  'out-of-stock': 'every type but the ones in use is listed as unavailable, and a change to it is refused',
  'change-refused': 'the stock looks fine, but change_type is refused',
  'change-fails': 'change_type is accepted, then its action fails and the server stays off',
  'stays-off': 'the server is not started after its type has changed',
  'read-only-token': 'the token can read, but every write is refused',
  'rate-limited': 'the request budget keeps running out',
  'api-flaky': "Hetzner's API answers with 5xx, locked and conflict, and loses replies to requests that it carried out",
  'shutdown-ignored': 'the guest ignores the power button',
  'never-boots': 'the server runs, but its guest does not come up',
  'disk-not-grown': 'Hetzner reports the new disk size, but the block device keeps the old one',
  'partition-not-grown': 'the partition and filesystem are not grown at boot; growing them by hand works',
  'filesystem-not-grown': 'the filesystem is not grown at boot; growing it by hand works',
  'filesystem-stuck': 'the filesystem cannot be grown at all',
  'snapshot-corrupt': 'k3s reports a saved snapshot, but one of its bytes is wrong',
  'snapshot-missing': 'k3s exits 0 without saving a snapshot',
  'disk-full': 'the filesystem under k3s has almost no free space',
  'kubelet-crash': 'k3s crash-loops while its kubelet arguments differ from those it had when the fault came on',
  'ssh-drops': 'SSH connections keep being dropped',
  'stale-capacity': 'after a boot the kubelet reports the old storage capacity, until k3s is restarted',
  'blocked-drain': 'a disruption budget that looks fine stops allowing evictions once the node is cordoned',
  'volume-stuck': 'volumes do not detach from the node',
  'etcd-member-down': 'one etcd member is stopped, while its server keeps running',
  'oom-kill': 'a container is OOM-killed and restarted, now and after each start of k3s',
  'resized-in-console':
    'once: the node, by default the first worker, gets the next bigger type and its disk, without Terraform',
} as const;

export type FaultName = keyof typeof FAULTS;

export const FAULT_NAMES = Object.keys(FAULTS) as readonly FaultName[];

/** Which faults are on, and where. Emits `change` after each switch. */
export class Faults extends EventEmitter<{ change: [] }> {
  private active: { name: FaultName; server: string | undefined }[] = [];

  /** Without a server, the fault is on for all of them. */
  turnOn(name: FaultName, server?: string): void {
    this.active.push({ name, server });
    this.emit('change');
  }

  clear(): void {
    this.active = [];
    this.emit('change');
  }

  isOn(name: FaultName, server?: string): boolean {
    return this.active.some(
      (fault) => fault.name === name && (server === undefined || fault.server === undefined || fault.server === server),
    );
  }
}
