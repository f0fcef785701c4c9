import { EventEmitter } from 'node:events';
import type { Machine } from '../machine.js';
import type { Pod } from './api/objects.js';
import type { NodePorts } from './lab-cluster.js';

interface RealNode {
  readonly nodeName: string;
  readonly machine: Machine;
  readonly ports: NodePorts;
}

/** Kubernetes gives times in whole seconds, and a guest's clock is set to about a second. */
const CLOCK_MARGIN_MS = 2000;

/** The nodes that run a kubelet of their own, of which the lab sees only the power and what is in the API. */
export class RealNodes extends EventEmitter<{ halted: [] }> {
  private readonly nodes = new Map<string | undefined, RealNode>();
  private readonly lostPowerAt = new WeakMap<Machine, number>();

  add(machine: Machine, ports: NodePorts): void {
    const nodeName = machine.identity.name.toLowerCase();
    this.nodes.set(nodeName, { nodeName, machine, ports });
    machine.on('power-off', () => {
      this.lostPowerAt.set(machine, Date.now());
      this.emit('halted');
    });
  }

  remove(machine: Machine): RealNode | undefined {
    const node = this.all().find((each) => each.machine === machine);
    this.nodes.delete(node?.nodeName);
    return node;
  }

  all(): RealNode[] {
    return [...this.nodes.values()];
  }

  get(name: string | undefined): RealNode | undefined {
    return this.nodes.get(name);
  }

  /** The API goes on showing the containers of an earlier boot until the kubelet is back. */
  runs({ spec, status }: Pod): boolean {
    const machine = this.get(spec.nodeName)?.machine;
    if (!machine?.powered) return false;
    const since = (this.lostPowerAt.get(machine) ?? 0) - CLOCK_MARGIN_MS;
    return status.containerStatuses?.every(({ state }) => Date.parse(state?.running?.startedAt ?? '') > since) ?? false;
  }
}
