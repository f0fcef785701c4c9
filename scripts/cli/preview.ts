// `plan`, and the `--dry-run` of the commands that create and delete servers.
import { isRefusal } from '../../model/consent/concern.js';
import { acceptFlags, asksForEdit, forPreview, risksToAccept, wouldRefuse } from '../../model/consent/preview.js';
import type { RunPlan } from '../../runbooks/engine/events.js';
import type { Session } from '../../runbooks/engine/session.js';
import type { ClusterOptions } from './options.js';
import { planAsMarkdown, type PlanVerdict } from './output/plan/markdown.js';
import { withVerdict } from './output/results.js';
import { describePlan } from './output/run-plan.js';
import { heightOf, linesTaken, widthOf, wrap } from './output/wrap.js';
import { type Outcome, runQuery } from './run-session.js';

interface Preview {
  /** The command that would carry the plan out. */
  readonly command: string;
  readonly plan: RunPlan;
  readonly remarks: readonly string[];
  /** It would wait for a type that is sold out. */
  readonly mayWait?: boolean;
}

interface Planned extends Outcome, PlanVerdict {
  readonly plan: RunPlan;
}

/** The empty line before the verdict, the command above the plan, and the shell's prompt below it. */
const AROUND_THE_PLAN = 3;

export function runPreview(options: ClusterOptions, review: (session: Session) => Promise<Preview>): Promise<void> {
  const asMarkdown = (planned: Planned): string => planAsMarkdown(planned.plan, planned);
  return runQuery(options, async (session) => judge(await review(session), options.verbose), asMarkdown);
}

function judge({ command, plan, remarks, mayWait }: Preview, verbose: boolean | undefined): Planned {
  const concerns = plan.concerns.map(forPreview);
  const needsConsent = risksToAccept(plan.concerns);
  const refused = concerns.some(isRefusal);
  const flags = acceptFlags(needsConsent);
  const when = concerns.some(asksForEdit) ? 'after that edit, ' : '';
  const isIdle = !refused && plan.nodes.length === 0 && !concerns.some(({ rule }) => rule === 'writer-follows');
  const where = concerns.some(({ rule }) => rule === 'outside-window') ? ', but only inside the window' : '';
  const waits = mayWait && concerns.some(({ rule }) => rule === 'out-of-stock') ? ' once there is stock' : '';
  const inVain = plan.workloads?.some(({ neverEnds }) => neverEnds)
    ? `, and then give up on a node and return it to service${command === 'apply' ? ' unresized' : ''}, unless you add --accept kill-jobs`
    : '';
  const idle =
    remarks.length > 0 ? `${command} would ${command === 'apply' ? 'resize' : 'change'} no node.` : 'Nothing to do.';
  const ahead = isIdle ? idle : `${when}${command}${flags} would go ahead${waits}${where}${inVain}.`;
  const verdict = refused ? wouldRefuse(command, concerns) : ahead;

  const shown = { ...plan, concerns };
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
