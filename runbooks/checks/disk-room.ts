import { type Concern, refusal } from '../../model/consent/concern.js';
import { diskRoomProblems } from '../../model/kube/disk-room.js';
import { isReady, nameOf } from '../../model/kube/objects.js';
import { Failure, Unreachable } from '../../model/util/errors.js';
import { groupBy } from '../../model/util/group.js';
import { type Check, powerCycled } from './check.js';

/**
 * Each disk costs a request to a kubelet, so a large cluster is sampled on the nodes that the scheduler will prefer.
 */
const DISKS_ASKED = 6;

/** Whether the nodes that take the next drain's pods have room. A full disk is often the very reason for a resize, so this can be consented to. */
export const diskRoom: Check = {
  at: ['plan', 'turn'],
  async run({ session: { kubernetes }, fleet: { view }, outage }, moment) {
    const target = powerCycled(outage)[0]?.target;
    if (!target || (moment === 'turn' && target.marker)) return [];
    const pods = groupBy(view.pods, (pod) => pod.spec.nodeName);
    const takers = view.nodes
      .filter((node) => isReady(node) && !node.spec.unschedulable && nameOf(node) !== target.nodeName)
      .filter((node) => node.spec.taints.every(({ effect }) => effect === 'PreferNoSchedule'))
      .map(nameOf)
      .sort((a, b) => (pods.get(a)?.length ?? 0) - (pods.get(b)?.length ?? 0))
      .slice(0, DISKS_ASKED);
    const concerns = takers.map(async (name): Promise<Concern[]> => {
      try {
        const problems = diskRoomProblems([await kubernetes.statsSummary(name)]);
        return problems.map((problem) =>
          refusal('low-disk', problem, `Free some disk on ${name}, or resize it first.`, 'low-disk'),
        );
      } catch (error) {
        if (!(error instanceof Failure)) throw error;
        const why = error instanceof Unreachable ? 'its kubelet did not answer' : error.message;
        return [
          { rule: 'disk-unknown', severity: 'warning', message: `The free disk of ${name} is not known: ${why}` },
        ];
      }
    });
    return (await Promise.all(concerns)).flat();
  },
};
