import type { Command } from 'commander';
import { perform } from '../../../runbooks/procedures/perform.js';
import { finish } from '../../../runbooks/procedures/resize/finish.js';
import { addControlOptions } from '../control-options.js';
import { acceptOption, addClusterOptions, type ClusterOptions, nodeArgument, yesOption } from '../options.js';
import { describeResults, withVerdict } from '../output/results.js';
import { runRunbook } from '../run-session.js';

const EXAMPLES = `
Example:
  k3s-rescale finish worker-nbg1/0 --yes

Run it even if the deploy failed. It then puts the node back in service with its old type, and exits 1.`;

export function define(command: Command): void {
  // --accept is allowed here so that a pipeline can pass the same flags to `prepare` and `finish`.
  command.addArgument(nodeArgument()).addOption(acceptOption().hideHelp()).addOption(yesOption());
  addControlOptions(command, ['check', 'afterUncordon', 'hookTimeout', 'webhookEnv']);
  addClusterOptions(command).addHelpText('after', EXAMPLES).action(run);
}

async function run(name: string, options: ClusterOptions): Promise<void> {
  await runRunbook(options, async (session) => {
    const { nodes, verdict } = await perform(session, finish, { names: [name] });
    const text = `${describeResults(nodes)}\nDone: ${nodes.map(({ node }) => node).join()} is verified and in service, and the plan is empty.`;
    return withVerdict(verdict, text, { nodes });
  });
}
