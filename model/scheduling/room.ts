import { isReady, type KubeNode, type Pod } from '../kube/objects.js';
import { addTo, type Amounts, amountsOf } from '../kube/requests.js';
import { type HostPort, type Needs, portsClash } from './needs.js';

/** In ranking nodes, the scheduler counts this much for a pod that requests no memory. */
const ASSUMED_MEMORY = 200 * 1024 ** 2;

/** A node, and what its pods leave of it. */
export class Room {
  readonly name: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly ready: boolean;
  readonly pods = new Set<Pod>();
  readonly free: Amounts;
  cordoned: boolean;
  readonly #capacity: Amounts;
  readonly #allocatable: Amounts;
  #ports: readonly HostPort[] = [];
  #withoutRequest = 0;
  #emptiness: number | undefined;
  readonly #families = new Map<string, number>();
  /** By driver, the number of users of each volume. */
  readonly #attached = new Map<string, Map<string, number>>();

  constructor(
    readonly node: KubeNode,
    /** By driver, how many volumes can be attached. */
    private readonly attachLimits: ReadonlyMap<string, number>,
  ) {
    this.name = node.metadata.name;
    this.labels = node.metadata.labels;
    this.ready = isReady(node);
    this.cordoned = node.spec.unschedulable;
    this.#capacity = amountsOf(node.status.capacity);
    this.#allocatable = amountsOf(node.status.allocatable);
    this.free = new Map(this.#allocatable);
  }

  add(pod: Pod, needs: Needs): void {
    this.pods.add(pod);
    if (needs.ports.length > 0) this.#ports = [...this.#ports, ...needs.ports];
    this.#count(needs, 1);
  }

  remove(pod: Pod, needs: Needs): void {
    this.pods.delete(pod);
    if (needs.ports.length > 0) this.#ports = this.#ports.filter((port) => !needs.ports.includes(port));
    this.#count(needs, -1);
  }

  attach(driver: string, handle: string, users = 1): void {
    const handles = this.#attached.get(driver) ?? new Map<string, number>();
    this.#attached.set(driver, handles);
    tally(handles, handle, users);
  }

  /** The kubelet's reservations stay as they are. */
  resize(capacity: Amounts): void {
    const growth = new Map(
      [...capacity].map(([name, amount]) => [name, amount - (this.#capacity.get(name) ?? amount)]),
    );
    for (const amounts of [this.free, this.#allocatable, this.#capacity]) addTo(amounts, growth);
    this.#emptiness = undefined;
  }

  /** What this node has too little of for a pod. */
  shortage({ requests, ports, handles }: Needs): string | undefined {
    const port = ports.length > 0 && portsClash(ports, this.#ports);
    if (port) return `host port ${port.name} taken`;
    for (const name of requests.keys()) {
      const amount = requests.get(name) ?? 0;
      if (amount === 0 || amount <= (this.free.get(name) ?? 0)) continue;
      return name === 'pods' ? 'too many pods' : `too little ${name}`;
    }
    if (handles.size === 0) return undefined;
    for (const [driver, wanted] of handles) if (this.slotsAfter(driver, wanted) < 0) return 'too many volumes';
    return undefined;
  }

  /** How many more volumes could be attached after these. There is no limit to mounting those that are here already. */
  slotsAfter(driver: string, handles: readonly string[]): number {
    const attached = this.#attached.get(driver);
    const added = handles.filter((handle) => !attached?.has(handle)).length;
    return added === 0 ? Infinity : (this.attachLimits.get(driver) ?? Infinity) - (attached?.size ?? 0) - added;
  }

  siblingsOf({ family }: Needs): number {
    return this.#families.get(family) ?? 0;
  }

  /** The share of its memory that is free, as the scheduler ranks it. */
  get emptiness(): number {
    return (this.#emptiness ??=
      ((this.free.get('memory') ?? 0) - this.#withoutRequest * ASSUMED_MEMORY) /
      Math.max(this.#allocatable.get('memory') ?? 0, 1));
  }

  #count({ requests, handles, family }: Needs, change: 1 | -1): void {
    addTo(this.free, requests, -change);
    this.#emptiness = undefined;
    if (!requests.get('memory')) this.#withoutRequest += change;
    tally(this.#families, family, change);
    for (const [driver, some] of handles) for (const handle of some) this.attach(driver, handle, change);
  }
}

function tally(counts: Map<string, number>, key: string, change: number): void {
  const count = (counts.get(key) ?? 0) + change;
  if (count === 0) counts.delete(key);
  else counts.set(key, count);
}
