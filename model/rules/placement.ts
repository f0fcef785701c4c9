import type { Concern } from '../consent/concern.js';
import type { Details } from '../kube/details.js';
import { type DrainScope, evictablePods, ignoresCordon } from '../kube/eviction.js';
import { isTerminating, nameOf, type Pod } from '../kube/objects.js';
import type { ClusterView } from '../kube/view.js';
import { isWantedElsewhere, type Prospect, prospectsOf } from '../scheduling/forecast.js';
import { groupBy } from '../util/group.js';
import { listed } from '../util/text.js';

/**
 * Names the evicted pods that no other node can run, or perhaps cannot, and that are then down until this one returns.
 */
export function placementConcerns(view: ClusterView, nodeName: string, scope: DrainScope = {}): Concern[] {
  const prospects = prospectsOf(
    view,
    nodeName,
    evictablePods(view, nodeName, scope).filter((pod) => !isTerminating(pod)),
  );
  const evicted = [...prospects.keys()].filter(isWantedElsewhere);
  const byReason = (pods: readonly Pod[], kind: Exclude<Prospect['kind'], 'moves'>): [string, Pod[]][] => [
    ...groupBy(pods, (pod) => {
      const prospect = prospects.get(pod);
      return prospect?.kind === kind ? prospect.reason : undefined;
    }),
  ];
  const returning = evicted.filter(ignoresCordon(view)).filter((pod) => prospects.get(pod)?.kind !== 'stays');
  const others = evicted.filter((pod) => !returning.includes(pod));
  const concerns = [
    ...byReason(others, 'stays').map(([reason, pods]): Concern => ({
      rule: 'pods-down',
      severity: 'warning',
      message: `${listed(pods.map(nameOf))} will be down until ${nodeName} returns: ${reason}.`,
      remedy: 'If that is too long, give them somewhere else to run first.',
    })),
    ...byReason(others, 'unsure').map(([reason, pods]): Concern => ({
      rule: 'pods-unsure',
      severity: 'warning',
      message: `${listed(pods.map(nameOf))} may be down until ${nodeName} returns: ${reason}.`,
    })),
  ];
  if (returning.length === 0) return concerns;
  const message = `A cordon does not keep ${listed(returning.map(nameOf))} off ${nodeName}; a replacement that lands there goes down with the node.`;
  return [...concerns, { rule: 'pods-ignore-cordon', severity: 'note', message }];
}

/** As RBAC names them. */
const RESOURCES: Readonly<Record<keyof Details, string>> = {
  namespaces: 'namespaces',
  csiNodes: 'csinodes',
  claims: 'persistentvolumeclaims',
  jobs: 'jobs',
  autoscalers: 'horizontalpodautoscalers',
  validatingWebhooks: 'validatingwebhookconfigurations',
  mutatingWebhooks: 'mutatingwebhookconfigurations',
};

export function unreadConcerns({ details }: ClusterView): Concern[] {
  const kinds = Object.keys(RESOURCES) as (keyof Details)[];
  const unread = details ? kinds.filter((kind) => !details[kind]).map((kind) => RESOURCES[kind]) : [];
  if (unread.length === 0) return [];
  const message = `These credentials may not list ${unread.join(', ')}, so what depends on those was not checked.`;
  return [{ rule: 'not-checked', severity: 'note', message }];
}
