import type { Pod } from '../kube/objects.js';
import { perView } from '../kube/view.js';
import { admitting } from './filters.js';
import type { Occupancy } from './occupancy.js';
import { affinityTermsOf } from './pod-index.js';
import type { Room } from './room.js';
import { hardSpreadsOf } from './spread.js';

const lowestPriority = perView(({ pods }) => pods.reduce((least, pod) => Math.min(least, priorityOf(pod)), Infinity));

export function priorityOf(pod: Pod): number {
  return pod.spec.priority ?? 0;
}

/** Whether the pod may preempt others, and would fit on one of these nodes without its lower-priority pods. */
export function fitsByPreempting(pod: Pod, rooms: readonly Room[], cluster: Occupancy): boolean {
  if (pod.spec.preemptionPolicy === 'Never' || priorityOf(pod) <= lowestPriority(cluster.view)) return false;
  return rooms.some((room) => {
    const victims = [...room.pods].filter((other) => priorityOf(other) < priorityOf(pod));
    for (const victim of victims) cluster.put(victim, undefined);
    const fits = admitting(pod, [room], cluster).length > 0;
    for (const victim of victims) cluster.put(victim, room);
    return fits;
  });
}

/** A pod can be the victim, lose the neighbours that it counts on, or lose its room to a victim's replacement. */
export function isExposedTo(preemptor: Pod, pod: Pod): boolean {
  return (
    priorityOf(pod) < priorityOf(preemptor) ||
    pod.spec.preemptionPolicy === 'Never' ||
    affinityTermsOf(pod).length + hardSpreadsOf(pod).length > 0
  );
}
