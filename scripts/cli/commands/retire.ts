import type { Command } from 'commander';
import { retire } from '../../../runbooks/procedures/turnover/commands.js';
import { addTurnoverOptions, runTurnover, type TurnoverOptions } from '../turnover.js';

const EXAMPLES = `
Examples:
  k3s-rescale retire worker-nbg1/2 --dry-run
  k3s-rescale retire worker-nbg1/2 --accept delete-server`;

export function define(command: Command): void {
  command.argument('<node...>', 'server names, or POOL/KEY such as worker-nbg1/0');
  addTurnoverOptions(command, EXAMPLES).action((names: string[], options: TurnoverOptions) =>
    runTurnover(retire, { names }, options),
  );
}
