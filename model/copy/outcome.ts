// What a run on a copy did to the workloads, beside what the plan expected.
import type { WorkloadImpact } from '../impact/impact.js';
import { ownersIn, titleOf } from '../impact/owners.js';
import { controllerOf, nameOf, type Pod } from '../kube/objects.js';
import type { ClusterView } from '../kube/view.js';
import { groupBy } from '../util/group.js';

/** How many of a workload's pods each node has. */
export type PodsByNode = Readonly<Record<string, number>>;

export interface Placement {
  /** Such as `Deployment shop/web`. */
  readonly workload: string;
  readonly before: PodsByNode;
  readonly after: PodsByNode;
}

/** Each list has workloads that had no Ready pod: in the rehearsal, by the plan, or both. */
export interface Comparison {
  readonly sameOrder: boolean;
  readonly asPlanned: readonly string[];
  readonly notPlanned: readonly string[];
  readonly onlyPlanned: readonly string[];
}

/** The key of the pods that no node has taken. No node can have this name. */
export const NO_NODE = '(no node)';

/** DaemonSets and other pods that belong to their node are left out. */
export function placementOf(before: ClusterView, after: ClusterView): Placement[] {
  const byNode = (pods: readonly Pod[] = []): PodsByNode =>
    Object.fromEntries(
      [...groupBy(pods, ({ spec }) => spec.nodeName ?? NO_NODE)].map(([node, some]) => [node, some.length]),
    );
  const now = new Map(ownersIn(after).map((owner) => [titleOf(owner), owner.pods]));
  return ownersIn(before)
    .filter(({ perNode }) => !perNode)
    .map((owner) => ({ workload: titleOf(owner), before: byNode(owner.pods), after: byNode(now.get(titleOf(owner))) }));
}

/** Gives a pod's controller the name that the plan uses. They differ for a ReplicaSet of an operator's, such as a Rollout's. */
export function inThePlansWords(view: ClusterView): (controller: string) => string {
  const titles = new Map(
    ownersIn(view).flatMap((owner) =>
      owner.pods.map((pod) => {
        const own = controllerOf(pod);
        return [
          own ? `${own.kind} ${pod.metadata.namespace}/${own.name}` : `Pod ${nameOf(pod)}`,
          titleOf(owner),
        ] as const;
      }),
    ),
  );
  return (controller) => titles.get(controller) ?? controller;
}

interface Course {
  readonly order: readonly string[];
  /** The nodes whose turn was completed. */
  readonly finished: readonly string[];
  readonly down: readonly string[];
}

/** After a run that ended early, the plan is held only to the turns that were completed. */
export function compareWithPlan(
  order: readonly string[],
  workloads: readonly WorkloadImpact[],
  run: Course,
): Comparison {
  const planned = workloads.filter(
    ({ effect, ready, fewestReady }) => ['down', 'interrupted'].includes(effect) && ready > 0 && fewestReady === 0,
  );
  const titles = planned.map(titleOf);
  return {
    sameOrder: run.order.every((node, index) => order[index] === node),
    asPlanned: run.down.filter((workload) => titles.includes(workload)),
    notPlanned: run.down.filter((workload) => !titles.includes(workload)),
    onlyPlanned: planned
      .filter(({ nodes }) => nodes.every((node) => run.finished.includes(node)))
      .map(titleOf)
      .filter((workload) => !run.down.includes(workload)),
  };
}
