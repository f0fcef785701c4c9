import { ADDONS } from '../addons/list.js';
import { about, type Concern } from '../consent/concern.js';
import { isActive, isServing, nameOf, pressuresOf } from '../kube/objects.js';
import { orphanedAttachments } from '../kube/orphans.js';
import { calmSince } from '../kube/reboots.js';
import type { ClusterView } from '../kube/view.js';
import { isCrashLooping, withCause } from '../kube/workloads.js';
import { MOST_RECORDS, recordOtherPods } from './other-pods.js';

/**
 * What is already wrong before the first cordon. None of it stops the run: `drainConcerns` says whether a degraded
 * database or volume can stand a given node's drain. `resumed` names the node that an earlier run left cordoned or down.
 */
export function initialHealthConcerns(
  view: ClusterView,
  { resumed, drains }: { readonly resumed?: string; readonly drains: boolean },
): Concern[] {
  const nodes = view.nodes.filter((node) => nameOf(node) !== resumed);
  const pressed = nodes.flatMap((node) => pressuresOf(node).map((pressure) => `${nameOf(node)} (${pressure})`));
  const untidy = view.pods.filter(
    (pod) => isActive(pod) && (!isServing(pod) || isCrashLooping(pod, view.readAt, calmSince(pod, view))),
  );

  return [
    ...about(pressed, 'node-pressure', 'warning', 'Under pressure, and may take no evicted pods'),
    ...unwatchedPods(view),
    ...ADDONS.flatMap((addon) => addon.initialConcerns?.(view) ?? []),
    ...about(
      nodes.filter((node) => node.spec.unschedulable).map(nameOf),
      'foreign-cordon',
      'note',
      'Cordoned by someone else, and will stay so',
    ),
    ...about(untidy.map(withCause), 'untidy-pods', 'note', 'Pods that are already not ready, and are not waited for'),
    ...about(
      drains ? orphanedAttachments(view).map(nameOf) : [],
      'orphaned-attachments',
      'note',
      'VolumeAttachments that nothing uses, and that are not waited for',
    ),
  ];
}

function unwatchedPods(view: ClusterView): Concern[] {
  const leftOut = recordOtherPods({}, view);
  const message = `The health gate can watch only ${MOST_RECORDS} custom owners and bare pods, so ${leftOut} more are not watched.`;
  return leftOut > 0 ? [{ rule: 'unwatched-pods', severity: 'warning', message }] : [];
}
