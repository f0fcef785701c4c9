import type { EventEmitter } from 'node:events';
import type { Faults } from '../faults.js';
import type { Machine } from '../machine.js';
import type { BootstrapData } from './k3s/bootstrap-data.js';
import type { K3sRuntime } from './k3s-runtime.js';

export interface GuestOptions {
  readonly machine: Machine;
  /** The host directory that is the guest's `/`. It is created if need be. */
  readonly directory: string;
  readonly faults: Faults;
  /** Not needed, and never called, on a machine whose user data installs no k3s. */
  readonly runtime: K3sRuntime | undefined;
  /** On 127.0.0.1. By default, a free one. */
  readonly sshPort?: number;
  /** Shared by a lab's guests. Without it, this one knows only its own cluster and snapshots. */
  readonly bootstrapData?: BootstrapData;
  readonly hasVolumes?: () => boolean;
  /** The loopback port of another guest's SSH. Without it, this guest is no jump host. */
  readonly routeToNeighbour?: (host: string, port: number) => number | undefined;
}

export interface GuestEvents {
  booted: [bootId: string];
  /** A restart is one `restarted`. Going down with the guest is not reported. */
  k3s: [what: 'started' | 'restarted' | 'stopped' | 'crashed'];
  /** A command line that came over SSH has ended. */
  command: [run: { user: string; command: string; exitCode: number }];
  'filesystem-grown': [growth: { mountPoint: string; bytes: number; by: 'boot' | 'hand' }];
  /** From the pod that writes numbered records, where containers are real. */
  'record-written': [number: number];
  'records-found': [count: number];
}

/** The operating system of one lab server. It follows its machine's power, and is reached over SSH. */
export interface Guest extends EventEmitter<GuestEvents> {
  /** On 127.0.0.1, and fixed for the guest's life. Connections are dropped while it is down. */
  readonly sshPort: number;
  /** `ssh-ed25519 AAAA…`, as it follows the host name in known_hosts. */
  readonly hostKey: string;
  /** Halts k3s and stops listening. The machine's power is left as it is. */
  close(): Promise<void>;
}
