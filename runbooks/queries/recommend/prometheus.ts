// The nodes' history, from the series of node-exporter and of the kubelets' cAdvisor.
import type { Prometheus, PrometheusAddress, Series } from '../../../clients/prometheus/port.js';
import { allAddressesOf } from '../../../model/hetzner/objects.js';
import type { Member, Resource } from '../../../model/sizing/member.js';
import type { Samples } from '../../../model/sizing/samples.js';
import { HISTORY_MS, STEP_MS } from '../../../model/sizing/timeline.js';
import { HOUR, SECOND } from '../../../model/util/duration.js';
import { groupBy } from '../../../model/util/group.js';

export type Known = Pick<Member, 'name' | 'nodeName' | 'server' | 'node'>;
export type History<Node> = Readonly<Record<Resource, ReadonlyMap<Node, readonly Samples[]>>> & {
  /** When each node has booted, in milliseconds since 1970. */
  readonly boots?: ReadonlyMap<Node, readonly number[]>;
};

const STEP = `[${STEP_MS / SECOND}s]`;
const DAY_MS = 24 * HOUR;

/** Each step takes the maximum within it, so that a short peak is not lost. */
const QUERIES: Readonly<Record<Resource, readonly string[]>> = {
  memory: [
    // Using the smallest total keeps a step in which the node was resized from showing a false peak.
    `min_over_time(node_memory_MemTotal_bytes${STEP}) - min_over_time(node_memory_MemAvailable_bytes${STEP})`,
    `max_over_time(container_memory_working_set_bytes{id="/"}${STEP})`,
  ],
  cpu: [
    `sum without (cpu, mode) (1 - rate(node_cpu_seconds_total{mode="idle"}${STEP}))`,
    `sum without (cpu) (rate(container_cpu_usage_seconds_total{id="/"}${STEP}))`,
  ],
};

const BOOT_TIMES = 'max_over_time(node_boot_time_seconds[1h])';
const NODE_LABELS = ['node', 'kubernetes_node', 'kubernetes_io_hostname', 'nodename'];

/** A node can have several series, from two jobs or from a restarted exporter. */
export async function readHistory<Node extends Known>(
  prometheus: Prometheus,
  address: PrometheusAddress,
  nodes: readonly Node[],
  toMs: number,
): Promise<History<Node>> {
  const ask = (query: string, stepMs = STEP_MS): Promise<Series[]> =>
    prometheus.queryRange(address, query, { fromMs: toMs - HISTORY_MS + stepMs, toMs, stepMs });
  const nodeOf = matcher(nodes, await ask('max_over_time(node_uname_info[1d])', DAY_MS));
  const read = async (resource: Resource): Promise<Map<Node, Samples[]>> => {
    const series = (await Promise.all(QUERIES[resource].map((query) => ask(query)))).flat();
    const byNode = groupBy(
      series.filter(({ samples }) => samples.points.length > 0),
      nodeOf,
    );
    return new Map([...byNode].map(([node, own]) => [node, own.map(({ samples }) => samples)]));
  };
  const boots = [...groupBy(await ask(BOOT_TIMES, HOUR), nodeOf)].map(([node, own]) => {
    const times = own.flatMap(({ samples }) => samples.points.map(([, seconds]) => seconds * SECOND));
    return [node, [...new Set(times)]] as const;
  });
  return { memory: await read('memory'), cpu: await read('cpu'), boots: new Map(boots) };
}

/**
 * Names are matched before addresses, because one Prometheus may hold several clusters with the same private addresses.
 */
function matcher<Node extends Known>(
  nodes: readonly Node[],
  unames: readonly Series[],
): (series: Series) => Node | undefined {
  const targetOf = ({ labels }: Series): string => JSON.stringify([labels.cluster, labels.job, labels.instance]);
  const hostnames = groupBy(unames, targetOf);
  const byName = new Map(
    nodes.flatMap((node) => [node.name, node.nodeName].map((name) => [name.toLowerCase(), node] as const)),
  );
  const byAddress = new Map(
    nodes.flatMap((node) =>
      [...allAddressesOf(node.server), ...node.node.status.addresses.map(({ address }) => address)].map(
        (address) => [address, node] as const,
      ),
    ),
  );
  return (series) => {
    const { labels } = series;
    const own = NODE_LABELS.flatMap((label) => labels[label] ?? []);
    const names =
      own.length > 0 ? own : (hostnames.get(targetOf(series)) ?? []).map((each) => each.labels.nodename ?? '');
    const host = (labels.instance ?? '').replace(/:\d+$/, '').replace(/^\[(.*)\]$/, '$1');
    const named = [...names, host].map((name) => byName.get(name.toLowerCase())).find(Boolean);
    return named ?? (names.length === 0 ? byAddress.get(host) : undefined);
  };
}
