import type { Command } from 'commander';
import { lastWords } from '../../../runbooks/fleet/unapplied.js';
import { reviewResizes } from '../../../runbooks/procedures/resize/review.js';
import { addControlOptions } from '../control-options.js';
import { addEditOptions, type EditOptions, requestOf } from '../edit-options.js';
import { addClusterOptions, addSelectionOptions, type ClusterOptions, type SelectionOptions } from '../options.js';
import { runPreview } from '../preview.js';

const EXAMPLES = `
Examples:
  k3s-rescale plan                         preview the resizes that the configuration asks for
  k3s-rescale plan --to cax21 worker-nbg1  preview a resize of this pool to cax21

Exits 1 if apply would refuse. A risk that only needs --accept does not count, except for a sold-out
type, an undone resize, and a PodDisruptionBudget that blocks a drain and that no operator manages.`;

export function define(command: Command): void {
  addEditOptions(addSelectionOptions(command), 'preview "apply --write"; no file is changed');
  addControlOptions(command, ['window', 'nodeEstimate', 'podSelector', 'surgePods', 'check']);
  addClusterOptions(command, ['text', 'json', 'markdown']).addHelpText('after', EXAMPLES).action(plan);
}

type PlanOptions = ClusterOptions & SelectionOptions & EditOptions;

function plan(names: string[], options: PlanOptions): Promise<void> {
  return runPreview(options, async (session) => {
    const found = await reviewResizes(session, requestOf(names, options));
    return {
      command: 'apply',
      plan: found.plan,
      remarks: lastWords(found.unapplied),
      mayWait: Boolean(options.waitForStock),
    };
  });
}
