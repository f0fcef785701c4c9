// The system-upgrade-controller has no lock. It skips a node whose label for a plan says "disabled".
import type { Values } from '../../clients/kubernetes/port.js';
import type { UpgradePlan } from '../../model/kube/upgrade-plans.js';
import { type KubeNode, nameOf } from '../../model/kube/objects.js';
import { listed } from '../../model/util/text.js';
import { type Edit, HOLD, holdAnnotation, valuesBefore } from './hold.js';

const DISABLED = 'disabled';

export function upgradesAtWork(plans: readonly UpgradePlan[]): string[] {
  return plans
    .filter(({ status }) => status.applying.length > 0)
    .map((plan) => `upgrade plan ${nameOf(plan)} is being applied to ${listed(plan.status.applying)}`);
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
