import { readClusterView } from '../../clients/cluster-view.js';
import { pendingChanges, plannedServers } from '../../inspector/index.js';
import { isRefusal } from '../../model/concern.js';
import { Failure } from '../../model/errors.js';
import { healthBaseline } from '../../model/kube/baseline.js';
import type { Marker } from '../../model/marker.js';
import { counted, listed } from '../../model/text.js';
import { Pace } from '../control/pace.js';
import type { NodeResult, RunPlan } from '../events.js';
import { exclusively, holdOffMaintenance, waitForMaintenance } from '../exclusive.js';
import { runFollowingWriters } from '../kubelet/after-resize.js';
import type { Lock } from '../lock/lock.js';
import { reachApi } from '../reach-api.js';
import { ask, type Session } from '../session.js';
import { followingWriters } from './config-writers.js';
import { beginsOutage, type Job, planJobs, type Request } from './jobs.js';
import { startWhatWasLeftOff } from './left-off.js';
import { preflight } from './preflight/preflight.js';
import { describeRun } from './run-plan.js';
import { type Survey, takeSurvey } from './survey.js';
import { takeTurn } from './take-turn.js';
import { type Run, Turn } from './turn.js';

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

/** The `apply` command: every pending resize, one node at a time. Any failure stops the run. */
export async function applyResizes(session: Session, request: Request): Promise<NodeResult[]> {
  await reachApi(session);
  return exclusively(session, 'apply', async (lock) => {
    const { survey, jobs, plan } = await agreeOn(session, () => reviewResizes(session, request));
    const writers = followingWriters(session, survey, jobs).due.map(({ name }) => name);
    if (jobs.length === 0 && writers.length === 0) return [];
    if (jobs.length === 0) await session.confirm(`Restart k3s on ${listed(writers)} of ${plan.cluster.context}?`);
    const run = startRun(session, lock, survey, request, 'apply');
    const results: NodeResult[] = [];
    const pace = new Pace(
      session,
      jobs.map((job) => ({ node: job.target.name, takesNodeOut: beginsOutage(job) })),
    );
    for (const [index, job] of jobs.entries()) {
      const turn = new Turn(run, job);
      const result = await pace.take(turn, () => {
        turn.announce(index + 1, plan.nodes.length);
        return takeTurn(turn);
      });
      session.emit({ type: 'node-finished', result });
      results.push(result);
      // Until now the baseline was an earlier run's, or that of a cluster with a node out.
      if (job.work !== 'resize' && job.disrupts && index < jobs.length - 1) {
        run.baseline = healthBaseline(await ask(session, 'read the cluster', () => readClusterView(session.kubectl)));
      }
    }
    const rewritten = writers.length > 0 ? await runFollowingWriters(run, writers) : [];
    await requireAgreement(session, survey, jobs);
    return [...results, ...rewritten.filter(({ node }) => !results.some((result) => result.node === node))];
  });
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

export function startRun(
  session: Session,
  lock: Lock,
  survey: Survey,
  request: Request,
  command: Marker['command'],
): Run {
  const baseline = survey.nodes.find(({ marker }) => marker)?.marker?.baseline ?? healthBaseline(survey.view);
  return { session, lock, survey, request, command, baseline, snapshotTaken: false };
}

/** Exit 0 says that configuration, state and Hetzner agree, so a last plan must show it. */
async function requireAgreement(session: Session, survey: Survey, jobs: readonly Job[]): Promise<void> {
  const terraform = await session.project.terraform();
  const { plan } = await ask(session, 'final plan', () => terraform.plan(), 'plan');
  const ids = new Set<number | undefined>(jobs.map(({ target }) => target.server.id));
  const differing = plannedServers(plan)
    .filter(({ id, typeBefore, typeAfter }) => ids.has(id) && typeBefore !== typeAfter?.toLowerCase())
    .map(
      ({ name, typeBefore, typeAfter }) =>
        `${String(name)} is ${String(typeBefore)} and the configuration says ${String(typeAfter)}`,
    );
  if (differing.length > 0) {
    throw new Failure(
      `Every node is in service, but config and server differ: ${listed(differing)}.\nIf this checkout is stale, update it; otherwise correct the configuration.`,
    );
  }
  const known = new Set(pendingChanges(survey.plan).map(({ address }) => address));
  const fresh = pendingChanges(plan).filter(({ address }) => !known.has(address));
  if (fresh.length > 0) {
    const changes = listed(fresh.map(({ action, address }) => `${action} ${address}`));
    throw new Failure(
      `Every node is resized and in service, but the plan has changes that it did not have before: ${changes}.\nA volume or address may not have survived. Read the plan before your next deploy.`,
    );
  }
}
