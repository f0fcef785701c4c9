import { isRefusal } from '../../../model/consent/concern.js';
import { Failure } from '../../../model/util/errors.js';
import { counted } from '../../../model/util/text.js';
import type { RunPlan } from '../../engine/events.js';
import { holdOffMaintenance, waitForMaintenance } from '../../exclusive.js';
import { ask, type Session } from '../../engine/session.js';
import { type Job, planJobs, type Request } from './jobs.js';
import { startWhatWasLeftOff } from './left-off.js';
import { preflight } from './preflight/preflight.js';
import { describeRun } from './run-plan.js';
import { type Survey, takeSurvey } from './survey.js';

export interface Review {
  readonly survey: Survey;
  readonly jobs: readonly Job[];
  readonly plan: RunPlan;
}

/** The `plan` command: what `apply` would do and all that it would refuse. It changes nothing. */
export async function reviewResizes(session: Session, request: Request): Promise<Review> {
  const survey = await takeSurvey(session);
  const jobs = planJobs(survey, request, session.accepted);
  const concerns = await ask(session, 'preflight', () => preflight(session, survey, jobs, request), 'plan');
  return { survey, jobs, plan: await describeRun(session, survey, jobs, concerns) };
}

/** Shows the plan, and returns only if nothing is refused, the operator agrees and nobody else is at work on a node. */
export async function agreeOn(session: Session, review: () => Promise<Review>): Promise<Review> {
  try {
    // While kured has a node out, the cluster would be refused, or its weakness taken for the normal state.
    await waitForMaintenance(session);
    const reviewed = await review();
    const { jobs, plan } = reviewed;
    session.emit({ type: 'planned', plan });
    const refusals = plan.concerns.filter(isRefusal);
    if (refusals.length > 0)
      throw new Failure(`Refused, for ${counted(refusals.length, 'reason')} given above. Nothing was changed.`);
    if (jobs.length === 0) return reviewed;
    await session.confirm(
      `Go ahead with ${counted(new Set(jobs.map(({ target }) => target)).size, 'node')} of ${plan.cluster.context}?`,
    );
    if (jobs.some(({ disrupts }) => disrupts)) await holdOffMaintenance(session);
    return reviewed;
  } catch (error) {
    throw await startWhatWasLeftOff(session, error, ['apply']);
  }
}
