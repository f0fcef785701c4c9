import type { EventEmitter } from 'node:events';
import type { Faults } from '../faults.js';
import type { Machine } from '../machine.js';
import type { CloudEvents, NewVolume, Volume } from './events.js';

export type { CloudEvents, CloudRequest, NewVolume, Volume } from './events.js';

export interface CloudOptions {
  /** The only token that the API accepts. The real provider insists on 64 characters. */
  readonly token: string;
  readonly faults: Faults;
  /** Multiplies the time that actions take, which is 100 to 300 ms at the default of 1. */
  readonly pace?: number;
}

/** One Hetzner project: its API, and the handles that the rest of the lab has on it. */
export interface Cloud extends EventEmitter<CloudEvents> {
  /** The value for `HCLOUD_ENDPOINT`. */
  readonly endpoint: string;
  machines(): Machine[];
  /** As the CSI driver does, outside Terraform. Returns the id. */
  createVolume(volume: NewVolume): number;
  /** False while the server is locked, or the volume is on another server. */
  attachVolume(volumeId: number, serverId: number): boolean;
  /** False while the server is locked. */
  detachVolume(volumeId: number): boolean;
  volumesOf(serverId: number): Volume[];
  /** What a person does in the web console: graceful shutdown, change of type, start. */
  resizeInConsole(serverId: number, type: string, options: { upgradeDisk: boolean }): Promise<void>;
  close(): Promise<void>;
}
