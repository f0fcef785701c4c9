// Asks each source about the nodes' use. One that fails, or has nothing, is named and adds nothing.
import { describeAddress, findPrometheus } from '../../../clients/prometheus/addresses.js';
import type { PrometheusAddress } from '../../../clients/prometheus/port.js';
import { isReady, type Service, type StatsSummary } from '../../../model/kube/objects.js';
import { type Member, type Resource, RESOURCES } from '../../../model/sizing/member.js';
import { readingOf } from '../../../model/sizing/reading.js';
import type { Samples } from '../../../model/sizing/samples.js';
import { type Coverage, HISTORY_MS, leastCoverage, Timeline } from '../../../model/sizing/timeline.js';
import { groupBy } from '../../../model/util/group.js';
import { mapInParallel } from '../../../model/util/parallel.js';
import type { Session } from '../../engine/session.js';
import { type Answer, attempt } from '../../fleet/reader.js';
import { type History, type Known, readHistory } from './prometheus.js';

const NODES_AT_ONCE = 12;

export interface Source {
  readonly source: 'kubelet' | 'hetzner' | 'prometheus';
  /** Which Prometheus. */
  readonly address?: string;
  /** How many nodes it has figures for and, for a history, the shortest coverage among them. */
  readonly gives: readonly ({ readonly resource: Resource; readonly nodes: number } & Partial<Coverage>)[];
  /** Each is about the whole source if it names no node. */
  readonly problems: readonly { readonly nodes: readonly string[]; readonly problem: string }[];
}

/** Without an address, the cluster is searched. */
export type PrometheusChoice = PrometheusAddress | 'none' | undefined;

type Measured<Node> = Node & Pick<Member, 'summary' | 'use'>;

export async function measure<Node extends Known>(
  session: Session,
  nodes: readonly Node[],
  services: readonly Service[],
  choice: PrometheusChoice,
): Promise<{ members: Measured<Node>[]; sources: Source[] }> {
  const now = session.clock.date();
  const addresses = choice === 'none' ? [] : choice ? [choice] : findPrometheus(services);
  const [kubelets, hetzner, prometheus] = await Promise.all([
    askKubelets(session, nodes),
    askHetzner(session, nodes, now),
    askPrometheus(session, nodes, now, addresses),
  ]);
  const members = nodes.map((node) => {
    const summary = kubelets.summaries.get(node);
    const reading = summary && readingOf(summary);
    const timeline = (resource: Resource): Timeline =>
      timelineOf(
        now,
        [hetzner.history, ...prometheus.histories].flatMap((history) => history[resource].get(node) ?? []),
      ).addBoots(prometheus.histories.flatMap(({ boots }) => boots?.get(node) ?? []));
    const use = {
      cpu: timeline('cpu').addReading(reading?.cores),
      memory: timeline('memory').addReading(reading?.memoryBytes),
    };
    return { ...node, summary, use };
  });
  return { members, sources: [kubelets.source, hetzner.source, ...prometheus.sources] };
}

async function askKubelets<Node extends Known>(
  { kubernetes }: Session,
  nodes: readonly Node[],
): Promise<{ summaries: Map<Node, StatsSummary | undefined>; source: Source }> {
  const answers = await askEach(nodes, ({ node, nodeName }) =>
    isReady(node)
      ? attempt(() => kubernetes.statsSummary(nodeName))
      : Promise.resolve({ problem: 'the node is not Ready' }),
  );
  const readings = new Map([...answers].map(([node, { value }]) => [node, value && readingOf(value)]));
  const count = (key: 'cores' | 'memoryBytes'): number =>
    nodes.filter((node) => readings.get(node)?.[key] !== undefined).length;
  const problemOf = (node: Node): string | undefined => {
    const { cores, memoryBytes } = readings.get(node) ?? {};
    const isWhole = cores !== undefined && memoryBytes !== undefined;
    return answers.get(node)?.problem ?? (isWhole ? undefined : 'it has not measured everything yet');
  };
  const gives = [
    { resource: 'memory', nodes: count('memoryBytes') },
    { resource: 'cpu', nodes: count('cores') },
  ] as const;
  return {
    summaries: new Map([...answers].map(([node, { value }]) => [node, value])),
    source: {
      source: 'kubelet',
      gives: gives.filter((each) => each.nodes > 0),
      problems: problemsOf(nodes, problemOf),
    },
  };
}

async function askHetzner<Node extends Known>(
  { hetzner }: Session,
  nodes: readonly Node[],
  now: number,
): Promise<{ history: History<Node>; source: Source }> {
  let failure: Answer<Samples> | undefined;
  const answers = await askEach(nodes, async ({ server }) => {
    // Each failure has been retried several times already, and Hetzner's rate limit is shared with the cluster.
    const answer = failure ?? (await attempt(() => hetzner.cpuHistory(server.id, now - HISTORY_MS, now)));
    if (answer.problem !== undefined)
      failure ??= { problem: answer.problem.replace(/ GET \S+/, ' a request for metrics') };
    return answer.problem === undefined ? answer : (failure ?? answer);
  });
  const cpu = new Map(
    [...answers].flatMap(([node, { value }]) => (value?.points.length ? [[node, [value]] as const] : [])),
  );
  const history = { cpu, memory: new Map<Node, Samples[]>() };
  const problems = problemsOf(
    nodes,
    (node) => answers.get(node)?.problem ?? (cpu.has(node) ? undefined : 'it has no samples'),
  );
  return { history, source: { source: 'hetzner', gives: givenBy(history, now), problems } };
}

/** The search ends at the first Prometheus that has memory figures for every node. */
async function askPrometheus<Node extends Known>(
  { prometheus }: Session,
  nodes: readonly Node[],
  now: number,
  addresses: readonly PrometheusAddress[],
): Promise<{ histories: History<Node>[]; sources: Source[] }> {
  const [histories, sources]: [History<Node>[], Source[]] = [[], []];
  for (const address of addresses) {
    const { value: history, problem } = await attempt(() => readHistory(prometheus, address, nodes, now));
    const lacking = 'it has no memory series, from node-exporter or from cAdvisor';
    sources.push({
      ...{ source: 'prometheus', address: describeAddress(address) },
      gives: history ? givenBy(history, now) : [],
      problems: history
        ? problemsOf(nodes, (node) => (history.memory.has(node) ? undefined : lacking))
        : [{ nodes: [], problem }],
    });
    if (history) histories.push(history);
    if (history?.memory.size === nodes.length) break;
  }
  return { histories, sources };
}

async function askEach<Node, Value>(
  nodes: readonly Node[],
  ask: (node: Node) => Promise<Answer<Value>>,
): Promise<Map<Node, Answer<Value>>> {
  return new Map(await mapInParallel(nodes, NODES_AT_ONCE, async (node) => [node, await ask(node)] as const));
}

function givenBy<Node>(history: History<Node>, now: number): Source['gives'] {
  return RESOURCES.flatMap((resource) => {
    const coverages = [...history[resource].values()].map((series) => timelineOf(now, series).coverage());
    return coverages.length > 0 ? { resource, nodes: coverages.length, ...leastCoverage(coverages) } : [];
  });
}

function problemsOf<Node extends Known>(
  nodes: readonly Node[],
  problemOf: (node: Node) => string | undefined,
): Source['problems'] {
  return [...groupBy(nodes, problemOf)].map(([problem, some]) => ({ nodes: some.map(({ name }) => name), problem }));
}

function timelineOf(now: number, series: readonly Samples[]): Timeline {
  return series.reduce((timeline, samples) => timeline.add(samples), new Timeline(now));
}
