import type { Command } from 'commander';
import { finishNode } from '../../../runbooks/procedures/resize/halves.js';
import { addControlOptions } from '../control-options.js';
import { acceptOption, addClusterOptions, type ClusterOptions, yesOption } from '../options.js';
import { describeResults } from '../output/results.js';
import { runRunbook } from '../run-session.js';

const EXAMPLES = `
Example:
  k3s-rescale finish worker-nbg1/0 --yes

Run it also after a deploy that failed: the node goes back into service at its old type, and the exit code is 1.`;

export function define(command: Command): void {
  // --accept is taken so that a pipeline can give both halves the same flags.
  command
    .argument('<node>', "a server's name, or POOL/KEY")
    .addOption(acceptOption().hideHelp())
    .addOption(yesOption());
  addControlOptions(command, ['check', 'afterUncordon', 'hookTimeout', 'webhookEnv']);
  addClusterOptions(command).addHelpText('after', EXAMPLES).action(finish);
}

async function finish(name: string, options: ClusterOptions): Promise<void> {
  await runRunbook(options, async (session) => {
    const result = await finishNode(session, name);
    const text = `${describeResults([result])}\nDone: ${result.node} is verified and in service, and the plan is empty.`;
    return { text, json: { nodes: [result] } };
  });
}
