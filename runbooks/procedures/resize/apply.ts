import { pendingChanges, plannedServers } from '../../../inspector/index.js';
import { Failure } from '../../../model/util/errors.js';
import { listed } from '../../../model/util/text.js';
import type { NodeResult } from '../../engine/events.js';
import { exclusively } from '../../exclusive.js';
import { runFollowingWriters } from '../kubelet/after-resize.js';
import { reachApi } from '../../reach-api.js';
import { ask, type Session } from '../../engine/session.js';
import { followingWriters } from './config-writers.js';
import type { Job, Request } from './jobs.js';
import { agreeOn, reviewResizes } from './review.js';
import { rollResizes } from './roll.js';
import type { Survey } from './survey.js';
import { startRun } from './turn.js';

/** The `apply` command: every pending resize, one node at a time. Any failure stops the run. */
export async function applyResizes(session: Session, request: Request): Promise<NodeResult[]> {
  await reachApi(session);
  return exclusively(session, 'apply', async (lock) => {
    const review = await agreeOn(session, () => reviewResizes(session, request));
    const { survey, jobs, plan } = review;
    const writers = followingWriters(session, survey, jobs).due.map(({ name }) => name);
    if (jobs.length === 0 && writers.length === 0) return [];
    if (jobs.length === 0) await session.confirm(`Restart k3s on ${listed(writers)} of ${plan.cluster.context}?`);
    const run = startRun(session, lock, survey, request, 'apply');
    const results = await rollResizes(run, review);
    const rewritten = writers.length > 0 ? await runFollowingWriters(run, writers) : [];
    await requireAgreement(session, survey, jobs);
    return [...results, ...rewritten.filter(({ node }) => !results.some((result) => result.node === node))];
  });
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
