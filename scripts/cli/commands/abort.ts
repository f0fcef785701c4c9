import type { Command } from 'commander';
import { describeFate } from '../../../model/run/fate.js';
import { perform } from '../../../runbooks/procedures/perform.js';
import { abort } from '../../../runbooks/procedures/resize/abort.js';
import { addControlOptions } from '../control-options.js';
import { acceptOption, addClusterOptions, type ClusterOptions, nodeArgument, yesOption } from '../options.js';
import { withVerdict } from '../output/results.js';
import { runRunbook } from '../run-session.js';

const EXAMPLES = `
Example:
  k3s-rescale abort worker-nbg1/0

If "replace" was working on the node, abort also deletes the new server.`;

export function define(command: Command): void {
  command.addArgument(nodeArgument()).addOption(acceptOption().hideHelp()).addOption(yesOption());
  addControlOptions(command, ['afterUncordon', 'hookTimeout', 'webhookEnv']);
  addClusterOptions(command).addHelpText('after', EXAMPLES).action(run);
}

async function run(name: string, options: ClusterOptions): Promise<void> {
  await runRunbook(options, async (session) => {
    const { nodes, finished, verdict } = await perform(session, abort, { names: [name] });
    const text = nodes.map((result) => {
      const { node, after } = result;
      const back = `${node} is running and verified as ${after.type}, and has no cordon or marker from k3s-rescale.`;
      const pending = `\nThe configuration was not touched: unless it says ${after.type}, the resize is still pending there.`;
      const wasLeaving = finished.length === 0;
      return result.fate ? `${String(describeFate(result))}.` : wasLeaving ? back : back + pending;
    });
    return withVerdict(verdict, text.join('\n'), { nodes });
  });
}
