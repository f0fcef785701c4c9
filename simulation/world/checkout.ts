import type { Wishes } from '../record.js';
import { FOUNDER, POOL_TYPE, type Roster, rosterIn, slotsIn, textOf, without } from './cluster-file.js';
import { type Setup, type Slot, slotsOf } from './setup.js';

/** One operator's copy of the configuration, with the snapshots that they keep beside it. */
export class WorkingCopy implements Roster {
  types: Readonly<Record<string, string>>;
  /** The servers as they were when it was last brought up to date with the others. */
  pulled: Roster['types'];
  bootstrap = FOUNDER;
  reservedMi = 200;
  /** Terraform cannot read it, so it neither plans nor gets as far as the state lock. */
  isBroken = false;
  readonly snapshots: string[] = [];
  /** The steps that each run in this directory has begun, which is what later runs read of its log. */
  readonly runLogs: { readonly step: string; readonly node: string | undefined; readonly time: string }[][] = [];

  constructor(private readonly setup: Setup) {
    this.types = this.pulled = Object.fromEntries(slotsOf(setup).map(({ name }) => [name, POOL_TYPE]));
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

  /** Adds a server after the pool's last one. */
  grow(pool: Slot['pool']): void {
    this.setType(`prod-${pool}-${(this.slotsIn(pool).at(-1)?.key ?? -1) + 1}`, POOL_TYPE);
  }

  /** Takes the pool's last server out, unless that is the bootstrap node or the only one. */
  shrink(pool: Slot['pool']): void {
    const last = this.slotsIn(pool).slice(1).at(-1);
    if (last && last.name !== this.bootstrap) this.types = without(this.types, last.name);
  }

  slotsIn(pool: Slot['pool']): Slot[] {
    return slotsIn(this.types, pool);
  }

  /** A name that it does not have yet adds a server. */
  setType(name: string, type: string): void {
    this.types = { ...this.types, [name]: type };
  }
}
