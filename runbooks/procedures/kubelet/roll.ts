import type { Figures } from '../../../model/kubelet/allocatable.js';
import { Pace } from '../../operator/pace.js';
import type { Run } from '../resize/turn.js';
import type { Assessment } from './assess.js';
import { takeKubeletTurn } from './take-turn.js';
import { KubeletTurn } from './turn.js';

export interface KubeletResult {
  readonly node: string;
  readonly work: Assessment['work'];
  /** As the Node reported it. */
  readonly allocatable: { readonly before: Figures; readonly after: Figures };
}

/** Each node's turn, at the run's pace. */
export async function rollKubelets(run: Run, jobs: readonly Assessment[]): Promise<KubeletResult[]> {
  const { session } = run;
  const results: KubeletResult[] = [];
  const stops = jobs.map(({ target, work }) => ({
    node: target.name,
    takesNodeOut: work !== 'record' && !target.marker,
  }));
  const pace = new Pace(session, stops);
  for (const [index, job] of jobs.entries()) {
    const turn = new KubeletTurn(run, job);
    await pace.take(turn, () => {
      turn.announce(index + 1, jobs.length);
      return takeKubeletTurn(turn);
    });
    const before = job.outlook.allocatable.now;
    const allocatable = { before, after: turn.comparison?.allocatable ?? before };
    session.emit({ type: 'kubelet-node-finished', node: turn.name, allocatable });
    results.push({ node: turn.name, work: job.work, allocatable });
  }
  return results;
}
