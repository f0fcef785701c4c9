import type { Machine } from '../machine.js';

/** How long the slow parts of a resize take. */
export interface Durations {
  /** From the request until the guest starts to power off. */
  readonly shutdownMs: number;
  readonly changeTypeMs: number;
  /** From the power-on until a simulated guest starts to boot. It applies to the servers that exist by then. */
  readonly bootMs?: number;
}

export interface NewVolume {
  readonly name: string;
  readonly sizeGb: number;
  readonly location: string;
  readonly labels: Readonly<Record<string, string>>;
}

export interface Volume extends NewVolume {
  readonly id: number;
  readonly serverId: number | undefined;
}

export interface CloudRequest {
  readonly method: string;
  /** Without `/v1` and without the query, such as `/servers/42/actions/shutdown`. */
  readonly path: string;
  /** 0 when the connection was cut in place of a reply. */
  readonly status: number;
}

export interface CloudEvents {
  /** Comes before the machine is first powered on. */
  'machine-created': [machine: Machine];
  'machine-deleted': [machine: Machine];
  /** `privateIp` was set or unset. Terraform attaches the network only after the server has started. */
  'network-changed': [machine: Machine];
  request: [request: CloudRequest];
  'volume-created': [volume: Volume];
  'volume-deleted': [volume: Volume];
  'volume-attached': [volume: Volume, machine: Machine];
  'volume-detached': [volume: Volume, machine: Machine];
}

/** Hetzner calls its flag only an indicator: a resize to a `listed-sold-out` type works, and one to a `listed-available` type fails. */
export const STOCKS = ['available', 'sold-out', 'listed-sold-out', 'listed-available'] as const;
export type Stock = (typeof STOCKS)[number];
