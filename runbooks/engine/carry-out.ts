// One command from start to end. Every procedure goes this way, and so gets the lock, the guard and the verdict.
import { describeConcern, isRefusal } from '../../model/consent/concern.js';
import { Failure } from '../../model/util/errors.js';
import { ApiRoute } from '../fleet/api-route.js';
import { obtainConsent } from './consent.js';
import type { NodeResult } from './events.js';
import { exclusively, holdOffMaintenance, record, requireLock, waitForMaintenance } from './exclusive.js';
import { Guard } from './guard.js';
import { reconcileJournal, writeSoak } from './journal.js';
import { ageOfReport, tieUpLooseEnds, withWhatWasDone } from './loose-ends.js';
import {
  type Finished,
  handsBack,
  type Job,
  type Procedure,
  type Request,
  type Review,
  type Round,
  type Run,
} from './procedure.js';
import { hasLostControlPlane, reachApi } from './reach-api.js';
import { type Pace, Roll } from './roll.js';
import { runSteps } from './runner.js';
import { type Session, stoppable } from './session.js';
import { endsSoak, keepBaseline } from './soak.js';
import { afterTurnover } from './turnover.js';
import { deliverVerdict, type Verdict, WorkloadsWorse } from './verdict.js';
import { NodeFailure } from './way-back.js';

/** What the engine needs from the folders above it. */
interface Services {
  readonly procedures: Run['procedures'];
  readonly paceFor: (run: Run, review: Review) => Pace;
}

export interface Outcome<J extends Job = Job> {
  readonly nodes: NodeResult[];
  readonly finished: readonly Finished<J>[];
  readonly verdict: Verdict;
}

/** Runs the procedure. It starts over once if a control plane went off before anything was sent. */
export async function carryOut<J extends Job>(
  session: Session,
  procedure: Procedure<J>,
  request: Request,
  services: Services,
  firstTry?: Guard,
): Promise<Outcome<J>> {
  const route = new ApiRoute(session);
  const run: Run = { session, request, route, guard: new Guard(session), procedures: services.procedures };
  const looseEnds: string[] = [];
  let handedOver: string[] = [];
  let reportedAt: number | undefined;
  const named = procedure.leaves === 'handed-over' || handsBack(procedure) ? request.names : [];
  try {
    await procedure.rescue?.(run);
    await reachApi(run, procedure);
    // The first try could not release its lock. `exclusively` releases that one before it takes a new one.
    run.guard.lock = firstTry?.lock;
    const outcome = await exclusively(run, [procedure.command, ...named].join(' '), async () => {
      const ended = await underLock(run, procedure, services).catch(async (error: unknown) => {
        const recovered = error instanceof NodeFailure ? error.serverIds : undefined;
        if (recovered) reportedAt = session.clock.now();
        looseEnds.push(...(await tieUpLooseEnds(run, procedure, { failed: true, recovered })));
        throw error;
      });
      looseEnds.push(...(await tieUpLooseEnds(run, procedure, { failed: false })));
      if (procedure.leaves === 'handed-over') handedOver = ended.finished.map(({ node }) => node.name);
      return ended;
    });
    return { ...outcome, verdict: { remarks: [...outcome.verdict.remarks, ...looseEnds] } };
  } catch (error) {
    if (reportedAt !== undefined) looseEnds.unshift(...ageOfReport(session, reportedAt));
    for (const name of handedOver)
      looseEnds.push(`${name} is drained and off. Deploy, then run "k3s-rescale finish ${name}".`);
    if (firstTry || !(await hasLostControlPlane(run, error))) throw withWhatWasDone(error, run.guard, looseEnds);
  } finally {
    route.close();
  }
  return carryOut(session, procedure, request, services, run.guard);
}

