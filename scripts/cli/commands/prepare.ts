import type { Command } from 'commander';
import { perform } from '../../../runbooks/procedures/perform.js';
import { prepare } from '../../../runbooks/procedures/resize/prepare.js';
import { addControlOptions } from '../control-options.js';
import {
  acceptOption,
  addClusterOptions,
  allowAttributeOption,
  type ClusterOptions,
  nodeArgument,
  type SelectionOptions,
  yesOption,
} from '../options.js';
import { withVerdict } from '../output/results.js';
import { runRunbook } from '../run-session.js';

const EXAMPLES = `
Example:
  k3s-rescale prepare worker-nbg1/0 --yes && cdktf deploy --auto-approve; k3s-rescale finish worker-nbg1/0 --yes`;

export function define(command: Command): void {
  command
    .addArgument(nodeArgument())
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
  addClusterOptions(command).addHelpText('after', EXAMPLES).action(run);
}

async function run(name: string, options: ClusterOptions & SelectionOptions): Promise<void> {
  await runRunbook(options, async (session) => {
    const { finished, verdict } = await perform(session, prepare, {
      names: [name],
      allowAttributes: options.allowAttribute,
    });
    const [node = name, to = ''] = finished.flatMap(({ job }) => [job.target.name, job.goal.to]);
    const next = `Deploy now to make it ${to}, then run: k3s-rescale finish ${node}\nTo go back instead: k3s-rescale abort ${node}`;
    return withVerdict(verdict, `${node} is drained, and its server is off.\n${next}`, { node, to });
  });
}
