// The scheduler's hard rules about which pods may run near which.
import { type AffinityTerm, isTerminating, type Pod } from '../kube/objects.js';
import type { Filter } from './node-filters.js';
import type { Occupancy } from './occupancy.js';
import { affinityTermsOf, antiTermsOf } from './pod-index.js';
import type { Room } from './room.js';

/** The first of a group that wants to be together may go to any node that has the topology keys. */
export function affinityFilter(pod: Pod, cluster: Occupancy): Filter {
  const terms = affinityTermsOf(pod);
  if (terms.length === 0) return () => undefined;
  const anchors = anchorsOf(pod, cluster);
  const isFirst = anchors.length === 0 && attracts(pod, pod, cluster);
  const wanted = terms.map(({ topologyKey: key }) => ({
    key,
    domains: new Set(anchors.map(({ labels }) => labels[key])),
  }));
  return ({ labels }) =>
    wanted.every(({ key, domains }) => labels[key] !== undefined && (isFirst || domains.has(labels[key])))
      ? undefined
      : 'pod affinity';
}

/** The nodes of the pods that this one must be near. One that is terminating will not be there for long. */
export function anchorsOf(pod: Pod, cluster: Occupancy): Room[] {
  const terms = affinityTermsOf(pod);
  return cluster.index
    .mayMatch(terms[0]?.labelSelector)
    .filter((other) => !isTerminating(other) && attracts(other, pod, cluster))
    .flatMap((other) => cluster.roomOf(other) ?? [])
    .filter(({ labels }) => terms.some(({ topologyKey }) => labels[topologyKey] !== undefined));
}

/** Only a pod that meets all terms of an affinity counts for any of them. */
export function attracts(other: Pod, pod: Pod, cluster: Occupancy): boolean {
  return affinityTermsOf(pod).every((term) => cluster.covers(term, pod, other));
}

/** Anti-affinity binds both ways: the pod's own terms, and those of the pods already there. */
export function antiAffinityFilter(pod: Pod, cluster: Occupancy): Filter {
  const shunned = new Map<string, Set<string | undefined>>();
  const shun = ({ topologyKey }: AffinityTerm, other: Pod): void => {
    const domain = cluster.roomOf(other)?.labels[topologyKey];
    if (domain !== undefined) shunned.set(topologyKey, (shunned.get(topologyKey) ?? new Set()).add(domain));
  };
  for (const term of antiTermsOf(pod)) {
    for (const other of cluster.index.mayMatch(term.labelSelector)) {
      if (cluster.covers(term, pod, other)) shun(term, other);
    }
  }
  for (const { term, pod: other } of cluster.index.mayShun(pod)) {
    if (cluster.covers(term, other, pod)) shun(term, other);
  }
  const closed = [...shunned];
  return ({ labels }) => (closed.some(([key, domains]) => domains.has(labels[key])) ? 'pod anti-affinity' : undefined);
}

/** The topology keys by which two pods must be apart. */
export function keysApart(one: Pod, other: Pod, cluster: Occupancy): string[] {
  // This is asked for every pair of evicted pods, and few have any terms.
  if (antiTermsOf(one).length === 0 && antiTermsOf(other).length === 0) return [];
  const terms = [
    ...antiTermsOf(one).filter((term) => cluster.covers(term, one, other)),
    ...antiTermsOf(other).filter((term) => cluster.covers(term, other, one)),
  ];
  return [...new Set(terms.map(({ topologyKey }) => topologyKey))];
}
