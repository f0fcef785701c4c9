/** The cluster that a history begins with. Every server is a cax11. */
export interface Setup {
  readonly controlPlanes: 1 | 3;
  readonly workers: number;
  readonly layout: 'cluster.yaml' | 'hcl';
  /** Whether the product can read and edit the HCL, in which each pool is a `count`. */
  readonly hclFile: boolean;
  /** Whether the kubeconfig leads to a load balancer, and not to the first control plane. */
  readonly loadBalancer: boolean;
  readonly keepDisk: boolean;
  /** kured and an upgrade plan. */
  readonly maintenance: boolean;
  /** A StatefulSet with a budget and volumes. */
  readonly database: boolean;
  /** A Deployment with a budget, whose pods tolerate the cordon. */
  readonly tolerant: boolean;
  /** A Service of type LoadBalancer. */
  readonly balancedService: boolean;
  /** A Job with no retry, on the first worker. It ends up to 90 seconds after that is first cordoned. */
  readonly job: boolean;
}

export const PLAIN_SETUP: Setup = {
  controlPlanes: 1,
  workers: 2,
  layout: 'cluster.yaml',
  hclFile: false,
  loadBalancer: false,
  keepDisk: false,
  maintenance: false,
  database: false,
  tolerant: false,
  balancedService: false,
  job: false,
};

/** From the smallest up. */
const TYPES = ['cax11', 'cax21', 'cax31', 'cax41'] as const;

/** Of the other architecture, so only a new server can have it. */
export const X86_TYPE = 'cx33';

export interface Slot {
  readonly name: string;
  readonly pool: 'cp' | 'worker';
  readonly key: number;
}

/** Control planes come first. */
export function slotsOf({ controlPlanes, workers }: Setup): Slot[] {
  const pool = (name: Slot['pool'], length: number): Slot[] =>
    Array.from({ length }, (_, key) => ({ name: `prod-${name}-${key}`, pool: name, key }));
  return [...pool('cp', controlPlanes), ...pool('worker', workers)];
}

export function slotNamed(name: string): Slot {
  const [, pool, key] = /^prod-(cp|worker)-(\d+)$/.exec(name) ?? [];
  if (pool !== 'cp' && pool !== 'worker') throw new Error(`The simulated cluster has no place for a server ${name}.`);
  return { name, pool, key: Number(key) };
}

export function nextType(type: string): string {
  const index = TYPES.findIndex((each) => each === type);
  return index < 0 ? type : (TYPES[index + 1] ?? type);
}
