import type { Guests } from './guest/port.js';
import type { Cloud } from './hetzner/port.js';
import type { Kubernetes } from './kubernetes/port.js';
import type { Checkout } from './project/port.js';
import type { Prometheus } from './prometheus/port.js';
import type { Clock, Workstation } from './workstation/port.js';

/** All that a runbook can reach. Each part is an interface, so that the simulation can supply its own. */
export interface Clients {
  readonly project: Checkout;
  readonly hetzner: Cloud;
  readonly kubernetes: Kubernetes;
  readonly prometheus: Prometheus;
  /** `undefined` if SSH is not used. */
  readonly guests: Guests | undefined;
  readonly workstation: Workstation;
  readonly clock: Clock;
}
