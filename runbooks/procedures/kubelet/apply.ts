import { pendingChanges } from '../../../inspector/index.js';
import { isRefusal } from '../../../model/consent/concern.js';
import { Failure } from '../../../model/util/errors.js';
import { nameOf } from '../../../model/kube/objects.js';
import { symptomsIn } from '../../../model/kubelet/symptoms.js';
import { markerOf } from '../../../model/stored/marker.js';
import { counted, listed } from '../../../model/util/text.js';
import { exclusively, holdOffMaintenance, waitForMaintenance } from '../../exclusive.js';
import { reachApi } from '../../reach-api.js';
import type { Selection } from '../resize/survey.js';
import { startRun } from '../resize/turn.js';
import { ask, operator, type Session } from '../../engine/session.js';
import { type KubeletReview, requireSsh, reviewKubelets } from './review.js';
import { type KubeletResult, rollKubelets } from './roll.js';
import { rescue, rescueControlPlanes } from './roll-back.js';
import { readRollout, readSightings, writeRollout } from './rollout.js';
import { giveBack } from './take-turn.js';

/** `kubelet apply`: one node at a time. Any failure stops the run. */
export async function applyKubelets(session: Session, selection: Selection): Promise<KubeletResult[]> {
  requireSsh(session);
  const rescued = await rescueControlPlanes(session);
  await reachApi(session);
  return exclusively(session, 'kubelet apply', async (lock) => {
    await stopIfRolledBack(session, rescued);
    // While kured has a node out, the cluster would be refused, or its weakness taken for the normal state.
    await waitForMaintenance(session);
    const review = await agree(session, await reviewKubelets(session, selection));
    const { survey, jobs } = review;
    await ask(session, 'record the rollout', () => recordRollout(session, review));
    const run = startRun(session, lock, survey, selection, 'kubelet apply');
    const results = await rollKubelets(run, jobs);
    if (jobs.length > 0) await requireNothingPending(session, review);
    return results;
  });
}

/** A rerun that finds k3s crashing does what the killed run would have done, and that needs no valid settings. */
async function stopIfRolledBack(session: Session, rescued: readonly number[]): Promise<void> {
  const { kubectl, hetzner } = session;
  for (const node of await ask(session, 'look for an unfinished run', () => kubectl.nodes())) {
    const marker = markerOf(node);
    if (marker?.command !== 'kubelet apply') continue;
    const { serverId } = marker;
    if (!rescued.includes(serverId) && !(await rescue(session, await hetzner.server(serverId)))) continue;
    await giveBack(session, node);
    throw new Failure(
      `k3s did not stay up on ${nameOf(node)} with the settings that an earlier run gave it.\n` +
        `It was rolled back: it has its old file again, and is Ready and in service. No other node was touched.\n` +
        'Its journal says why. Remove the cause, then run this again.',
    );
  }
}

async function agree(session: Session, review: KubeletReview): Promise<KubeletReview> {
  const { jobs, plan } = review;
  session.emit({ type: 'kubelet-planned', plan });
  const refusals = plan.concerns.filter(isRefusal);
  if (refusals.length > 0) {
    const unfinished = jobs.find(({ work }) => work === 'resume')?.target.name;
    const wayBack = unfinished
      ? `\n${unfinished} is as an earlier run left it. To go back: k3s-rescale abort ${unfinished}`
      : '';
    throw new Failure(`Refused, for ${counted(refusals.length, 'reason')} given above. Nothing was changed.${wayBack}`);
  }
  if (jobs.length === 0) return review;
  await session.confirm(`Go ahead with ${counted(jobs.length, 'node')} of ${plan.cluster.context}?`);
  if (jobs.some(({ work }) => work !== 'record')) await holdOffMaintenance(session);
  return review;
}

/** A run with the same settings carries on the same rollout, so that it cannot write off what the first one caused. */
async function recordRollout({ kubectl }: Session, { jobs, digest }: KubeletReview): Promise<void> {
  const earlier = await readRollout(kubectl);
  if (earlier && (jobs.length === 0 || earlier.settings === digest)) return;
  const before = symptomsIn(await readSightings(kubectl)).map(({ id }) => id);
  await writeRollout(kubectl, {
    version: 1,
    since: new Date().toISOString(),
    by: operator(),
    settings: digest,
    before,
  });
}

async function requireNothingPending(session: Session, { survey, jobs }: KubeletReview): Promise<void> {
  const terraform = await session.project.terraform();
  const { plan } = await ask(session, 'final plan', () => terraform.plan(), 'plan');
  const known = new Set(pendingChanges(survey.plan).map(({ address }) => address));
  for (const { intent } of jobs) if (intent.module) known.delete(intent.module.writer.address);
  const left = pendingChanges(plan).filter(({ address }) => !known.has(address));
  if (left.length === 0) return;
  const changes = listed(left.map(({ action, address }) => `${action} ${address}`));
  throw new Failure(
    `The settings are in force, but the plan should not have these changes: ${changes}.\nRead it before your next deploy.`,
  );
}
