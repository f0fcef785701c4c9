import type { Command } from 'commander';

export interface EditOptions {
  readonly write?: boolean;
  readonly keepDisk?: boolean;
}

export function addEditOptions(command: Command, write: string): Command {
  return command
    .option('--keep-disk', 'have the configuration keep the disk of each resized server, and with it the way back')
    .option('--write', write);
}
