import type { Command } from 'commander';
import type { Request } from '../../runbooks/engine/procedure.js';
import type { SelectionOptions } from './options.js';

export interface EditOptions {
  readonly write?: boolean;
  readonly keepDisk?: boolean;
}

export function addEditOptions(command: Command, write: string): Command {
  return command
    .option(
      '--keep-disk',
      'do not grow the disks, so that you can go back to a smaller type; this is saved in the configuration',
    )
    .option('--write', write);
}

export function requestOf(names: readonly string[], options: SelectionOptions & EditOptions): Request {
  const { to, role, write, keepDisk, maxUnavailable, allowAttribute, waitForStock } = options;
  return {
    names,
    to,
    role,
    write,
    keepDisk,
    maxUnavailable,
    allowAttributes: allowAttribute,
    waitForStockMs: waitForStock,
  };
}
