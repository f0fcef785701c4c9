import type { Wishes } from '../record.js';
import { type Setup, type Slot, slotsOf } from './setup.js';

/** One operator's copy of the configuration, with the snapshots that they keep beside it. */
export class WorkingCopy {
  types: Readonly<Record<string, string>>;
  reservedMi = 200;
  /** Terraform cannot read it, so it neither plans nor gets as far as the state lock. */
  isBroken = false;
  readonly snapshots: string[] = [];

  constructor(private readonly setup: Setup) {
    this.types = Object.fromEntries(slotsOf(setup).map(({ name }) => [name, 'cax11']));
  }

  get wishes(): Wishes {
    return {
      types: this.types,
      reserved: `memory=${this.reservedMi}Mi`,
      declaresNodes: this.setup.layout === 'cluster.yaml',
    };
  }

  get kubelet(): object {
    return { kubeReserved: { cpu: '100m', memory: `${this.reservedMi}Mi`, 'ephemeral-storage': '1Gi' } };
  }

  /** As cluster.yaml. Each node has a line, which ends in its name, so that an edit needs no parser. */
  get text(): string {
    const slots = slotsOf(this.setup);
    const pool = (name: Slot['pool'], role: string): string[] => [
      `  ${name}:\n    role: ${role}\n    serverType: cax11\n    keepDisk: ${String(this.setup.keepDisk)}\n    nodes:`,
      ...slots
        .filter((slot) => slot.pool === name)
        .map((slot) => `      '${slot.key}': { serverType: ${String(this.types[slot.name])} } # ${slot.name}`),
    ];
    const top = `version: 1\nname: prod\nlocation: nbg1\nkubelet: ${JSON.stringify(this.kubelet)}\npools:`;
    return [top, ...pool('cp', 'control-plane'), ...pool('worker', 'worker'), ''].join('\n');
  }

  set text(text: string) {
    const lines = [...text.matchAll(/serverType: (\w+) \} # (\S+)/g)];
    this.types = Object.fromEntries(lines.map(([, type = '', name = '']) => [name, type]));
  }

  setType(name: string, type: string): void {
    this.types = { ...this.types, [name]: type };
  }
}
