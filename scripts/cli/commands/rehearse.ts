import type { Command } from 'commander';
import { readPlanInput } from '../../../clients/project/plan-input.js';
import { absolutePath } from '../../../clients/project/settings-file.js';
import { LARGEST_COPY } from '../../../model/copy/copy.js';
import { isOk } from '../../../model/copy/rehearsal.js';
import { rehearse } from '../../rehearsal/rehearse.js';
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
import { describeRehearsal } from '../output/rehearsal.js';
import { widthOf } from '../output/wrap.js';
import { runQuery } from '../run-session.js';

interface RehearseOptions extends ClusterOptions, SelectionOptions, EditOptions {
  readonly maxNodes?: number;
  readonly plan?: string;
  readonly save?: string;
}

const EXAMPLES = `
Examples:
  k3s-rescale rehearse                         the resizes that the configuration has pending
  k3s-rescale rehearse --to cax21 worker-nbg1  what a resize of this pool would do to its workloads
  k3s-rescale rehearse --save copy.json        keep the copy, for "k3s-rescale lab up DIR --from copy.json"

It takes every flag of apply. It runs none of your checks or hooks, calls no webhook, and does not wait for the
window, the soak or stock. Exits 1 if apply would refuse, if the run fails on the copy, or if something that the copy
lacks could block the real run. It copies at most ${LARGEST_COPY.nodes} nodes and ${LARGEST_COPY.pods} pods.`;

export function define(command: Command): void {
  addEditOptions(addSelectionOptions(command), 'as for "apply --write"; none of your files is changed')
    .option('--save <file>', 'keep the copy of the cluster in this file')
    .option('--max-nodes <count>', 'refuse if more resizes than this are pending', wholeNumber(0))
    .option('--plan <file>', 'refuse unless the resizes are those of this reviewed plan')
    .addOption(yesOption().hideHelp());
  addControlOptions(command, ['drainTimeout', 'podSelector', 'surgePods']);
  addClusterOptions(command).addHelpText('after', EXAMPLES).action(run);
}

function run(names: string[], options: RehearseOptions): Promise<void> {
  // A rehearsal asks nothing, so it needs no terminal.
  const unattended = { ...options, interactive: false };
  return runQuery(unattended, async (session) => {
    const reviewed = options.plan === undefined ? undefined : await readPlanInput(options.plan);
    const save = options.save === undefined ? undefined : absolutePath(options.save);
    const result = await rehearse(session, {
      ...requestOf(names, options),
      maxNodes: options.maxNodes,
      reviewed,
      save,
    });
    const ok = isOk(result);
    const text = describeRehearsal(result, widthOf(process.stdout), options.verbose);
    return { text, json: { ok, ...result }, exitCode: ok ? 0 : 1 };
  });
}
