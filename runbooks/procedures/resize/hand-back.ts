// What `finish` and `abort` share. Neither needs a configuration that works, or the machine that began the work.
import { describeCluster } from '../../../model/consent/question.js';
import { REMOVED_MEMBER } from '../../../model/kube/members.js';
import { isReady } from '../../../model/kube/objects.js';
import { describeMarker } from '../../../model/stored/marker.js';
import { Failure } from '../../../model/util/errors.js';
import { noApplyAtWork } from '../../engine/power.js';
import type { Phase, Review, Run, Work } from '../../engine/procedure.js';
import { holdNode } from '../../engine/way-back.js';
import { readFleetWithoutPlan } from '../../fleet/read.js';
import { selectOne } from '../../fleet/select.js';
import { returnToService } from '../../steps/give-back.js';
import { jobAsItIs, type ResizeJob } from './jobs.js';

export async function reviewHandBack({ session, request, procedures }: Run): Promise<Review<ResizeJob>> {
  const fleet = await readFleetWithoutPlan(session);
  const target = selectOne(fleet, request);
  const { name, marker, node } = target;
  if (marker && !(await procedures()).some(({ command }) => command === marker.command)) {
    throw new Failure(
      `On ${name}, ${describeMarker(marker)}, and this version does not know that command. Nothing was changed.\nUse the k3s-rescale that began it.`,
    );
  }
  if (!marker && node && !isReady(node) && REMOVED_MEMBER in node.metadata.annotations) {
    throw new Failure(
      `The etcd member of ${name} has been removed, so it cannot come back. Nothing was changed.\nRun "k3s-rescale retire ${name} --accept delete-server".`,
    );
  }
  const cluster = describeCluster(await session.kubernetes.identity());
  const question = `Power on ${name} in ${cluster} if it is off, verify it, and put it back in service?`;
  return { fleet, jobs: [jobAsItIs(fleet, target)], concerns: [], question };
}

/** The procedure that marked the node decides what must be undone first, and whether hooks run. */
export async function handBackPhases(work: Work, { asItIs }: { readonly asItIs: boolean }): Promise<Phase[]> {
  const { node, procedures } = work;
  const owner = (await procedures()).find(({ command }) => command === node.marker?.command);
  const first = [
    { ...noApplyAtWork(work, node), when: () => node.server.status === 'off' },
    ...((await owner?.undo?.(work)) ?? []),
  ];
  return [
    { steps: first, stoppable: false, wayBack: (error) => holdNode(work, error) },
    ...returnToService(work, { hooks: owner?.runsHooks ?? false, asItIs }),
  ];
}
