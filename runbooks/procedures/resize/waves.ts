// `--max-unavailable`: which resizes go together.
import { withoutInstanceKeys } from '../../../inspector/plan.js';
import type { DrainScope } from '../../../model/kube/eviction.js';
import type { ClusterView } from '../../../model/kube/view.js';
import { afterWave, chooseWave } from '../../../model/impact/waves.js';
import type { Job, Run } from '../../engine/procedure.js';
import type { ResizeJob } from './jobs.js';

/** Each wave is chosen when it is due, from where the pods are then. */
export async function nextWave(
  { session, request: { maxUnavailable = 1 } }: Run,
  left: readonly ResizeJob[],
  finished: readonly Job[],
): Promise<ResizeJob[]> {
  const candidates = candidatesAmong(left, finished, maxUnavailable);
  if (candidates.length < 2 || candidates.some(comesBack)) return candidates;
  const { kubernetes, settings } = session;
  const [view, details] = await session.ask('choose a wave', () =>
    Promise.all([kubernetes.view(), kubernetes.details()]),
  );
  return chosenFrom(candidates, { ...view, details }, maxUnavailable, settings.drain);
}

/** For the plan, which can only guess where the pods will be. */
export function foreseeWaves(
  view: ClusterView,
  jobs: readonly ResizeJob[],
  most: number,
  scope: DrainScope,
): ResizeJob[][] {
  const waves: ResizeJob[][] = [];
  for (let [left, seen] = [jobs, view]; left.length > 0;) {
    const candidates = candidatesAmong(left, waves.flat(), most);
    const wave = candidates.some(comesBack) ? candidates : chosenFrom(candidates, seen, most, scope);
    waves.push(wave);
    left = left.filter((job) => !wave.includes(job));
    seen = afterWave(seen, wave.map(nodeNameOf), scope, new Set(left.map(nodeNameOf)));
  }
  return waves;
}

/**
 * The first resize runs alone, so that a problem with the new type affects only one node. The servers of one resource
 * block cannot depend on each other, and neither do those of our own stack.
 */
function candidatesAmong(left: readonly ResizeJob[], finished: readonly Job[], most: number): ResizeJob[] {
  const [first] = left;
  if (first && comesBack(first)) return left.filter(comesBack);
  if (!first || most < 2 || !mayJoin(first) || finished.every(({ outage }) => outage !== 'power-cycle'))
    return left.slice(0, 1);
  const end = left.findIndex((job) => !mayJoin(job) || blockOf(job) !== blockOf(first));
  return left.slice(0, end < 0 ? undefined : end);
}

function chosenFrom(candidates: readonly ResizeJob[], view: ClusterView, most: number, scope: DrainScope): ResizeJob[] {
  const names = chooseWave(view, candidates.map(nodeNameOf), most, scope);
  return candidates.filter((job) => names.includes(nodeNameOf(job)));
}

/** The workers of a wave that was cut short wait for each other in the health gate, so they all come back at once. */
function comesBack({ outage, resumes, target }: ResizeJob): boolean {
  return outage === 'return' && resumes === true && target.role === 'worker';
}

function mayJoin({ work, outage, target }: ResizeJob): boolean {
  return work === 'resize' && outage === 'power-cycle' && target.role === 'worker';
}

function blockOf({ target }: ResizeJob): string {
  return target.declared ? '' : withoutInstanceKeys(target.address);
}

function nodeNameOf({ target }: ResizeJob): string {
  return target.nodeName;
}
