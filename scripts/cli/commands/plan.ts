import type { Command } from 'commander';
import { type Concern, isRefusal, type Risk } from '../../../model/consent/concern.js';
import type { RunPlan } from '../../../runbooks/engine/events.js';
import type { Session } from '../../../runbooks/engine/session.js';
import { lastWords } from '../../../runbooks/fleet/unapplied.js';
import { reviewResizes } from '../../../runbooks/procedures/resize/review.js';
import { addControlOptions } from '../control-options.js';
import { addEditOptions, type EditOptions } from '../edit-options.js';
import { addClusterOptions, addSelectionOptions, type ClusterOptions, type SelectionOptions } from '../options.js';
import { planAsMarkdown, type PlanVerdict } from '../output/plan/markdown.js';
import { withVerdict } from '../output/results.js';
import { describePlan } from '../output/run-plan.js';
import { heightOf, linesTaken, widthOf, wrap } from '../output/wrap.js';
import { type Outcome, runQuery } from '../run-session.js';

const EXAMPLES = `
Examples:
  k3s-rescale plan                         the resizes that the configuration has pending
  k3s-rescale plan --to cax21 worker-nbg1  what it would mean to resize this pool

Exits 1 if apply would refuse for a reason that no consent removes, for a type that is sold out, or for a budget
that no operator manages.`;

/** An edit by the operator removes each of these. */
const OF_EDITS = ['edit-by-hand', 'shared-value', 'no-edit'];

export function define(command: Command): void {
  addEditOptions(addSelectionOptions(command), 'plan as for "apply --write"; no file is changed');
  addControlOptions(command, ['window', 'nodeEstimate', 'podSelector', 'surgePods', 'check']);
  addClusterOptions(command, ['text', 'json', 'markdown']).addHelpText('after', EXAMPLES).action(plan);
}

type PlanOptions = ClusterOptions & SelectionOptions & EditOptions;

interface Planned extends Outcome, PlanVerdict {
  readonly plan: RunPlan;
}

/** The empty line before the verdict, the command above the plan, and the shell's prompt below it. */
const AROUND_THE_PLAN = 3;

function plan(names: string[], options: PlanOptions): Promise<void> {
  const asMarkdown = (planned: Planned): string => planAsMarkdown(planned.plan, planned);
  return runQuery(options, (session) => review(session, names, options), asMarkdown);
}

async function review(session: Session, names: string[], options: PlanOptions): Promise<Planned> {
  const { to, role, write, keepDisk, allowAttribute: allowAttributes, waitForStock: waitForStockMs, verbose } = options;
  const found = await reviewResizes(session, { names, to, role, write, keepDisk, allowAttributes, waitForStockMs });
  const concerns = found.plan.concerns.map(forPlanning);
  const needsConsent = [...new Set(found.plan.concerns.filter(isRefusal).flatMap(({ risk }) => risk ?? []))];
  const refused = concerns.some(isRefusal);
  const flags = needsConsent.map((risk) => ` --accept ${risk}`).join('');
  const when = concerns.some(({ rule }) => OF_EDITS.includes(rule)) ? 'after that edit, ' : '';
  const isIdle = !refused && found.jobs.length === 0 && !concerns.some(({ rule }) => rule === 'writer-follows');
  const where = concerns.some(({ rule }) => rule === 'outside-window') ? ', but only inside the window' : '';
  const waits = waitForStockMs && concerns.some(({ rule }) => rule === 'out-of-stock') ? ' once there is stock' : '';
  const inVain = found.plan.workloads?.some(({ neverEnds }) => neverEnds)
    ? ', and then give a node back unresized, unless you add --accept kill-jobs'
    : '';
  const remarks = lastWords(found.unapplied);
  const idle = remarks.length > 0 ? 'apply would resize no node.' : 'Nothing to do.';
  const ahead = isIdle ? idle : `${when}apply${flags} would go ahead${waits}${where}${inVain}.`;
  const verdict = refused ? 'apply would refuse.' : ahead;

  const shown = { ...found.plan, concerns };
  const width = widthOf(process.stdout);
  const lastLine = wrap(isIdle ? verdict : `Nothing was changed; ${verdict}`, width, '  ');
  const ending = withVerdict({ remarks }, lastLine, { ...shown, refused, needsConsent });
  const height = heightOf(process.stdout) - linesTaken(ending.text, width) - AROUND_THE_PLAN;
  return {
    ...{ plan: shown, refused, verdict, remarks },
    text: `${describePlan(shown, width, { height, verbose })}\n\n${ending.text}`,
    json: ending.json,
    exitCode: refused ? 1 : 0,
  };
}

/** Nothing shows that anybody would open these budgets, so a drain that is consented to will most likely time out. */
const OF_PLAIN_BUDGETS = ['budget-never-allows', 'budget-used-up', 'budget-cannot-refill'];

const BAD_NEWS: readonly Risk[] = ['undo-resize', 'out-of-stock'];

/** Planning needs no consent, edit, open window or token that can write. Some risks are bad news all the same. */
function forPlanning(concern: Concern): Concern {
  const isOnlyForApply =
    ['read-only-token', ...OF_EDITS, 'outside-window'].includes(concern.rule) ||
    (concern.risk && !BAD_NEWS.includes(concern.risk) && !OF_PLAIN_BUDGETS.includes(concern.rule));
  return isRefusal(concern) && isOnlyForApply ? { ...concern, severity: 'warning' } : concern;
}
