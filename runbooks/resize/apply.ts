import { pendingChanges, plannedServers } from '../../inspector/index.js';
import { isRefusal } from '../../model/concern.js';
import { Failure, messageOf, UsageError } from '../../model/errors.js';
import { healthBaseline } from '../../model/kube/baseline.js';
import { listed } from '../../model/kube/view.js';
import { type Marker, markerOf } from '../../model/marker.js';
import { counted } from '../../model/text.js';
import { Pace } from '../control/pace.js';
import type { NodeResult, RunPlan } from '../events.js';
import { exclusively, holdOffMaintenance } from '../exclusive.js';
import { runFollowingWriters } from '../kubelet/after-resize.js';
import type { Lock } from '../lock/lock.js';
import { oneServer, powerOn } from '../power.js';
import { reachApi } from '../reach-api.js';
import { runSteps } from '../runner.js';
import { ask, type Session, unstoppable } from '../session.js';
import { followingWriters } from './config-writers.js';
import { beginsOutage, type Job, planJobs, type Request } from './jobs.js';
import { preflight } from './preflight/preflight.js';
import { NodeFailure } from './recovery.js';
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
    }
    const rewritten = writers.length > 0 ? await runFollowingWriters(run, writers) : [];
    await requireAgreement(session, survey, jobs);
    return [...results, ...rewritten.filter(({ node }) => !results.some((result) => result.node === node))];
  });
}

/** Shows the plan, and returns only if nothing is refused, the operator agrees and nobody else is at work on a node. */
export async function agreeOn(session: Session, review: () => Promise<Review>): Promise<Review> {
  try {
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
    throw await startWhatWasLeftOff(session, error);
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
export async function requireAgreement(session: Session, survey: Survey, jobs: readonly Job[]): Promise<void> {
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

/** A rerun that cannot go on still starts the server that a killed run left off. That needs no Terraform. */
async function startWhatWasLeftOff(session: Session, error: unknown): Promise<unknown> {
  const nodes = await session.kubectl.nodes().catch(() => []);
  for (const node of nodes) {
    const marker = markerOf(node);
    if (marker?.command !== 'apply') continue;
    const { name } = node.metadata;
    const server = await session.hetzner.server(marker.serverId).catch(() => undefined);
    if (!server || (server.status === 'running' && !server.locked)) continue;
    try {
      await session.confirm(`This run cannot go on, and an earlier one left ${name} off. Power it on?`);
      await runSteps([powerOn], oneServer(session.hetzner, server.id), unstoppable(session, name));
    } catch (cause) {
      const Kind = error instanceof UsageError ? UsageError : NodeFailure;
      return new Kind(`${messageOf(error)}\nAn earlier run left ${name} off, and it is still off: ${messageOf(cause)}`);
    }
    return new NodeFailure(
      `${messageOf(error)}\nOnly ${name}, which an earlier run left off, was powered on. It is still cordoned and marked: run this again, or "k3s-rescale abort ${name}".`,
    );
  }
  return error;
}
