import type { Command } from 'commander';
import { perform } from '../../../runbooks/procedures/perform.js';
import { abort } from '../../../runbooks/procedures/resize/abort.js';
import { addControlOptions } from '../control-options.js';
import { acceptOption, addClusterOptions, type ClusterOptions, yesOption } from '../options.js';
import { withVerdict } from '../output/results.js';
import { runRunbook } from '../run-session.js';

const EXAMPLES = `
Example:
  k3s-rescale abort worker-nbg1/0`;

export function define(command: Command): void {
  command
    .argument('<node>', "a server's name, or POOL/KEY")
    .addOption(acceptOption().hideHelp())
    .addOption(yesOption());
  addControlOptions(command, ['afterUncordon', 'hookTimeout', 'webhookEnv']);
  addClusterOptions(command).addHelpText('after', EXAMPLES).action(run);
}

async function run(name: string, options: ClusterOptions): Promise<void> {
  await runRunbook(options, async (session) => {
    const { nodes, verdict } = await perform(session, abort, { names: [name] });
    const text = nodes.map(
      ({ node, after: { type } }) =>
        `${node} is running and verified as ${type}, and has no cordon or marker of ours.\n` +
        `The configuration was not touched: unless it says ${type}, the resize is still pending there.`,
    );
    return withVerdict(verdict, text.join('\n'), { nodes });
  });
}
