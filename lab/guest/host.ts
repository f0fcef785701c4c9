import type { FaultName } from '../faults.js';
import type { Machine } from '../machine.js';
import type { Disk } from './disk.js';
import type { GuestFiles } from './files.js';
import type { Image } from './image.js';
import type { BootstrapData } from './k3s/bootstrap-data.js';

/** What a guest is made of. */
export interface Host {
  readonly machine: Machine;
  readonly image: Image;
  /** As root sees them. */
  readonly files: GuestFiles;
  readonly disk: Disk;
  readonly bootstrapData: BootstrapData;
  /** Empty until the first boot. */
  bootId: string;
  hasFault(name: FaultName): boolean;
}
