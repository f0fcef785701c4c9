import { pendingChanges } from '../../../inspector/pending.js';
import { askToGoAhead } from '../../../model/consent/question.js';
import { type Figures, figuresIn } from '../../../model/kubelet/allocatable.js';
import type { Finished, Job, Procedure, Review, Run } from '../../engine/procedure.js';
import { once } from '../../engine/runner.js';
import { readBareFleet } from '../../fleet/read.js';
import { type Assessment, COMMAND, isResumed } from './assess.js';
import { changePhases, crashPhases } from './phases.js';
import { type KubeletJob, reviewKubelets } from './review.js';
import {
  askToRollBack,
  findCrashing,
  findUnproven,
  rescueControlPlanes,
  rollBack,
  type Unproven,
} from './roll-back.js';
import { recordRollout } from './rollout.js';

interface CrashJob extends Job {
  readonly unproven: Unproven | undefined;
}

export interface KubeletResult {
  readonly node: string;
  readonly work: Assessment['work'];
  /** As the Node reported it. */
  readonly allocatable: { readonly before: Figures; readonly after: Figures };
}

/** Rolls the kubelet settings out, one node at a time. */
export const kubeletApply: Procedure<KubeletJob | CrashJob> = {
  command: COMMAND,
  leaves: 'serving',
  reviewDamage: reviewCrash,
  review: reviewRollout,
  phases: (work, job) => ('assessment' in job ? changePhases(work, job.assessment) : crashPhases(work, job.unproven)),
  announce: (finished) =>
    kubeletResults([finished]).map(({ node, allocatable }) => ({
      type: 'kubelet-node-finished' as const,
      node,
      allocatable,
    }))[0],
  rescue: rescueControlPlanes,
  async undo(work) {
    const { session, node } = work;
    const unproven = await session.ask('look for an unfinished run', () => findUnproven(session, node.server));
    return unproven ? rollBack(work, node, unproven) : [];
  },
};

export function kubeletResults(finished: readonly Finished<KubeletJob | CrashJob>[]): KubeletResult[] {
  return finished.flatMap(({ job, node: { name, seen } }) => {
    if (!('assessment' in job)) return [];
    const { work, outlook } = job.assessment;
    const before = outlook.allocatable.now;
    return {
      node: name,
      work,
      allocatable: { before, after: seen.node ? figuresIn(seen.node.status.allocatable) : before },
    };
  });
}

/** Rolls back a node whose k3s crashes with the settings from a killed run. This needs no valid settings. */
async function reviewCrash({ session, guard }: Run): Promise<Review<CrashJob> | undefined> {
  const fleet = await session.ask('look for an unfinished run', () => readBareFleet(session));
  for (const target of fleet.nodes.filter(isResumed)) {
    const wasRescued = guard.lastSent({ serverId: target.server.id }, 'revive k3s') !== undefined;
    const unproven = wasRescued ? undefined : await findCrashing(session, target.server);
    if (!wasRescued && !unproven) continue;
    const jobs = [{ target, outage: 'return' as const, resumes: true, unproven }];
    return { fleet, jobs, concerns: [], question: unproven && askToRollBack(target.name) };
  }
  return undefined;
}

async function reviewRollout({ session, request }: Run): Promise<Review<KubeletJob>> {
  const { fleet, jobs, plan, digest } = await reviewKubelets(session, request);
  const unfinished = jobs.find(({ assessment }) => assessment.work === 'resume')?.target.name;
  const pending = new Set(pendingChanges(fleet.plan).map(({ address }) => address));
  for (const { assessment } of jobs) pending.delete(assessment.intent.module?.writer.address ?? '');
  return {
    ...{ fleet, jobs, concerns: plan.concerns },
    event: { type: 'kubelet-planned', plan },
    question:
      jobs.length > 0
        ? askToGoAhead(
            jobs.map(({ target }) => target.name),
            plan.cluster,
          )
        : undefined,
    wayOut: unfinished && `${unfinished} is as an earlier run left it. To go back: k3s-rescale abort ${unfinished}`,
    firstSteps: [once('record the rollout', 'answer', () => recordRollout(session, digest, jobs.length > 0))],
    finalPlan: { pending, settled: new Set() },
  };
}
