import { join } from 'node:path';
import { PACKAGE_ROOT } from '../paths.js';
import { shellWord } from '../shell.js';
import type { Qemu } from './qemu.js';

/** By the port in the guest's network, the port on this machine's loopback address. */
export type PortMap = ReadonlyMap<number, number>;

/** The image identifies its interfaces by these MAC addresses. */
const MACS = { public: '96:00:00:00:00:01', private: '86:00:00:00:00:02' };
/** The public addresses in the lab's API are loopback addresses, which a guest cannot use. So each has this one. */
const PUBLIC = { net: '192.0.2.0/24', host: '192.0.2.254', dns: '192.0.2.253', dhcpstart: '192.0.2.10' };
const RELAY = join(PACKAGE_ROOT, 'dist/lab/vm/relay.js');

/** What is plugged into one running machine. Each network is QEMU's own, and leads nowhere but to the ports named here. */
export class Devices {
  private hasPrivateNetwork = false;
  /** By volume id. */
  private readonly disks = new Map<number, { device: string; lun: number }>();
  /** QEMU lets go of a removed disk's file only later, so the file stays open for the next time. */
  private readonly opened = new Set<number>();
  private plugs = 0;

  constructor(private readonly qemu: Qemu) {}

  addPublicNetwork(inbound: PortMap): Promise<void> {
    const hostfwd = [...inbound].map(([guest, host]) => ({
      str: `tcp:127.0.0.1:${host}-${PUBLIC.dhcpstart}:${guest}`,
    }));
    return this.addNetwork('public', { ...PUBLIC, hostfwd });
  }

  async addPrivateNetwork(address: string, server: string, outbound: PortMap): Promise<void> {
    if (this.hasPrivateNetwork) return;
    this.hasPrivateNetwork = true;
    const relay = [process.execPath, RELAY].map(shellWord).join(' ');
    const guestfwd = [...outbound].map(([guest, host]) => ({ str: `tcp:${server}:${guest}-cmd:${relay} ${host}` }));
    const prefix = address.replace(/\.\d+\.\d+$/, '');
    const range = { net: `${prefix}.0.0/16`, host: `${prefix}.255.254`, dns: `${prefix}.255.253` };
    await this.addNetwork('private', { ...range, dhcpstart: address, guestfwd });
  }

  /** `files` has the file of each volume that should be attached, by its id. */
  async setVolumes(files: ReadonlyMap<number, string>): Promise<void> {
    const { qemu, disks, opened } = this;
    for (const [id, { device }] of [...disks].filter(([each]) => !files.has(each))) {
      disks.delete(id);
      await qemu.send('device_del', { id: device });
    }
    for (const [id, filename] of [...files].filter(([each]) => !disks.has(each))) {
      const drive = `volume-${id}`;
      const file = { driver: 'file', filename, locking: 'off', cache: { 'no-flush': true } };
      if (!opened.has(id)) await qemu.send('blockdev-add', { 'node-name': drive, ...file });
      opened.add(id);
      const disk = {
        device: `disk-${++this.plugs}`,
        lun: Math.max(0, ...[...disks.values()].map(({ lun }) => lun)) + 1,
      };
      disks.set(id, disk);
      // So that it shows as /dev/disk/by-id/scsi-0HC_Volume_ID.
      const identity = { vendor: 'HC', product: 'Volume', serial: String(id) };
      const place = { bus: 'scsi.0', 'scsi-id': 0, lun: disk.lun, 'share-rw': true };
      await qemu.send('device_add', { driver: 'scsi-hd', id: disk.device, drive, ...place, ...identity });
    }
  }

  private async addNetwork(id: keyof typeof MACS, options: object): Promise<void> {
    await this.qemu.send('netdev_add', { type: 'user', id, restrict: true, ipv4: true, ipv6: false, ...options });
    await this.qemu.send('device_add', { driver: 'virtio-net-pci', netdev: id, mac: MACS[id], romfile: '' });
  }
}
