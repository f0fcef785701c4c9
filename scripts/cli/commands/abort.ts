import type { Command } from 'commander';
import { abortNode } from '../../../runbooks/procedures/resize/halves.js';
import { addControlOptions } from '../control-options.js';
import { acceptOption, addClusterOptions, type ClusterOptions, yesOption } from '../options.js';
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
  addClusterOptions(command).addHelpText('after', EXAMPLES).action(abort);
}

async function abort(name: string, options: ClusterOptions): Promise<void> {
  await runRunbook(options, async (session) => {
    const result = await abortNode(session, name);
    const { type } = result.after;
    const text =
      `${result.node} is running and verified as ${type}, and has no cordon or marker of ours.\n` +
      `The configuration was not touched: unless it says ${type}, the resize is still pending there.`;
    return { text, json: { nodes: [result] } };
  });
}
