// What `replace`, `retire` and `scale` share.
import type { Command } from 'commander';
import { UsageError } from '../../model/util/errors.js';
import type { Request } from '../../runbooks/engine/procedure.js';
import { perform } from '../../runbooks/procedures/perform.js';
import type { TurnoverProcedure } from '../../runbooks/procedures/turnover/commands.js';
import { reviewMoves } from '../../runbooks/procedures/turnover/review.js';
import { addControlOptions } from './control-options.js';
import { acceptOption, addClusterOptions, type ClusterOptions, yesOption } from './options.js';
import { describeTurnover, withVerdict } from './output/results.js';
import { runPreview } from './preview.js';
import { runRunbook } from './run-session.js';

export interface TurnoverOptions extends ClusterOptions {
  readonly dryRun?: boolean;
  readonly write?: boolean;
}

export function addTurnoverOptions(command: Command, examples: string): Command {
  command
    .option('--dry-run', 'show the effects, cost and obstacles, without changing anything')
    .option('--write', 'edit your Terraform files; each edit is checked with a plan')
    .addOption(acceptOption())
    .addOption(yesOption());
  const help = `${examples}\n\nAfter any failure or interruption, run the same command again.`;
  return addClusterOptions(addControlOptions(command), ['text', 'json', 'markdown']).addHelpText('after', help);
}

export function runTurnover(procedure: TurnoverProcedure, asked: Request, options: TurnoverOptions): Promise<void> {
  const { command, choose } = procedure;
  const request = { ...asked, write: options.write };
  if (options.dryRun) {
    return runPreview(options, async (session) => ({
      command,
      plan: (await reviewMoves(session, request, choose)).plan,
      remarks: [],
    }));
  }
  if (options.format === 'markdown') throw new UsageError('--format markdown is for --dry-run. Nothing was changed.');
  return runRunbook(options, async (session) => {
    const { nodes, verdict } = await perform(session, procedure, request);
    return withVerdict(
      verdict,
      nodes.length > 0 ? describeTurnover(nodes) : 'Nothing to do: no server needs to be added or removed.',
      { nodes },
    );
  });
}
