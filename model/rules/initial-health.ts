import { ADDONS } from '../addons/list.js';
import { about, type Concern } from '../consent/concern.js';
import { isFinished, isReady, isServing, isTerminating, nameOf, pressuresOf } from '../kube/objects.js';
import { orphanedAttachments } from '../kube/orphans.js';
import type { ClusterView } from '../kube/view.js';
import { isCrashLooping, withCause } from '../kube/workloads.js';

/**
 * What is already wrong before the first cordon. Only a managed node that is down stops the run;
 * `drainConcerns` says whether a degraded database or volume can stand a given node's drain.
 * `inHand` names the node that an earlier run left cordoned or down, which is no reason to refuse its rerun.
 */
export function initialHealthConcerns(
  view: ClusterView,
  managedNodeNames: readonly string[],
  inHand?: string,
): Concern[] {
  const managed = new Set(managedNodeNames);
  const nodes = view.nodes.filter((node) => nameOf(node) !== inHand);
  const present = new Set(view.nodes.map(nameOf));
  const down = [
    ...nodes.filter((node) => managed.has(nameOf(node)) && !isReady(node)).map(nameOf),
    ...managedNodeNames.filter((name) => !present.has(name) && name !== inHand),
  ];
  const pressed = nodes.flatMap((node) => pressuresOf(node).map((pressure) => `${nameOf(node)} (${pressure})`));
  const untidy = view.pods.filter(
    (pod) => !isFinished(pod) && !isTerminating(pod) && (!isServing(pod) || isCrashLooping(pod, view.readAt)),
  );

  return [
    ...down.map((name): Concern => ({
      rule: 'node-not-ready',
      severity: 'refusal',
      message: `Node ${name} is not Ready, and a resize would take a second node down.`,
      remedy: `Bring ${name} back first.`,
    })),
    ...about(pressed, 'node-pressure', 'warning', 'Under pressure, and may take no evicted pods'),
    ...ADDONS.flatMap((addon) => addon.initialConcerns?.(view) ?? []),
    ...about(
      nodes.filter((node) => node.spec.unschedulable).map(nameOf),
      'foreign-cordon',
      'note',
      'Cordoned by someone else, and will stay so',
    ),
    ...about(untidy.map(withCause), 'untidy-pods', 'note', 'Pods that are already not ready, and are not waited for'),
    ...about(
      orphanedAttachments(view).map(nameOf),
      'orphaned-attachments',
      'note',
      'VolumeAttachments that nothing uses, and that are not waited for',
    ),
  ];
}
