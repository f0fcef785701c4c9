// The system-upgrade-controller has no lock. It skips a node whose label for a plan says "disabled".
import type { Values } from '../../clients/kubernetes/port.js';
import { PLAN_LABEL, type UpgradeJob, type UpgradePlan } from '../../model/kube/upgrade-plans.js';
import { type KubeNode, nameOf } from '../../model/kube/objects.js';
import { listed } from '../../model/util/text.js';
import { type Edit, HOLD, holdAnnotation, valuesBefore } from './hold.js';

const DISABLED = 'disabled';

export function cordonsNodes({ spec }: UpgradePlan): boolean {
  return spec.cordon === true || Boolean(spec.drain);
}

/**
 * Whenever the controller handles a completed Job again, as after its own restart, it uncordons that Job's node. So a
 * plan that cordons is at work until its Jobs have gone, which by default is 15 minutes after their end.
 */
export function upgradesAtWork(plans: readonly UpgradePlan[], jobs: readonly UpgradeJob[]): string[] {
  return plans.flatMap((plan) => {
    const { metadata, status } = plan;
    if (status.applying.length > 0)
      return `upgrade plan ${nameOf(plan)} is being applied to ${listed(status.applying)}`;
    const completed = jobs.filter((job) => isCompletedJobOf(plan, job)).map((job) => job.metadata.name);
    if (!cordonsNodes(plan) || completed.length === 0) return [];
    return (
      `upgrade plan ${nameOf(plan)} can still lift a cordon until its completed Jobs expire: ${listed(completed)}. ` +
      `To go on now: kubectl delete jobs --namespace ${metadata.namespace} --selector ${PLAN_LABEL}=${metadata.name}`
    );
  });
}

function isCompletedJobOf({ metadata: plan }: UpgradePlan, { metadata, status }: UpgradeJob): boolean {
  const isComplete = status.conditions.some(
    (condition) => condition.type === 'Complete' && condition.status === 'True',
  );
  return isComplete && metadata.namespace === plan.namespace && metadata.labels[PLAN_LABEL] === plan.name;
}

export function holdUpgrades(node: KubeNode, plans: readonly UpgradePlan[]): Edit | undefined {
  const { labels } = node.metadata;
  const open = plans
    .map(({ metadata }) => `plan.upgrade.cattle.io/${metadata.name}`)
    .filter((key) => labels[key] !== DISABLED);
  if (open.length === 0) return undefined;
  // The label holds the hash of what was last applied. Without it, the node would be upgraded all over again.
  const before: Values = {
    ...valuesBefore(node),
    ...Object.fromEntries(open.map((key) => [key, labels[key] ?? null])),
  };
  return {
    kind: 'node',
    object: node,
    labels: Object.fromEntries(open.map((key) => [key, DISABLED])),
    annotations: holdAnnotation(before),
  };
}

/** A label that someone has changed since is theirs, and stays. */
export function releaseUpgrades(node: KubeNode): Edit | undefined {
  const before = valuesBefore(node);
  if (!before) return undefined;
  const labels = Object.fromEntries(Object.entries(before).filter(([key]) => node.metadata.labels[key] === DISABLED));
  return { kind: 'node', object: node, labels, annotations: { [HOLD]: null } };
}
