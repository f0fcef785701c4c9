// Who can relax a budget: the operator that wrote it, or whoever moves the leader that it protects.
import { type Budget, controllerOf } from '../kube/objects.js';
import { selectorKeys, selects } from '../kube/selector.js';
import type { ClusterView } from '../kube/view.js';
import { replicasOf, type Standing } from './budgets.js';

const ROLE_KEY = /(role|leader|master|primary|active)$/i;
const LEADING = /^(leader|master|primary|active)$/i;
const FOLLOWING = /replica|standby|follower|slave|secondary|^false$/i;

/** Rook and Strimzi own their budgets. Zalando's have an owner only with `enable_owner_references`, but always its labels. */
export function operatorOf(budget: Budget): string | undefined {
  const { ownerReferences, labels } = budget.metadata;
  const owner = controllerOf(budget) ?? ownerReferences[0];
  if (owner) return `the operator of ${owner.kind} ${owner.name}`;
  return labels.application === 'spilo' ? "Zalando's Postgres operator" : undefined;
}

/** `role=leader`, if the budget selects one pod by such a label, and that pod has replicas that could take it over. */
export function leaderLabelOf(view: ClusterView, { budget, covered }: Standing): string | undefined {
  const [pod, ...others] = covered;
  if (!pod || others.length > 0) return undefined;
  const replicas = replicasOf(view, pod).filter(({ metadata }) => !selects(budget.spec.selector, metadata.labels));
  const { labels } = pod.metadata;
  const key = selectorKeys(budget.spec.selector).find(
    (key) => isLeaderLabel(key, labels[key]) && replicas.some(({ metadata }) => metadata.labels[key] !== labels[key]),
  );
  return key && `${key}=${String(labels[key])}`;
}

export function isLeaderLabel(key: string, value: string | undefined): boolean {
  return value !== undefined && (LEADING.test(value) || (ROLE_KEY.test(key) && !FOLLOWING.test(value)));
}
