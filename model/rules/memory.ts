// The scheduler sees only requests. These rules look at the memory that pods really use.
import type { Concern } from '../consent/concern.js';
import { capacityOf, nameOf, type Pod, type StatsSummary } from '../kube/objects.js';
import { requestsOf } from '../kube/requests.js';
import type { ClusterView } from '../kube/view.js';
import { destinationOf, type Prospect, type Turn } from '../scheduling/forecast.js';
import { listed } from '../util/text.js';

/** Above this share a node has little left for its page cache, or for pods that need more while they start. */
const SAFE_SHARE = 0.85;

type Forecast = readonly ReadonlyMap<Pod, Prospect>[];

interface Memory {
  used: number;
  total: number;
}

/** The nodes that pods leave or land on. */
export function nodesToMeasure(forecast: Forecast): Set<string> {
  return new Set(
    forecast
      .flatMap((prospects) => [...prospects])
      .flatMap(([pod, prospect]) => {
        const to = destinationOf(prospect);
        return to === undefined ? [] : [pod.spec.nodeName ?? '', to];
      }),
  );
}

/** Follows the pods' working sets through a run, to the nodes that the scheduler is likely to pick by their requests. */
export function memoryConcerns(
  view: ClusterView,
  turns: readonly Turn[],
  forecast: Forecast,
  summaries: ReadonlyMap<string, StatsSummary>,
): Concern[] {
  const useOf = workingSetsIn([...summaries.values()]);
  const nodes = new Map(
    view.nodes.map((node) => [nameOf(node), memoryOf(summaries.get(nameOf(node)), capacityOf(node).memoryBytes)]),
  );
  const tight = turns.flatMap(({ nodeName, capacityAfter }, index) => {
    const home = nodes.get(nodeName);
    const takers = new Map<string, Memory>();
    for (const [pod, prospect] of forecast[index] ?? []) {
      const to = destinationOf(prospect);
      if (to === undefined) continue;
      if (home) home.used = Math.max(home.used - useOf(pod), 0);
      const taker = nodes.get(to);
      if (!taker) continue;
      taker.used += useOf(pod);
      takers.set(to, taker);
    }
    if (home && capacityAfter) home.total = capacityAfter.memoryBytes;
    const over = [...takers]
      .map(([name, { used, total }]) => ({ name, share: used / total }))
      .filter(({ share }) => share > SAFE_SHARE)
      .sort((a, b) => b.share - a.share);
    return over[0] ? [{ nodeName, over, worst: over[0].share }] : [];
  });

  const [first, ...rest] = tight.sort((a, b) => b.worst - a.worst);
  if (!first) return [];
  const figures = first.over.map(({ name, share }) => `${name} to ${Math.round(share * 100)}%`);
  const others = rest.map(({ nodeName }) => nodeName);
  const more = others.length > 0 ? ` It is also tight while draining ${listed(others, 3)}.` : '';
  return [
    {
      rule: 'memory-tight',
      severity: 'warning',
      message: `Draining ${first.nodeName} would bring the memory in use on ${listed(figures, 3)}, so pods may be killed.${more}`,
      remedy: 'Add a node or scale something down first.',
    },
  ];
}

/**
 * Whether these nodes together have the memory that some pods of `source` really use. A pod that its kubelet has not
 * measured counts by its request, and a node that is not measured has no room.
 */
export function haveMemoryFor(takers: readonly StatsSummary[], pods: readonly Pod[], source: StatsSummary): boolean {
  const useOf = workingSetsIn([source]);
  const spare = takers
    .flatMap((summary) => memoryOf(summary, 0) ?? [])
    .map(({ used, total }) => Math.max(total * SAFE_SHARE - used, 0));
  const uses = pods.map(useOf).sort((a, b) => b - a);
  // A pod cannot be split between nodes.
  for (const use of uses) {
    const most = Math.max(...spare);
    if (use > most) return false;
    spare[spare.indexOf(most)] = most - use;
  }
  return true;
}

function workingSetsIn(summaries: readonly StatsSummary[]): (pod: Pod) => number {
  const measured = new Map(
    summaries.flatMap(({ pods }) =>
      pods.map(({ podRef, memory }) => [`${podRef.namespace}/${podRef.name}`, memory?.workingSetBytes]),
    ),
  );
  return (pod) => measured.get(nameOf(pod)) ?? requestsOf(pod).get('memory') ?? 0;
}

function memoryOf(summary: StatsSummary | undefined, capacity: number): Memory | undefined {
  const { workingSetBytes: used, availableBytes } = summary?.node.memory ?? {};
  if (used === undefined) return undefined;
  const total = availableBytes === undefined ? capacity : used + availableBytes;
  return total > 0 ? { used, total } : undefined;
}
