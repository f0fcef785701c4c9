import type { Cost } from '../hetzner/cost.js';
import type { HetznerType } from '../hetzner/objects.js';
import { isReady, type Role } from '../kube/objects.js';
import type { KubeletSection, KubeletSettings } from '../kubelet/section.js';
import { listed } from '../util/text.js';
import { worstOf } from './demand.js';
import { Bench, type Cluster, Judge } from './judge.js';
import { settingsFor, sectionFor } from './kubelet-advice.js';
import { costAs, hasDeprecatedType, isInPlace, type Market, typesOnSale } from './market.js';
import { isCount, type Member, RESOURCES, sizesAfter } from './member.js';
import { choicesFor, type Option } from './options.js';
import { type Picture, pictureOf, presentPlacement } from './picture.js';
import { readingOf } from './reading.js';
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

/**
 * Advice for each of the `wanted` pools. Every pool is evaluated anyway, so that the first options are safe together or
 * alone, even if they were requested one at a time.
 */
export function advise(
  cluster: Cluster & Market,
  wanted: ReadonlySet<string>,
): { pools: Advice[]; kubelet: KubeletSection | undefined } {
  const bench = new Bench(cluster);
  const all = bench.pools.map((pool) => ({ members: pool, ...judgePool(cluster, bench, pool) }));
  const now = presentPlacement(bench);
  return {
    pools: all
      .filter(({ pool }) => wanted.has(pool))
      .map(({ members, ...judgement }) => ({ ...judgement, ...pictureOf(bench, members, now) })),
    kubelet: sectionFor(all, wanted),
  };
}

function judgePool(cluster: Cluster & Market, bench: Bench, pool: readonly Member[]): Omit<Advice, keyof Picture> {
  const { pool: name = '', role = 'worker' } = pool[0] ?? {};
  const judge = new Judge(bench, pool);
  const unmeasured = [
    ...pool.filter((member) => RESOURCES.some((resource) => !bench.demands[resource].knows(member))),
    ...cluster.absent.filter((server) => server.pool === name),
  ].map((each) => each.name);
  const { smaller, ...verdict } = verdictOn(cluster, judge, unmeasured);
  const choices = verdict.verdict === 'unknown' ? [] : choicesFor(cluster, judge, smaller);
  const options = choices.map(({ option }) => option);
  const first = choices[0]?.choice;
  const { kubelet, whyNot } = options.length > 0 ? settingsFor(pool, isCount(first) ? undefined : first) : {};
  const notes = [...notesOn(cluster, judge, { ...verdict, options, smaller, unmeasured }), ...(whyNot ? [whyNot] : [])];
  if (judge.shrinks(first)) for (const [member, size] of sizesAfter(pool, first)) bench.shrunk.set(member, size);
  return {
    pool: name,
    role,
    nodes: pool.map(({ name, server }) => ({ name, type: server.server_type.name, location: server.location.name })),
    monthlyCost: costAs(cluster, pool, undefined).likely,
    ...verdict,
    options,
    kubelet,
    notes,
  };
}

type Verdict = Pick<Advice, 'verdict' | 'reason'> & { readonly smaller?: HetznerType | undefined };

function verdictOn(cluster: Cluster & Market, judge: Judge, unmeasured: readonly string[]): Verdict {
  const breach = judge.breachOf();
  if (breach) return { verdict: 'too-small', reason: describeBreach(breach, cluster.margin) };
  if (unmeasured.length > 0) {
    return { verdict: 'unknown', reason: `there is no usage data for ${listed(unmeasured)}` };
  }
  const passing = smallerTypes(cluster, judge.pool).filter((type) => !judge.breachOf(type));
  const smaller = passing.find((type) => isInPlace(type, judge.pool)) ?? passing[0];
  const worst = worstOf(judge.loadsOf(smaller));
  const figure = worst ? describeLoad(worst) : '';
  return smaller
    ? { verdict: 'too-large', reason: `even as ${smaller.name}, ${figure}`, smaller }
    : { verdict: 'right', reason: figure };
}

/**
 * The types of the same architecture that are no larger in anything, smaller in something, and have a lower list price.
 * The cheapest come first.
 */
function smallerTypes(market: Market, pool: readonly Member[]): HetznerType[] {
  const listPrice = (type?: HetznerType): number => costAs(market, pool, type).list?.net ?? Infinity;
  const own = pool.map(({ server }) => server.server_type);
  return typesOnSale(market, pool)
    .filter(({ architecture }) => own.every((type) => architecture === type.architecture))
    .filter(({ cores, memory }) => own.every((type) => cores <= type.cores && memory <= type.memory))
    .filter(({ cores, memory }) => own.some((type) => cores < type.cores || memory < type.memory))
    .filter((type) => listPrice(type) < listPrice())
    .sort((a, b) => listPrice(a) - listPrice(b));
}

function notesOn(
  cluster: Cluster & Market,
  judge: Judge,
  found: Verdict & { readonly options: readonly Option[]; readonly unmeasured: readonly string[] },
): string[] {
  const { pool } = judge;
  const { verdict, options, smaller, unmeasured } = found;
  const out = pool.filter(({ node }) => !isReady(node) || node.spec.unschedulable).map(({ name }) => name);
  const unseen = RESOURCES.filter((resource) => !judge.hasHistoryOf(resource)).map((name) => RESOURCE_NAMES[name]);
  const next = verdict === 'right' && unseen.length === 0 ? smallerTypes(cluster, pool).at(-1) : undefined;
  const against = next && judge.breachOf(next);
  const unweighed = pool.filter(({ summary }) => !summary || !readingOf(summary).disk).map(({ name }) => name);
  const advice =
    judge.needsDisk() && pool.some(({ keepDisk }) => keepDisk)
      ? 'The disk is too full, and is set to be kept in a resize. Turn that setting off, or free some space.'
      : 'Add nodes, or lower what the pods need.';
  const notes = [
    verdict !== 'unknown' &&
      unweighed.length > 0 &&
      `The disk of ${listed(unweighed)} was not measured, so it may be too full.`,
    out.length > 0 &&
      `${listed(out)} ${out.length > 1 ? 'are' : 'is'} cordoned or not Ready, so the other nodes may be fuller than usual.`,
    verdict === 'too-small' &&
      unmeasured.length > 0 &&
      `The use of ${listed(unmeasured)} is not known, so the options may be too small as well.`,
    verdict !== 'unknown' &&
      unseen.length > 0 &&
      `There is no recent ${unseen.join(' or ')} history that covers every hour of a week. A shorter history can justify a larger type, but never a smaller one.`,
    against && `${next.name} is not enough: ${describeBreach(against, cluster.margin)}.`,
    smaller &&
      !isInPlace(smaller, pool) &&
      `${smaller.name} has a smaller disk than these servers, and a disk never shrinks, so that needs new servers.`,
    verdict === 'too-small' && options.length === 0 && `No type that these servers can take meets the rules. ${advice}`,
    hasDeprecatedType(cluster, pool) &&
      'Hetzner has deprecated a type of this pool, so it may not be available for new nodes.',
  ];
  return notes.filter((note) => typeof note === 'string');
}
