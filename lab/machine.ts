import { EventEmitter } from 'node:events';

export interface Hardware {
  readonly serverType: string;
  readonly architecture: 'arm' | 'x86';
  readonly cores: number;
  /** As advertised. What a guest measures is less. */
  readonly memoryGb: number;
  readonly diskGb: number;
}

export interface MachineIdentity {
  readonly id: number;
  readonly name: string;
  readonly location: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly userData: string;
  readonly sshPublicKeys: readonly string[];
  readonly publicIp: string | undefined;
}

interface MachineEvents {
  'power-on': [];
  /** The ACPI signal. The guest decides what comes of it. */
  'power-button': [];
  'power-off': [how: 'graceful' | 'hard'];
  'type-change': [from: Hardware, to: Hardware];
}

/** One server's virtual hardware: the cloud switches and rebuilds it, a guest runs on it, the ledger watches it. */
export class Machine extends EventEmitter<MachineEvents> {
  powered = false;
  /** How long the firmware takes before the guest starts to boot. */
  firmwareMs = 0;
  /** Set when the server is attached to a network, which may be after its first boot. */
  privateIp: string | undefined;

  constructor(
    readonly identity: MachineIdentity,
    public hardware: Hardware,
  ) {
    super();
  }

  powerOn(): void {
    if (this.powered) return;
    this.powered = true;
    this.emit('power-on');
  }

  pressPowerButton(): void {
    if (this.powered) this.emit('power-button');
  }

  powerOff(how: 'graceful' | 'hard'): void {
    if (!this.powered) return;
    this.powered = false;
    this.emit('power-off', how);
  }

  rebuild(hardware: Hardware): void {
    const previous = this.hardware;
    this.hardware = hardware;
    this.emit('type-change', previous, hardware);
  }
}