async function underLock<J extends Job>(run: Run, procedure: Procedure<J>, services: Services): Promise<Outcome<J>> {
  const { session } = run;
  const repair = await procedure.reviewDamage?.(run);
  // While kured has a node out, the run would be refused, or would take the weakened cluster as its baseline.
  const isUrgent = repair !== undefined || handsBack(procedure);
  if (!isUrgent) await waitForMaintenance(session);
  const review = repair ?? (await procedure.review(run));
  if (review.event) session.emit(review.event);
  else for (const concern of review.concerns) session.emit({ type: 'notice', message: describeConcern(concern) });
  await obtainConsent(session, review);
  const { roll, last } = await begin(run, { procedure, review }, services, isUrgent);
  const { baseline, emptiness, results } = roll;
  const finished = roll.finished.filter((each): each is Finished<J> => review.jobs.some((job) => job === each.job));
  const followed = review.followUp ? await followUp(run, review.followUp, services) : [];

  const subjects = [
    ...followed.map(({ node }) => ({ node, standard: 'serving' as const })),
    ...roll.finished.flatMap(({ job, node }) => (job.removal ? [] : { node, standard: procedure.leaves })),
  ];
  const { soak } = review.fleet.journal;
  const disturbed = [...roll.finished, ...followed].findLast(({ job }) => job.outage !== 'none');
  const judgesWorkloads = procedure.leaves !== 'handed-over' && procedure.purpose !== 'gives up' && (disturbed ?? soak);
  const verdict = await deliverVerdict(session, {
    ...afterTurnover(session, { start: review.fleet, subjects }, last),
    heartbeats: run.guard.heartbeats,
    baseline: judgesWorkloads ? baseline : undefined,
    finalPlan: results.length + followed.length > 0 || last.turnover ? last.finalPlan : undefined,
  }).catch(async (error: unknown) => {
    if (error instanceof WorkloadsWorse)
      error.message += await keepBaseline(run, last.fleet, baseline, disturbed?.node.name);
    throw error;
  });
  const jobs = roll.finished.map(({ job }) => job);
  if (endsSoak(procedure, last.fleet, jobs, session.clock.date()))
    await record(run, () => writeSoak(session, undefined));
  if (emptiness) session.emit({ type: 'notice', message: emptiness });

  const others = followed.filter(({ result }) => results.every(({ node }) => node !== result.node));
  const restarted = others.map(({ result }) => ({ ...result, outOfServiceMs: undefined, apiDowntimeMs: undefined }));
  return { nodes: [...results, ...restarted], finished, verdict };
}

/** Carries out every round, and returns the last one's review. */
async function begin(
  run: Run,
  first: Round,
  services: Services,
  isUrgent: boolean,
): Promise<{ roll: Roll; last: Review }> {
  const { session } = run;
  const roll = new Roll(run, first.review.fleet, services.paceFor(run, first.review));
  for (let { procedure, review } = first; ; { procedure, review } = await review.next()) {
    const { jobs, fleet, firstSteps = [] } = review;
    const isFirstOutage = roll.finished.length === 0 && jobs.some(({ outage }) => outage !== 'none');
    if (!isUrgent && isFirstOutage) await holdOffMaintenance(run);
    const hasRecords = fleet.marked.length > 0 || fleet.journal.entries.size > 0;
    if (hasRecords) await session.ask('journal', () => reconcileJournal(session, () => requireLock(run)));
    await runSteps(firstSteps, stoppable(session));
    await roll.through(procedure, review);
    if (!review.next) return { roll, last: review };
  }
}

/** Runs the procedure that follows the first one. The operator's consent to the first covers it. */
async function followUp(
  run: Run,
  { command, names, notice, explain }: NonNullable<Review['followUp']>,
  services: Services,
): Promise<readonly Finished[]> {
  run.session.emit({ type: 'notice', message: notice });
  try {
    const procedure = (await run.procedures()).find((each) => each.command === command);
    if (!procedure) throw new TypeError(`There is no procedure "${command}".`);
    const next = { ...run, request: { names } };
    const repair = await procedure.reviewDamage?.(next);
    const review = repair ?? (await procedure.review(next));
    const refusals = review.concerns.filter(isRefusal);
    if (refusals.length > 0) throw new Failure(refusals.map(describeConcern).join('\n'));
    const round = { procedure, review: { ...review, firstSteps: [] } };
    return (await begin(next, round, services, repair !== undefined)).roll.finished;
  } catch (error) {
    if (error instanceof Failure) error.message = explain(error.message);
    throw error;
  }
}
