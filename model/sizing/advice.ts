import type { Cost } from '../hetzner/cost.js';
import type { HetznerType } from '../hetzner/objects.js';
import { isReady, type Role } from '../kube/objects.js';
import type { KubeletSettings } from '../kubelet/section.js';
import { listed } from '../util/text.js';
import { worstOf } from './demand.js';
import { Bench, type Cluster, Judge } from './judge.js';
import { type Member, ownReserve, RESOURCES, sizeAs } from './member.js';
import { costAs, hasDeprecatedType, isInPlace, type Market, type Option, optionsFor, typesOnSale } from './options.js';
import { type Picture, pictureOf, presentPlacement } from './picture.js';
import { suggestedReserve, suggestedSettings } from './reservations.js';
import { describeBreach, describeLoad, RESOURCE_NAMES } from './wording.js';

export interface Advice extends Picture {
  readonly pool: string;
  readonly role: Role;
  readonly nodes: readonly { readonly name: string; readonly type: string; readonly location: string }[];
  /** Probably, with backups and older prices. */
  readonly monthlyCost: Cost | undefined;
  /** It is `unknown` if a node could not be measured, and nothing else shows the pool to be too small. */
  readonly verdict: 'too-small' | 'right' | 'too-large' | 'unknown';
  /** The figure that decides it. */
  readonly reason: string;
  readonly options: readonly Option[];
  /** For the size of the first option. It is absent if the nodes reserve as much already, or are too full for it. */
  readonly kubelet: KubeletSettings | undefined;
  readonly notes: readonly string[];
}

/** For each of these pools. The first options of all of them can be taken together, or any of them alone. */
export function advise(cluster: Cluster & Market, wanted: ReadonlySet<string>): Advice[] {
  const bench = new Bench(cluster);
  const now = presentPlacement(bench);
  return [...bench.pools]
    .filter(([name]) => wanted.has(name))
    .map(([name, pool]) => {
      const judge = new Judge(bench, pool);
      const unmeasured = pool.filter((member) => RESOURCES.some((resource) => !bench.demands[resource].knows(member)));
      const { smaller, ...verdict } = verdictOn(cluster, judge, unmeasured);
      const options = verdict.verdict === 'unknown' ? [] : optionsFor(cluster, judge, smaller);
      const first = cluster.types.find((type) => type.name === options[0]?.type);
      const { kubelet, whyNot } = settingsFor(pool, first, options);
      const advice: Advice = {
        pool: name,
        role: pool[0]?.role ?? 'worker',
        nodes: pool.map(({ name, server }) => ({
          name,
          type: server.server_type.name,
          location: server.location.name,
        })),
        monthlyCost: costAs(cluster, pool, undefined).likely,
        ...pictureOf(bench, pool, now),
        ...verdict,
        options,
        kubelet,
        notes: [...notesOn(cluster, judge, { ...verdict, options, smaller, unmeasured }), ...(whyNot ? [whyNot] : [])],
      };
      if (first && judge.shrinks(first)) for (const member of pool) bench.shrunk.set(member, first);
      return advice;
    });
}

type Verdict = Pick<Advice, 'verdict' | 'reason'> & { readonly smaller?: HetznerType | undefined };

function verdictOn(cluster: Cluster & Market, judge: Judge, unmeasured: readonly Member[]): Verdict {
  const breach = judge.breachOf();
  if (breach) return { verdict: 'too-small', reason: describeBreach(breach, cluster.margin) };
  if (unmeasured.length > 0) {
    return { verdict: 'unknown', reason: `nothing says how much ${listed(unmeasured.map(({ name }) => name))} uses` };
  }
  const passing = smallerTypes(cluster, judge.pool).filter((type) => !judge.breachOf(type));
  const smaller = passing.find((type) => isInPlace(type, judge.pool)) ?? passing[0];
  const worst = worstOf(judge.loadsOf(smaller));
  const figure = worst ? describeLoad(worst) : '';
  return smaller
    ? { verdict: 'too-large', reason: `even as ${smaller.name}, ${figure}`, smaller }
    : { verdict: 'right', reason: figure };
}

/** Those with no more of anything and less of something, which the list prices lower. The cheapest come first. */
function smallerTypes(market: Market, pool: readonly Member[]): HetznerType[] {
  const listPrice = (type?: HetznerType): number => costAs(market, pool, type).list?.net ?? Infinity;
  const own = pool.map(({ server }) => server.server_type);
  return typesOnSale(market, pool)
    .filter(({ cores, memory }) => own.every((type) => cores <= type.cores && memory <= type.memory))
    .filter(({ cores, memory }) => own.some((type) => cores < type.cores || memory < type.memory))
    .filter((type) => listPrice(type) < listPrice())
    .sort((a, b) => listPrice(a) - listPrice(b));
}

/** Only settings that `kubelet apply` would take. */
function settingsFor(
  pool: readonly Member[],
  type: HetznerType | undefined,
  options: readonly Option[],
): { kubelet?: KubeletSettings; whyNot?: string } {
  const memoryGb = type?.memory ?? Math.min(...pool.map(({ server }) => server.server_type.memory));
  const role = pool[0]?.role ?? 'worker';
  const isEnough = pool.every((member) => ownReserve(member).memory >= suggestedReserve(role, memoryGb).memory);
  if (isEnough || options.length === 0) return {};
  const tight = pool.find(
    (member) => (member.summary?.node.memory?.workingSetBytes ?? 0) > sizeAs(member, type).allocatable.memory,
  );
  if (!tight) return { kubelet: suggestedSettings(role, memoryGb) };
  return {
    whyNot: `No kubelet settings are suggested, because ${tight.name} uses more memory than they would leave allocatable.`,
  };
}

function notesOn(
  cluster: Cluster & Market,
  judge: Judge,
  found: Verdict & { readonly options: readonly Option[]; readonly unmeasured: readonly Member[] },
): string[] {
  const { pool } = judge;
  const { verdict, options, smaller, unmeasured } = found;
  const out = pool.filter(({ node }) => !isReady(node) || node.spec.unschedulable).map(({ name }) => name);
  const unseen = RESOURCES.filter((resource) => !judge.hasHistoryOf(resource)).map((name) => RESOURCE_NAMES[name]);
  const next = verdict === 'right' && unseen.length === 0 ? smallerTypes(cluster, pool).at(-1) : undefined;
  const against = next && judge.breachOf(next);
  const notes = [
    out.length > 0 && `${listed(out)} is cordoned or not Ready, so the other nodes may be fuller than usual.`,
    verdict === 'too-small' &&
      unmeasured.length > 0 &&
      `The use of ${listed(unmeasured.map(({ name }) => name))} is not known, so the options may be too small as well.`,
    verdict !== 'unknown' &&
      unseen.length > 0 &&
      `There is no ${unseen.join(' or ')} history that covers every hour of a week. A shorter look can justify growing, but never shrinking.`,
    against && `${next.name} would not do: ${describeBreach(against, cluster.margin)}.`,
    smaller &&
      !isInPlace(smaller, pool) &&
      `${smaller.name} has a smaller disk than these servers, and a disk never shrinks, so that takes new servers.`,
    verdict === 'too-small' &&
      options.length === 0 &&
      'No type that these servers can take meets the rules. Add nodes, or lower what the pods need.',
    hasDeprecatedType(cluster, pool) && 'Hetzner has deprecated a type of this pool, so no new node can count on it.',
  ];
  return notes.filter((note) => typeof note === 'string');
}
