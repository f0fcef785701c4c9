import type { Command } from 'commander';
import { prepareNode } from '../../../runbooks/procedures/resize/halves.js';
import { addControlOptions } from '../control-options.js';
import {
  acceptOption,
  addClusterOptions,
  allowAttributeOption,
  type ClusterOptions,
  type SelectionOptions,
  yesOption,
} from '../options.js';
import { runRunbook } from '../run-session.js';

const EXAMPLES = `
Example:
  k3s-rescale prepare worker-nbg1/0 --yes && cdktf deploy --auto-approve; k3s-rescale finish worker-nbg1/0 --yes`;

export function define(command: Command): void {
  command
    .argument('<node>', "a server's name, or POOL/KEY")
    .addOption(allowAttributeOption())
    .addOption(acceptOption())
    .addOption(yesOption());
  addControlOptions(command, [
    'window',
    'nodeEstimate',
    'drainTimeout',
    'gracePeriod',
    'podSelector',
    'check',
    'beforeDrain',
    'afterUncordon',
    'hookTimeout',
    'webhookEnv',
  ]);
  addClusterOptions(command).addHelpText('after', EXAMPLES).action(prepare);
}

async function prepare(name: string, options: ClusterOptions & SelectionOptions): Promise<void> {
  await runRunbook(options, async (session) => {
    const { node, to } = await prepareNode(session, name, { allowAttributes: options.allowAttribute });
    const next = `Deploy now to make it ${to}, then run: k3s-rescale finish ${node}\nTo go back instead: k3s-rescale abort ${node}`;
    return { text: `${node} is drained, and its server is off.\n${next}`, json: { node, to } };
  });
}
