import { EventEmitter } from 'node:events';
import { readFileSync } from 'node:fs';
import { rm, truncate } from 'node:fs/promises';
import { join } from 'node:path';
import type { FaultName, Faults } from '../faults.js';
import type { Guest, GuestEvents } from '../guest/guest-types.js';
import { diskBytes } from '../guest/image.js';
import { generateKeyPair } from '../guest/ssh/keys.js';
import type { Machine } from '../machine.js';
import { Devices, type PortMap } from './devices.js';
import { createDisks } from './disks.js';
import { Qemu } from './qemu.js';

interface VirtualGuestOptions {
  readonly machine: Machine;
  readonly directory: string;
  readonly image: string;
  readonly faults: Faults;
  readonly inbound: PortMap;
  /** The ports that it can reach at the address of its k3s server. */
  readonly outbound: PortMap;
  readonly serverAddress: string;
  /** The file of each volume that is attached to it now, by id. */
  readonly volumes: () => Promise<ReadonlyMap<number, string>>;
}

/** A real operating system under QEMU, which runs while its machine has power. */
export class VirtualGuest extends EventEmitter<GuestEvents> implements Guest {
  readonly sshPort: number;
  private readonly keys = generateKeyPair();
  readonly hostKey = this.keys.publicKey;

  private running: { readonly qemu: Qemu; readonly devices: Devices } | undefined;
  /** Whether cloud-init has run the user data to its end. */
  private isProvisioned = false;
  private isClosed = false;
  /** Each change waits for the one before. One that fails is a fault of the lab, and ends it. */
  private changes: Promise<unknown>;

  constructor(private readonly options: VirtualGuestOptions) {
    super();
    const { machine, faults, directory, image, inbound } = options;
    this.sshPort = inbound.get(22) ?? 0;
    this.changes = createDisks(directory, image, machine.identity, this.keys);
    machine.on('power-on', this.follow).on('power-button', this.pressButton).on('power-off', this.cutPower);
    faults.on('change', this.follow);
    this.follow();
  }

  /** Brings QEMU in line with the machine's power, network and volumes. */
  readonly follow = (): void => {
    this.changes = this.changes.then(() => (this.running ? this.plugIn(this.running.devices) : this.boot()));
  };

  async close(): Promise<void> {
    const { machine, faults } = this.options;
    this.isClosed = true;
    machine.off('power-on', this.follow).off('power-button', this.pressButton).off('power-off', this.cutPower);
    faults.off('change', this.follow);
    this.cutPower();
    await this.changes;
    await rm(this.options.directory, { recursive: true, force: true });
  }

  private readonly pressButton = (): void => {
    if (!this.hasFault('shutdown-ignored')) void this.running?.qemu.send('system_powerdown');
  };

  private readonly cutPower = (): void => {
    const qemu = this.running?.qemu;
    this.running = undefined;
    qemu?.kill();
    this.changes = this.changes.then(() => qemu?.ended);
  };

  private async boot(): Promise<void> {
    const { machine, directory, image, inbound } = this.options;
    await truncate(join(directory, 'disk.img'), diskBytes(machine.hardware.diskGb));
    if (!machine.powered || this.isClosed || this.hasFault('never-boots')) return;
    const onReport = (line: string): void => this.onReport(line.trim());
    const qemu = new Qemu({
      directory,
      image,
      hardware: machine.hardware,
      kernelArguments: this.bootFlags(),
      onReport,
    });
    const devices = new Devices(qemu);
    this.running = { qemu, devices };
    void qemu.ended.then((code) => {
      if (this.running?.qemu !== qemu) return;
      if (code)
        throw new Error(
          `QEMU failed for ${machine.identity.name}:\n${readFileSync(join(directory, 'qemu.log'), 'utf8')}`,
        );
      machine.powerOff(code === 0 ? 'graceful' : 'hard');
    });
    await devices.addPublicNetwork(inbound);
    await this.plugIn(devices);
    await qemu.send('cont');
  }

  private bootFlags(): string[] {
    const keepsPartition = this.hasFault('partition-not-grown');
    const cloudConfig = { growpart: { mode: keepsPartition ? 'off' : 'auto' }, resize_rootfs: false };
    return [
      ...(this.isProvisioned ? ['lab.private-network'] : []),
      ...(keepsPartition || this.hasFault('filesystem-not-grown')
        ? [`cc:${encodeURIComponent(JSON.stringify(cloudConfig))} end_cc`]
        : []),
    ];
  }

  /** The provider attaches the network to a server that is booting. The lab always does that as late as possible, which is the worst case. */
  private async plugIn(devices: Devices): Promise<void> {
    const { machine, serverAddress, outbound, volumes } = this.options;
    if (machine.privateIp && this.isProvisioned)
      await devices.addPrivateNetwork(machine.privateIp, serverAddress, outbound);
    await devices.setVolumes(await volumes());
  }

  private onReport(line: string): void {
    const [what, detail = '', result] = line.split(' ');
    if (what === 'booted') this.emit('booted', detail);
    if (what === 'k3s') this.emit('k3s', detail === 'started' ? detail : result === 'success' ? 'stopped' : 'crashed');
    if (what === 'record-written' || what === 'records-found') this.emit(what, Number(detail));
    if (what === 'provisioned') {
      this.isProvisioned = true;
      this.follow();
    }
  }

  private hasFault(name: FaultName): boolean {
    return this.options.faults.isOn(name, this.options.machine.identity.name);
  }
}
