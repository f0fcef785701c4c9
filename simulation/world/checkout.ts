import type { Wishes } from '../record.js';
import { FOUNDER, POOL_TYPE, type Roster, rosterIn, textOf, without } from './cluster-file.js';
import { type Setup, slotsOf } from './setup.js';

/** One operator's copy of the configuration, with the snapshots that they keep beside it. */
export class WorkingCopy implements Roster {
  types: Readonly<Record<string, string>>;
  bootstrap = FOUNDER;
  reservedMi = 200;
  /** Terraform cannot read it, so it neither plans nor gets as far as the state lock. */
  isBroken = false;
  readonly snapshots: string[] = [];

  constructor(private readonly setup: Setup) {
    this.types = Object.fromEntries(slotsOf(setup).map(({ name }) => [name, POOL_TYPE]));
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

  /** As cluster.yaml. */
  get text(): string {
    return textOf(this, this.setup.keepDisk, JSON.stringify(this.kubelet));
  }

  set text(text: string) {
    ({ types: this.types, bootstrap: this.bootstrap } = rosterIn(text));
  }

  remove(name: string): void {
    this.types = without(this.types, name);
  }

  /** A name that it does not have yet adds a server. */
  setType(name: string, type: string): void {
    this.types = { ...this.types, [name]: type };
  }
}
