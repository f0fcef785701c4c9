import { withoutInstanceKeys } from '../../../inspector/plan.js';
import { poolKeyAt } from '../../../inspector/servers.js';
import type { Concern } from '../../../model/consent/concern.js';
import { oldPriceConcerns } from '../../../model/hetzner/old-price.js';
import type { KubeletSection } from '../../../model/kubelet/section.js';
import { symptomsIn } from '../../../model/kubelet/symptoms.js';
import { type Advice, advise } from '../../../model/sizing/advice.js';
import type { Option } from '../../../model/sizing/options.js';
import type { Session } from '../../engine/session.js';
import type { Fleet } from '../../fleet/fleet.js';
import { noticeUnusedPrices, withPrices } from '../../fleet/prices.js';
import { readFleetWithoutPlan } from '../../fleet/read.js';
import { attempt } from '../../fleet/reader.js';
import { poolOf, selectNodes } from '../../fleet/select.js';
import { commandFor, isReplaceable } from './commands.js';
import { measure, type PrometheusChoice, type Source } from './measure.js';

export const USUAL_MARGIN = 0.2;

interface Question {
  /** Pools, or nodes that stand for their pools. None means all. */
  readonly names: readonly string[];
  /** What is added to the measured use: 0.2 is a fifth. */
  readonly margin: number;
  readonly prometheus: PrometheusChoice;
  /** The flags that led to this cluster, for the commands that are printed. */
  readonly flags: readonly string[];
}

export interface PoolAdvice extends Advice {
  /** The option to keep a pool as it is has no command. */
  readonly options: readonly (Option & { readonly command?: string })[];
}

export interface Recommendation {
  readonly cluster: { readonly context: string; readonly server: string };
  readonly currency: string;
  readonly margin: number;
  readonly sources: readonly Source[];
  readonly pools: readonly PoolAdvice[];
  /** The kubelet settings that suit each pool's first option. */
  readonly kubelet: KubeletSection | undefined;
  readonly concerns: readonly Concern[];
}

/** The `recommend` command. It changes nothing, takes no lock, and needs neither a plan nor SSH. */
export async function recommend(
  session: Session,
  { names, margin, prometheus, flags }: Question,
): Promise<Recommendation> {
  const [fleet, { context, server }] = await Promise.all([
    readFleetWithoutPlan(session),
    session.kubernetes.identity(),
  ]);
  const { view, types, pricing } = fleet;
  const wanted = new Set(selectNodes(fleet, { names }).map(poolOf));
  noticeUnusedPrices(session, fleet);
  // Every pool is measured, because the others may take the pods of a node that is lost.
  const nodes = fleet.nodes.flatMap(({ node, ...managed }) =>
    node
      ? {
          ...managed,
          node,
          pool: poolOf(managed),
          isReplaceable: isReplaceable(fleet, managed),
          keepDisk: managed.declared?.keepDisk ?? managed.inState?.keepDisk ?? false,
        }
      : [],
  );
  const [{ members, sources }, events] = await Promise.all([
    measure(session, await withPrices(session, nodes, pricing), view.services, prometheus),
    attempt(() => session.kubernetes.warnings()),
  ]);
  const symptoms = symptomsIn({ ...view, events: events.value ?? [] });
  const absent = absentFrom(fleet);
  const advised = advise({ view, members, absent, types, pricing, symptoms, margin }, wanted);
  const pools = advised.pools.map((advice) => {
    const options = advice.options.map((option) => ({
      ...option,
      command: commandFor(fleet, advice, option, flags),
    }));
    return { ...advice, options };
  });
  const billed = members.filter(({ pool }) => wanted.has(pool));
  const concerns = oldPriceConcerns(
    billed.map(({ name, server: { server_type: type }, price }) => ({ name, type: type.name, price })),
    pricing.currency,
  );
  for (const { name } of absent) {
    const message = `Server ${name} has no Node, so it is left out of these figures. "k3s-rescale status" says more.`;
    concerns.push({ rule: 'node-not-ready', severity: 'warning', message });
  }
  if (events.problem !== undefined) {
    const message = `Events could not be read, so OOM kills outside containers are not shown: ${events.problem}`;
    concerns.push({ rule: 'not-checked', severity: 'note', message });
  }
  return {
    cluster: { context, server },
    currency: pricing.currency,
    margin,
    sources,
    pools,
    kubelet: advised.kubelet,
    concerns,
  };
}

function absentFrom({ nodes, missingNodes, state }: Fleet): { name: string; pool: string }[] {
  const missing = missingNodes.map(({ id, name }) => {
    const address = state?.find((server) => server.id === id)?.address ?? '';
    const sibling = nodes.find((node) => withoutInstanceKeys(node.address) === withoutInstanceKeys(address));
    const own = poolOf({ name, poolKey: poolKeyAt(address) });
    return { name, pool: nodes.some((node) => poolOf(node) === own) || !sibling ? own : poolOf(sibling) };
  });
  return [...nodes.flatMap((each) => (each.node ? [] : { name: each.name, pool: poolOf(each) })), ...missing];
}
