// A pool's current figures, with no advice.
import { isFinished } from '../kube/objects.js';
import { requestsOf } from '../kube/requests.js';
import { type Load, shareOf, worstOf } from './demand.js';
import type { Bench } from './judge.js';
import { type Member, presentSize, type Resource, resourcesIn } from './member.js';
import { Placement, type Stranded } from './placement.js';
import { readingOf } from './reading.js';
import { type Coverage, leastCoverage, percentile } from './timeline.js';
import { describeLoad, describeShortage } from './wording.js';

/** A node is short of memory if all its tasks stall on memory for this percentage of the time. */
const STALLING_PERCENT = 1;

/** A pool's total, in bytes or in thousandths of a core. `used` is absent unless every node was measured. */
export interface Gauge {
  readonly used: number | undefined;
  readonly total: number;
}

export interface Picture {
  /** Against allocatable. */
  readonly requests: Readonly<Record<Resource, Gauge>>;
  /** Against capacity, as the kubelets read it now. */
  readonly use: Readonly<Record<Resource | 'disk', Gauge>>;
  /** The highest share of its current capacity that one node has used, and how much history that is based on. */
  readonly history: Readonly<Record<Resource, Coverage & { readonly peakShare: number | undefined }>>;
  /** OOM kills, evictions and pressure. */
  readonly signs: readonly string[];
  /** With the nodes as they are, and no margin. It is absent if that cannot be told. */
  readonly survivesNodeLoss: boolean | undefined;
  readonly nodeLoss: string;
  readonly stranded: readonly Stranded[];
}

export function pictureOf(bench: Bench, pool: readonly Member[], now: Placement): Picture {
  const names = new Set<string | undefined>(pool.map(({ nodeName }) => nodeName));
  const requests = bench.view.pods.filter((pod) => names.has(pod.spec.nodeName) && !isFinished(pod)).map(requestsOf);
  const readings = pool.map(({ summary }) => summary && readingOf(summary));
  const capacities = pool.map(({ node }) => resourcesIn(node.status.capacity));
  const requested = (name: Resource): Gauge => ({
    used: sum(requests.map((amounts) => amounts.get(name) ?? 0)),
    total: sum(pool.map((member) => presentSize(member).allocatable[name])) ?? 0,
  });
  const capacity = (name: Resource): number => sum(capacities.map((each) => each[name])) ?? 0;
  const history = (name: Resource): Picture['history'][Resource] => {
    const unit = name === 'cpu' ? 1000 : 1;
    const peaks = pool.flatMap(({ use }, index) => {
      const peak = percentile(use[name].values, 1);
      return peak === undefined ? [] : (peak * unit) / Math.max(capacities[index]?.[name] ?? 0, 1);
    });
    const coverage = leastCoverage(pool.map(({ use }) => use[name].coverage()));
    return { ...coverage, peakShare: peaks.length > 0 ? Math.max(...peaks) : undefined };
  };
  return {
    requests: { cpu: requested('cpu'), memory: requested('memory') },
    use: {
      cpu: { used: sum(readings.map((each) => each?.cores && Math.round(each.cores * 1000))), total: capacity('cpu') },
      memory: { used: sum(readings.map((each) => each?.memoryBytes)), total: capacity('memory') },
      disk: {
        used: sum(readings.map((each) => each?.disk?.usedBytes)),
        total: sum(readings.map((each) => each?.disk?.capacityBytes)) ?? 0,
      },
    },
    history: { cpu: history('cpu'), memory: history('memory') },
    signs: [
      ...bench.cluster.symptoms.filter(({ node }) => names.has(node)).map(({ message }) => message),
      ...pool.flatMap(({ name, summary }) => {
        const stalled = summary?.node.memory?.psi?.full?.avg300 ?? 0;
        return stalled >= STALLING_PERCENT ? `${name} stalled on memory for ${stalled}% of the last five minutes` : [];
      }),
    ],
    ...nodeLossOf(bench, pool, now),
    stranded: bench.groupOf(pool).length > 1 ? now.strandedIn(pool) : [],
  };
}

/** The cluster as it is, with the reservations that it has. */
export function presentPlacement({ view, cluster }: Bench): Placement {
  return new Placement(view, cluster.members, presentSize);
}

function nodeLossOf(
  bench: Bench,
  pool: readonly Member[],
  now: Placement,
): Pick<Picture, 'survivesNodeLoss' | 'nodeLoss'> {
  const no = (nodeLoss: string): ReturnType<typeof nodeLossOf> => ({ survivesNodeLoss: false, nodeLoss });
  const [first] = pool;
  const controlPlanes = bench.cluster.members.filter(({ role }) => role === 'control-plane').length;
  if (first?.role === 'control-plane' && controlPlanes < 3)
    return no('with fewer than three control planes, the API needs every one');
  if (bench.groupOf(pool).length < 2) return no('no other node of its role can take its pods');
  const shortage = now.shortageOf(pool, []);
  if (shortage) return no(describeShortage(shortage));
  const loads: Load[] = bench.loadsWithOneGone(pool, presentSize).filter(({ resource }) => resource === 'memory');
  const worst = worstOf(loads);
  if (!worst) return { survivesNodeLoss: undefined, nodeLoss: 'the requests fit, but not every node was measured' };
  return { survivesNodeLoss: shareOf(worst) <= 1, nodeLoss: describeLoad(worst, 'left for them') };
}

function sum(values: readonly (number | undefined)[]): number | undefined {
  return values.reduce<number | undefined>(
    (total, value) => (total === undefined || value === undefined ? undefined : total + value),
    0,
  );
}
