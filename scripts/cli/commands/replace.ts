import type { Command } from 'commander';
import { parseTypeList } from '../../../model/hetzner/server-types.js';
import { replace } from '../../../runbooks/procedures/turnover/commands.js';
import { addTurnoverOptions, runTurnover, type TurnoverOptions } from '../turnover.js';

const EXAMPLES = `
Examples:
  k3s-rescale replace worker-nbg1 --to cx33 --dry-run
  k3s-rescale replace worker-nbg1 --to cx33 --accept delete-server

The new server joins before the old one is drained. Until the old one is deleted,
"k3s-rescale abort NODE" undoes the replacement.`;

export function define(command: Command): void {
  command
    .argument('<node|pool...>', 'server names, POOL/KEY or pool names')
    .requiredOption(
      '--to <type>',
      'the type of the new servers; it may have another architecture or a smaller disk',
      parseTypeList,
    );
  addTurnoverOptions(command, EXAMPLES).action((names: string[], options: TurnoverOptions & { to: string[] }) =>
    runTurnover(replace, { names, to: options.to }, options),
  );
}
