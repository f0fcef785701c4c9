// How `plan` and `--dry-run` treat the refusals of the run that they describe.
import { type Concern, isRefusal, type Risk } from './concern.js';

/** The operator removes each of these by editing the configuration. */
const OF_EDITS = ['edit-by-hand', 'shared-value', 'no-edit'];
/** No operator manages these budgets, so a drain will most likely time out even with consent. */
const OF_PLAIN_BUDGETS = ['budget-never-allows', 'budget-used-up', 'budget-cannot-refill'];
/** These fail a preview although `--accept` can override them. */
const BAD_NEWS: readonly Risk[] = ['undo-resize', 'out-of-stock'];

export function asksForEdit({ rule }: Concern): boolean {
  return OF_EDITS.includes(rule);
}

/** A preview does not fail for lack of consent, an edit, an open window or a token that can write. */
export function forPreview(concern: Concern): Concern {
  if (!isRefusal(concern)) return concern;
  const { rule, risk } = concern;
  if (risk && !BAD_NEWS.includes(risk) && !OF_PLAIN_BUDGETS.includes(rule)) return awaitingConsent(concern);
  const isOnlyForRun = asksForEdit(concern) || rule === 'read-only-token' || rule === 'outside-window';
  return isOnlyForRun ? { ...concern, severity: 'warning' } : concern;
}

/** A refusal that does not fail the preview, but stops the run unless its risk is accepted. */
export function awaitingConsent(concern: Concern): Concern {
  return isRefusal(concern) ? { ...concern, severity: 'warning', needsConsent: true } : concern;
}

/** The risks that would have to be accepted for the run to go ahead. */
export function risksToAccept(concerns: readonly Concern[]): Risk[] {
  return [...new Set(concerns.filter(isRefusal).flatMap(({ risk }) => risk ?? []))];
}

/** " --accept a --accept b", or nothing. */
export function acceptFlags(risks: readonly Risk[]): string {
  return [...new Set(risks)].map((risk) => ` --accept ${risk}`).join('');
}

/** The verdict of a preview that fails. It names the flags now, so that they do not cost the operator another try. */
export function wouldRefuse(command: string, concerns: readonly Concern[]): string {
  const flags = acceptFlags(concerns.flatMap(({ needsConsent, risk }) => (needsConsent && risk ? risk : [])));
  return `${command} would refuse.${flags && ` It also needs${flags}.`}`;
}

/** An edit for a change that is refused would leave that change pending for a plain Terraform apply, so none is offered. */
export function withoutPrematureEdits(concerns: readonly Concern[]): Concern[] {
  const isRefused = concerns.map(forPreview).some(isRefusal);
  const remedy = 'Do not edit your Terraform files yet: this change is refused for another reason.';
  return concerns.map((concern) => (isRefused && asksForEdit(concern) ? { ...concern, remedy } : concern));
}
