import type { Command } from 'commander';
import { UsageError } from '../../../model/util/errors.js';
import { scale } from '../../../runbooks/procedures/turnover/commands.js';
import { wholeNumber } from '../options.js';
import { addTurnoverOptions, runTurnover, type TurnoverOptions } from '../turnover.js';

const EXAMPLES = `
Examples:
  k3s-rescale scale worker-nbg1 5
  k3s-rescale scale worker-nbg1 2 --accept delete-server
  k3s-rescale scale      add and remove servers to match the configuration`;

/** Far more servers than a Hetzner project may have, so a larger number is a typo. */
const MOST_NODES = 1000;

export function define(command: Command): void {
  command
    .argument('[pool]', 'the pool to change')
    .argument('[count]', 'the number of nodes that the pool should have', wholeNumber(0, MOST_NODES));
  addTurnoverOptions(command, EXAMPLES).action(run);
}

function run(pool: string | undefined, count: number | undefined, options: TurnoverOptions): Promise<void> {
  if (pool !== undefined && count === undefined)
    throw new UsageError(
      `Say how many nodes the pool is to have, as in "k3s-rescale scale ${pool} 3". Nothing was changed.`,
    );
  return runTurnover(scale, { names: pool === undefined ? [] : [pool], count }, options);
}
