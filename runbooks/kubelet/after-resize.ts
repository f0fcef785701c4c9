import { describeConcern, isRefusal } from '../../model/concern.js';
import { Failure, messageOf } from '../../model/errors.js';
import { listed } from '../../model/kube/view.js';
import type { NodeResult } from '../events.js';
import { holdOffMaintenance } from '../exclusive.js';
import { resultOf } from '../resize/take-turn.js';
import type { Run } from '../resize/turn.js';
import { reviewKubelets } from './review.js';
import { takeKubeletTurn } from './take-turn.js';
import { KubeletTurn } from './turn.js';

/** Runs these nodes' kube-hetzner config writers as `kubelet apply` would, with its checks and its way back. */
export async function runFollowingWriters(run: Run, names: readonly string[]): Promise<NodeResult[]> {
  const { session } = run;
  try {
    const { survey, jobs, plan } = await reviewKubelets(session, { names });
    const refusals = plan.concerns.filter(isRefusal);
    if (refusals.length > 0) throw new Failure(refusals.map(describeConcern).join('\n'));
    await holdOffMaintenance(session);
    const results: NodeResult[] = [];
    for (const [index, job] of jobs.entries()) {
      const node = job.target.name;
      session.emit({ type: 'notice', message: `${node}: running its config writer (${index + 1} of ${jobs.length}).` });
      const turn = new KubeletTurn({ ...run, survey, command: 'kubelet apply' }, job);
      await takeKubeletTurn(turn);
      results.push(resultOf(turn));
    }
    return results;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    throw new Failure(
      `Every resize is done and verified, but the config writers of ${listed(names)} have not all run.\n` +
        `${messageOf(error)}\n"k3s-rescale kubelet apply" runs those that are left.`,
    );
  }
}
