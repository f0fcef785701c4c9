import { withoutAwaitedValues } from '../../../inspector/forecast.js';
import { describeChange, pendingChanges } from '../../../inspector/pending.js';
import { poolKeyAt } from '../../../inspector/servers.js';
import type { Price } from '../../../model/hetzner/prices.js';
import { setServerType } from '../../../model/cluster/edit.js';
import { clusterNodes } from '../../../model/cluster/nodes.js';
import type { HclEdit } from '../../../model/hcl/edit.js';
import type { UnfinishedResize } from '../../../model/run/unfinished.js';
import type { ConfigEdit } from '../../engine/events.js';
import type { Session } from '../../engine/session.js';
import { findControlPlanes } from '../../fleet/control-planes.js';
import { hclEdits } from '../../fleet/hcl-edits.js';
import { joinMachines, type Machine } from '../../fleet/machines.js';
import { withDistinctPools } from '../../fleet/pool-keys.js';
import { withPrices } from '../../fleet/prices.js';
import { requireOneCluster } from '../../fleet/one-cluster.js';
import { attempt } from '../../fleet/reader.js';
import { lastWords } from '../../fleet/unapplied.js';
import { findUnfinished } from '../../fleet/unfinished.js';
import { type Drift, findDrift, isAdoptable } from './drift.js';
import { askMachines } from './machines.js';
import { type NodeStatus, type Silence, silencesIn, statusOf, type Totals, totalsOf } from './report.js';
import { type Answers, askSources, sourcesIn } from './sources.js';
import { ignoredDrift, unappliedIn } from './unapplied.js';

export interface Status {
  readonly cluster: { readonly context: string; readonly server: string } | undefined;
  readonly nodes: readonly NodeStatus[];
  readonly totals: Totals;
  readonly drift: readonly Drift[];
  /** While this has an entry, an empty `drift` proves nothing. */
  readonly unreachable: readonly Silence[];
  /** Looked for only while Kubernetes does not answer. Otherwise the markers show it, as drift. */
  readonly unfinished: readonly UnfinishedResize[];
  readonly guestsAsked: boolean;
  readonly lockHolder: string | undefined;
  /** What the plan would change besides the nodes' types, as `update ADDRESS`. It is not counted as drift. */
  readonly otherChanges: readonly string[];
  /** What a plain apply would do to nodes, as sentences. */
  readonly lastWords: readonly string[];
  /** The edits that make the configuration say what the servers are. */
  readonly adoption: { readonly clusterFile: ConfigEdit | undefined; readonly hcl: readonly HclEdit[] };
}

/** The `status` command. It changes nothing, and takes neither our lock nor Terraform's. */
export async function readStatus(session: Session): Promise<Status> {
  const sources = await askSources(session);
  const joined = joinMachines(sourcesIn(sources));
  await requireOneCluster(session, sourcesIn(sources), joined);
  const machines = await askMachines(session, joined);
  const file = session.project.clusterFile;
  const declared = new Set(file && clusterNodes(file.config).map(({ address }) => address));
  const plan = sources.config.value?.plan;
  const drift = [
    ...findDrift(machines, sources, declared),
    ...(plan ? await ignoredDrift(session, plan, joined, declared) : []),
  ];
  const prices = await pricesOf(session, sources, joined);
  const nodes = machines.map((machine) => statusOf(machine, prices.get(machine.name)));
  const cluster = sources.kubernetes.value;
  const drifted = new Set(drift.map(({ node }) => node));
  const named = new Set(nodes.filter(({ name }) => drifted.has(name)).map(({ address }) => address));
  return {
    cluster: cluster && { context: cluster.context, server: cluster.server },
    nodes,
    totals: totalsOf(nodes, sources),
    drift,
    unreachable: silencesIn(sources, machines),
    unfinished: cluster ? [] : await unfinishedAmong(session, nodes),
    guestsAsked: session.guests !== undefined,
    lockHolder: cluster?.lockHolder,
    otherChanges: (plan ? pendingChanges(withoutAwaitedValues(plan)) : [])
      .filter(({ address }) => !named.has(address))
      .map(describeChange),
    lastWords: lastWords(unappliedIn(joined, plan, drift)),
    adoption: await adoptionOf(session, sources, nodes, drift),
  };
}

async function pricesOf(session: Session, sources: Answers, machines: readonly Machine[]): Promise<Map<string, Price>> {
  const pricing = sources.hetzner.value?.pricing;
  const billed = machines.flatMap(({ name, nodeName, server, inState }) => {
    const [address = '', lastResize] = [inState?.address, server && sources.kubernetes.value?.history.get(server.id)];
    return server ? { name, nodeName, server, address, lastResize, poolKey: poolKeyAt(address) } : [];
  });
  const priced = pricing ? await withPrices(session, withDistinctPools(billed), pricing) : [];
  return new Map(priced.map(({ name, price }) => [name, price]));
}

/** One project's run logs can be of several workspaces. */
async function unfinishedAmong(session: Session, nodes: readonly NodeStatus[]): Promise<UnfinishedResize[]> {
  const { value: controlPlanes = [] } = await attempt(() => findControlPlanes(session));
  const ids = nodes.flatMap(({ serverId }) => serverId ?? []);
  return (await findUnfinished(session, controlPlanes)).filter(
    ({ serverId }) => ids.length === 0 || ids.includes(serverId),
  );
}

async function adoptionOf(
  session: Session,
  { config }: Answers,
  nodes: readonly NodeStatus[],
  drift: readonly Drift[],
): Promise<Status['adoption']> {
  const behind = new Set(drift.filter(isAdoptable).map(({ node }) => node));
  const types = new Map(
    nodes.flatMap(({ name, address, hetzner }) =>
      behind.has(name) && address && hetzner ? [[address, hetzner.type] as const] : [],
    ),
  );
  const file = session.project.clusterFile;
  let after = file?.text ?? '';
  for (const node of file ? clusterNodes(file.config) : []) {
    const type = types.get(node.address);
    if (type === undefined) continue;
    // `status` must still work if the file cannot be edited.
    const { value, problem } = await attempt(() => setServerType(after, node, type));
    if (problem !== undefined) session.emit({ type: 'notice', message: problem });
    after = value ?? after;
    types.delete(node.address);
  }
  const plan = config.value?.plan;
  return {
    clusterFile: file && after !== file.text ? { file: file.path, before: file.text, after } : undefined,
    hcl: plan && types.size > 0 ? await hclEdits(session, plan, types) : [],
  };
}
