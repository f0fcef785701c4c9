// An edit of the operator's files counts only once a plan of the edited files has shown what it does.
import { isDeepStrictEqual } from 'node:util';
import type { Clients } from '../../clients/clients.js';
import { RuleBroken, StateLocked } from '../../clients/terraform/failures.js';
import { changedAttributes } from '../../inspector/attributes.js';
import { configWriters } from '../../inspector/kube-hetzner.js';
import { pendingChanges } from '../../inspector/pending.js';
import { type Change, type Plan } from '../../inspector/plan.js';
import { type Concern, describeConcern, refusal } from '../../model/consent/concern.js';
import { editsOf } from '../../model/hcl/describe.js';
import { type Draft, draftEdit, type Problem } from '../../model/hcl/draft.js';
import { describeEdits } from '../../model/hcl/edit.js';
import type { Goal } from '../../model/hcl/forecast.js';
import type { Rewrite } from '../../model/hcl/places.js';
import type { Settings } from '../../model/settings/settings.js';
import { Failure, Unreachable, withoutNothingChanged } from '../../model/util/errors.js';
import { listed } from '../../model/util/text.js';
import { type Named, obstacleTo } from './hcl-edits.js';

/** Each draft costs one Terraform plan. */
const MOST_DRAFTS = 6;

type Prover = Pick<Clients, 'project'> & { readonly settings: Settings; readonly signal: AbortSignal };

interface Trial {
  readonly problem: Problem;
  /** The plan of the unedited files. */
  readonly before: Plan;
  readonly nodes: readonly Named[];
  readonly allowAttributes?: readonly string[];
}

interface Proved {
  readonly rewrites: readonly Rewrite[];
  readonly after: Plan;
  /** Why this is not the edit that would have been printed. */
  readonly remark?: string;
  /** What the plan left out, if only the servers could be planned. */
  readonly unseen?: string;
}

/** One way in which a plan is not what was asked for. */
interface Objection {
  /** Completes the sentence "the plan would". */
  readonly text: string;
  /** The attribute of a resized server that `--allow-attribute` would allow to change. */
  readonly attribute?: string;
  readonly breaksRule?: boolean;
}

/** Tries each draft in turn. The files are always restored before it returns. */
export async function findProvedEdit(session: Prover, trial: Trial): Promise<Proved> {
  const ruledOut = new Set<string>();
  let firstRefuted: Failure | undefined;
  let forbidden: Failure | undefined;
  let remark: string | undefined;
  for (let tries = 0; tries < MOST_DRAFTS; tries++) {
    const draft = draftEdit({ ...trial.problem, ruledOut, original: tries === 0 ? trial.problem.original : undefined });
    // Another edit would bypass the operator's own validation rule. A guess may just have hit the wrong literal.
    if (forbidden && !draft?.isGuess) break;
    const obstacle = obstacleTo(draft, trial.problem, trial.nodes) ?? unwritable(session, draft?.rewrites ?? []);
    if (obstacle || !draft)
      throw firstRefuted ?? new Failure(`No file was changed. ${obstacle ? describeConcern(obstacle) : ''}`);
    const { after, unseen, objections } = await tryOut(session, trial, draft.rewrites);
    if (after && objections.length === 0) return { rewrites: draft.rewrites, after, unseen, remark };
    if (!draft.isGuess)
      remark ??= `The first choice of edit did not work, so another place is edited. ${whyNot(draft.rewrites, objections)}`;
    firstRefuted ??= refuted(draft, objections);
    if (objections.some(({ breaksRule }) => breaksRule)) forbidden ??= refuted(draft, objections);
    for (const move of draft.moves) ruledOut.add(move);
  }
  throw forbidden ?? firstRefuted ?? new TypeError('No draft was tried.');
}

/** The same for an edit to which there is no alternative. */
export async function proveEdit(session: Prover, trial: Trial, rewrites: readonly Rewrite[]): Promise<Proved> {
  const obstacle = unwritable(session, rewrites);
  if (obstacle) throw new Failure(`No file was changed. ${describeConcern(obstacle)}`);
  const { after, unseen, objections } = await tryOut(session, trial, rewrites);
  if (after && objections.length === 0) return { rewrites, after, unseen };
  throw refuted({ rewrites, isGuess: false }, objections);
}

/** Why an edit can be printed, but not saved. */
export function unwritable({ settings }: Pick<Prover, 'settings'>, rewrites: readonly Rewrite[]): Concern | undefined {
  const files = rewrites.map(({ file }) => file);
  const isSynthesised =
    files.length > 0 && (settings.terraform.synth !== undefined || files.some(({ name }) => name === 'cdk.tf.json'));
  if (!isSynthesised && files.every(({ owner }) => owner !== 'given')) return undefined;
  const message = isSynthesised
    ? 'The Terraform files are synthesised, so an edit of them would not last.'
    : 'The value is given to Terraform from outside its files.';
  const how = isSynthesised ? "Make this change in the app's code" : 'Pass it like this, here and wherever you deploy';
  return refusal(
    'edit-by-hand',
    message,
    `${how}, then run "k3s-rescale apply":\n\n${describeEdits(editsOf(rewrites))}`,
  );
}

