import type { Command } from 'commander';
import { type Concern, isRefusal } from '../../../model/consent/concern.js';
import { lastWords } from '../../../runbooks/fleet/unapplied.js';
import { reviewResizes } from '../../../runbooks/procedures/resize/review.js';
import { addControlOptions } from '../control-options.js';
import { addEditOptions, type EditOptions } from '../edit-options.js';
import { addClusterOptions, addSelectionOptions, type ClusterOptions, type SelectionOptions } from '../options.js';
import { withVerdict } from '../output/results.js';
import { describePlan } from '../output/run-plan.js';
import { widthOf } from '../output/wrap.js';
import { runQuery } from '../run-session.js';

const EXAMPLES = `
Examples:
  k3s-rescale plan                         the resizes that the configuration has pending
  k3s-rescale plan --to cax21 worker-nbg1  what it would mean to resize this pool

Exits 1 if apply would refuse for a reason that no consent removes, or for a budget that no operator manages.`;

/** An edit by the operator removes each of these. */
const OF_EDITS = ['edit-by-hand', 'shared-value', 'no-edit'];

export function define(command: Command): void {
  addEditOptions(addSelectionOptions(command), 'plan as for "apply --write"; no file is changed');
  addClusterOptions(addControlOptions(command, ['window', 'nodeEstimate', 'podSelector', 'surgePods', 'check']))
    .addHelpText('after', EXAMPLES)
    .action(plan);
}

async function plan(names: string[], options: ClusterOptions & SelectionOptions & EditOptions): Promise<void> {
  const { to, role, write, keepDisk, allowAttribute: allowAttributes } = options;
  await runQuery(options, async (session) => {
    const review = await reviewResizes(session, { names, to, role, write, keepDisk, allowAttributes });
    const concerns = review.plan.concerns.map(forPlanning);
    const needsConsent = [...new Set(review.plan.concerns.filter(isRefusal).flatMap(({ risk }) => risk ?? []))];
    const refused = concerns.some(isRefusal);
    const flags = needsConsent.map((risk) => ` --accept ${risk}`).join('');
    const when = concerns.some(({ rule }) => OF_EDITS.includes(rule)) ? 'after that edit, ' : '';
    const isIdle = review.jobs.length === 0 && !concerns.some(({ rule }) => rule === 'writer-follows');
    const where = concerns.some(({ rule }) => rule === 'outside-window') ? ', but only inside the window' : '';
    const verdict = refused ? 'apply would refuse.' : `${when}apply${flags} would go ahead${where}.`;
    const shown = { ...review.plan, concerns };
    const remarks = lastWords(review.unapplied);
    const idle = remarks.length > 0 ? 'apply would resize no node.' : 'Nothing to do.';
    const text = `${describePlan(shown, widthOf(process.stdout))}\n\n${isIdle && !refused ? idle : `Nothing was changed; ${verdict}`}`;
    return {
      ...withVerdict({ remarks }, text, { ...shown, refused, needsConsent }),
      exitCode: refused ? 1 : 0,
    };
  });
}

/** Nothing shows that anybody would open these budgets, so a drain that is consented to will most likely time out. */
const OF_PLAIN_BUDGETS = ['budget-never-allows', 'budget-used-up', 'budget-cannot-refill'];

/** Planning needs no consent, edit, open window or token that can write. Undoing somebody's resize is bad news all the same. */
function forPlanning(concern: Concern): Concern {
  const isOnlyForApply =
    ['read-only-token', ...OF_EDITS, 'outside-window'].includes(concern.rule) ||
    (concern.risk && concern.risk !== 'undo-resize' && !OF_PLAIN_BUDGETS.includes(concern.rule));
  return isRefusal(concern) && isOnlyForApply ? { ...concern, severity: 'warning' } : concern;
}
