import type { Command } from 'commander';
import { readPlanInput } from '../../../clients/project/plan-input.js';
import { counted } from '../../../model/util/text.js';
import { applyWhenInStock } from '../../../runbooks/procedures/resize/await-stock.js';
import { addControlOptions } from '../control-options.js';
import { addEditOptions, type EditOptions, requestOf } from '../edit-options.js';
import {
  addClusterOptions,
  addSelectionOptions,
  type ClusterOptions,
  type SelectionOptions,
  wholeNumber,
  yesOption,
} from '../options.js';
import { describeIdle, describeResults, resultPerNode, withVerdict } from '../output/results.js';
import { runRunbook } from '../run-session.js';

interface ApplyOptions extends ClusterOptions, SelectionOptions, EditOptions {
  readonly maxNodes?: number;
  readonly plan?: string;
}

const EXAMPLES = `
Examples:
  k3s-rescale apply                                   resize each node whose configured type has changed
  k3s-rescale apply --to cax21 --accept api-downtime  resize every node, and update cluster.yaml
  k3s-rescale apply --to cax21 --write worker         resize a pool, and update your Terraform files
  k3s-rescale apply --to cax21,cax31 --wait-for-stock 12h
                                                      take whichever type is in stock first
  k3s-rescale apply --max-unavailable 4               resize up to four workers at a time
  k3s-rescale apply --max-nodes 1 --yes               in CI, after a merge

After any failure or interruption, run the same command again.`;

export function define(command: Command): void {
  addEditOptions(
    addSelectionOptions(command),
    'let --to and --keep-disk edit your Terraform files; each edit is checked with a plan',
  )
    .option('--max-nodes <count>', 'refuse to start if more than this many resizes are pending', wholeNumber(0))
    .option('--plan <file>', 'refuse to start unless the resizes match this reviewed Terraform plan')
    .addOption(yesOption());
  addClusterOptions(addControlOptions(command)).addHelpText('after', EXAMPLES).action(run);
}

async function run(names: string[], options: ApplyOptions): Promise<void> {
  await runRunbook(options, async (session) => {
    const reviewed = options.plan === undefined ? undefined : await readPlanInput(options.plan);
    const request = { ...requestOf(names, options), maxNodes: options.maxNodes, reviewed };
    const { nodes, verdict, lastWords } = await applyWhenInStock(session, request);
    const results = resultPerNode(nodes);
    const resized = results.filter(({ before, after }) => before.type !== after.type).length;
    const repaired = results.length - resized;
    const work = [
      resized > 0 && `${counted(resized, 'node')} resized`,
      repaired > 0 && `${counted(repaired, 'node')} repaired`,
    ];
    const text =
      nodes.length === 0
        ? describeIdle(names.length > 0 || options.role ? 'those nodes' : 'any node', lastWords)
        : `${describeResults(nodes)}\nDone: ${work.filter(Boolean).join(' and ')}, and verified.`;
    return withVerdict(verdict, text, { nodes });
  });
}
