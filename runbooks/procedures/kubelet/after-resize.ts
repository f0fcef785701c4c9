import { describeConcern, isRefusal } from '../../../model/consent/concern.js';
import { Failure } from '../../../model/util/errors.js';
import { listed } from '../../../model/util/text.js';
import type { NodeResult } from '../../engine/events.js';
import { holdOffMaintenance } from '../../exclusive.js';
import { resultOf } from '../resize/take-turn.js';
import type { Run } from '../resize/turn.js';
import { reviewKubelets } from './review.js';
import { rollKubelets } from './roll.js';
import { KubeletTurn } from './turn.js';

/** Runs these nodes' kube-hetzner config writers as `kubelet apply` would, with its checks and its way back. */
export async function runFollowingWriters(resizing: Run, names: readonly string[]): Promise<NodeResult[]> {
  const { session } = resizing;
  session.emit({ type: 'notice', message: `Running the config writer of ${listed(names)}.` });
  try {
    const { survey, jobs, plan } = await reviewKubelets(session, { names });
    const refusals = plan.concerns.filter(isRefusal);
    if (refusals.length > 0) throw new Failure(refusals.map(describeConcern).join('\n'));
    await holdOffMaintenance(session);
    const run: Run = { ...resizing, survey, command: 'kubelet apply' };
    await rollKubelets(run, jobs);
    // A restart changes none of a node's sizes.
    return jobs.map((job) => ({ ...resultOf(new KubeletTurn(run, job)), apiDowntimeMs: undefined }));
  } catch (error) {
    if (error instanceof Failure) {
      error.message =
        `Every resize is done and verified, but a config writer of ${listed(names)} is still pending.\n` +
        `${error.message}\n"k3s-rescale kubelet apply" runs those that are left.`;
    }
    throw error;
  }
}