async function tryOut(
  session: Prover,
  trial: Trial,
  rewrites: readonly Rewrite[],
): Promise<{ after?: Plan; unseen?: string; objections: Objection[] }> {
  const terraform = await session.project.terraform();
  session.signal.throwIfAborted();
  const putBack = trial.problem.sources.places.save(rewrites, { keep: false });
  try {
    const { plan, unseen } = await terraform.plan();
    return { after: plan, unseen, objections: objectionsTo(plan, trial) };
  } catch (error) {
    if (!(error instanceof Failure) || error instanceof Unreachable || error instanceof StateLocked) throw error;
    return {
      objections: [{ text: `fail: ${withoutNothingChanged(error.message)}`, breaksRule: error instanceof RuleBroken }],
    };
  } finally {
    putBack();
    session.signal.throwIfAborted();
  }
}

function refuted(
  { rewrites, isGuess }: Pick<Draft, 'rewrites' | 'isGuess'>,
  objections: readonly Objection[],
): Failure {
  const summary = 'No edit was found that changes only what was asked for, so every file is as it was.';
  const edit = isGuess ? '' : ` The edit was:\n\n${describeEdits(editsOf(rewrites))}`;
  const remedy = objections.some(({ breaksRule }) => breaksRule)
    ? 'Choose what the configuration allows, or change that rule, then run this again.'
    : 'If all of that is intended, make the edit yourself, and see "k3s-rescale plan".';
  return new Failure(`${summary} ${whyNot(rewrites, objections)}\n${remedy}${edit}`);
}

function whyNot(rewrites: readonly Rewrite[], objections: readonly Objection[]): string {
  const files = listed(rewrites.map(({ file }) => file.name));
  const attributes = [...new Set(objections.flatMap(({ attribute }) => attribute ?? []))];
  const flags = attributes.map((attribute) => `--allow-attribute ${attribute}`).join(' ');
  const allow = attributes.length === 0 ? '' : ` To let ${listed(attributes)} follow the type, add ${flags}.`;
  const texts = objections.map(({ text }) => text);
  return `With an edit of ${files}, the plan would ${listed(texts, 10).replace(/\.$/, '')}.${allow}`;
}

/** Every difference between the plans before and after an edit, apart from the requested change. */
function objectionsTo(after: Plan, { before, problem, nodes, allowAttributes = [] }: Trial): Objection[] {
  const current = (plan: Plan): Map<string, Change> =>
    new Map(plan.changes.filter(({ deposed }) => !deposed).map((change) => [change.address, change]));
  const [earlier, now] = [current(before), current(after)];
  const valueIn = (change: Change | undefined, { argument }: Goal): unknown =>
    argument === 'keep_disk' ? change?.after.keep_disk === true : String(change?.after.server_type).toLowerCase();
  const nameOf = (address: string): string => nodes.find((node) => node.address === address)?.name ?? address;
  const granted = problem.goals.filter((goal) => {
    const value = valueIn(now.get(goal.address), goal);
    return value !== goal.configured && (value === goal.wanted || value === goal.later);
  });
  const unmet = problem.goals.filter((goal) => goal.wanted !== goal.configured && !granted.includes(goal));

  // kube-hetzner 3 derives a control plane's reservations from its type, and `apply` handles that change at its end.
  const followers = configWriters(after).filter(
    ({ role, file, serverAddress }) =>
      role === 'control-plane' &&
      file === 'config.yaml' &&
      granted.some(({ address, argument }) => address === serverAddress && argument === 'server_type'),
  );
  const pending = new Set([before, after].flatMap(pendingChanges).map(({ address }) => address));
  const unasked = [...now.values()].flatMap((change): Objection | Objection[] => {
    const { address, action } = change;
    const old = earlier.get(address);
    if (!pending.has(address) || followers.some((writer) => writer.address === address)) return [];
    const isInPlace = ({ action: each }: Change): boolean => each === 'update' || each === 'no-op';
    if (!old || (old.action !== action && !(isInPlace(old) && isInPlace(change))))
      return { text: `also ${action} ${nameOf(address)}` };
    const asked: string[] = granted.filter((goal) => goal.address === address).map(({ argument }) => argument);
    const [was, is] = [changedAttributes(old), changedAttributes(change)];
    // A change that was already pending must also stay the same.
    const differs = (name: string): boolean =>
      was.includes(name) !== is.includes(name) || !isDeepStrictEqual(old.after[name], change.after[name]);
    return [...new Set([...is, ...was])]
      .filter((name) => differs(name) && !asked.includes(name) && !(asked.length > 0 && allowAttributes.includes(name)))
      .map((name) =>
        asked.length > 0
          ? { text: `also change ${name} of the resized ${nameOf(address)}`, attribute: name }
          : { text: `also change ${name} of ${nameOf(address)}` },
      );
  });
  return [
    ...unmet.map(({ address, argument, wanted }) => ({
      text: `not make ${argument} of ${nameOf(address)} ${String(wanted)}`,
    })),
    ...unasked,
  ];
}
