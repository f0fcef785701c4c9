// The scheduler's hard rules about which pods may run near which.
import { type AffinityTerm, type KubeNode, type Pod, type Spread } from '../kube/objects.js';
import { antiTermsOf, type Neighbours } from './pod-index.js';
import { hasLabels, selects } from '../kube/selector.js';

/** Why a node will not take the pod, or undefined if it will. */
export type Objection = (node: KubeNode) => string | undefined;

export function affinityObjections(pod: Pod, neighbours: Neighbours): Objection[] {
  return (pod.spec.affinity?.podAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? []).map((term) => {
    const domains = domainsOf(term, pod, neighbours);
    // The first of a group that wants to be together may go anywhere.
    const first = domains.size === 0 && covers(term, pod, pod);
    return (node) => (first || domains.has(domainOf(node, term)) ? undefined : 'pod affinity');
  });
}

/** Anti-affinity binds both ways: the pod's own terms, and those of the pods already there. */
export function antiAffinityObjection(pod: Pod, neighbours: Neighbours): Objection {
  const shunned = new Set(antiTermsOf(pod).flatMap((term) => [...domainsOf(term, pod, neighbours)]));
  for (const { term, node, pod: owner } of neighbours.mayShun(pod)) {
    if (covers(term, owner, pod)) shunned.add(domainOf(node, term));
  }
  return (node) =>
    shunned.size > 0 && Object.entries(node.metadata.labels).some(([key, value]) => shunned.has(`${key}=${value}`))
      ? 'pod anti-affinity'
      : undefined;
}

/** By default a cordoned node still counts as a domain, so once it is empty it holds every other to `maxSkew` pods. */
export function spreadObjection(
  pod: Pod,
  spread: Spread,
  nodes: readonly KubeNode[],
  neighbours: Neighbours,
): Objection {
  const { labels, namespace } = pod.metadata;
  const alike = Object.fromEntries(Object.entries(labels).filter(([key]) => spread.matchLabelKeys.includes(key)));
  const domains = nodes.map((node) => domainOf(node, spread)).filter((domain) => domain !== undefined);
  const counts = new Map<string | undefined, number>(domains.map((domain) => [domain, 0]));
  for (const other of neighbours.mayMatch(spread.labelSelector)) {
    const { metadata } = other.pod;
    if (metadata.namespace !== namespace || !selects(spread.labelSelector, metadata.labels)) continue;
    const domain = domainOf(other.node, spread);
    const count = counts.get(domain);
    if (count !== undefined && hasLabels(alike, metadata.labels)) counts.set(domain, count + 1);
  }
  const limit = Math.min(...counts.values()) + spread.maxSkew - (selects(spread.labelSelector, labels) ? 1 : 0);
  return (node) => ((counts.get(domainOf(node, spread)) ?? Infinity) <= limit ? undefined : 'topology spread');
}

function domainOf(node: KubeNode, { topologyKey }: { topologyKey: string }): string | undefined {
  const value = node.metadata.labels[topologyKey];
  return value === undefined ? undefined : `${topologyKey}=${value}`;
}

function domainsOf(term: AffinityTerm, owner: Pod, neighbours: Neighbours): Set<string | undefined> {
  const domains = neighbours
    .mayMatch(term.labelSelector)
    .filter(({ pod }) => covers(term, owner, pod))
    .map(({ node }) => domainOf(node, term));
  return new Set(domains.filter((domain) => domain !== undefined));
}

/** Of a namespace's labels we know only the one that holds its name. */
function covers(term: AffinityTerm, owner: Pod, pod: Pod): boolean {
  const { namespace, labels } = pod.metadata;
  const inScope =
    term.namespaces.length === 0 && !term.namespaceSelector
      ? namespace === owner.metadata.namespace
      : term.namespaces.includes(namespace) ||
        selects(term.namespaceSelector, { 'kubernetes.io/metadata.name': namespace });
  return inScope && selects(term.labelSelector, labels);
}
