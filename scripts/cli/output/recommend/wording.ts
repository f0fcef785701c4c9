// The sentences and figures of a recommendation, for both of its layouts.
import { formatAmount } from '../../../../model/hetzner/cost.js';
import type { Resource } from '../../../../model/sizing/member.js';
import type { Option } from '../../../../model/sizing/options.js';
import type { Gauge } from '../../../../model/sizing/picture.js';
import { type Coverage, HOURS_OF_A_WEEK, isEnoughToShrink, STALE_AFTER_MS } from '../../../../model/sizing/timeline.js';
import { describeAmount, percent, RESOURCE_NAMES } from '../../../../model/sizing/wording.js';
import { HOUR } from '../../../../model/util/duration.js';
import { groupBy } from '../../../../model/util/group.js';
import { counted, listed } from '../../../../model/util/text.js';
import type { Source } from '../../../../runbooks/queries/recommend/measure.js';
import type { PoolAdvice, Recommendation } from '../../../../runbooks/queries/recommend/recommend.js';

interface Row {
  readonly label: string;
  readonly share: number | undefined;
  readonly figures: string;
}

const VERDICTS = {
  'too-small': 'Too small',
  right: 'The size is right',
  'too-large': 'Too large',
  unknown: 'Cannot tell',
};
const WAYS_BACK = {
  yes: 'You can go back.',
  'keep-disk': 'You can go back only with --keep-disk.',
  no: 'You cannot go back.',
};
const WAYS: Readonly<Record<Option['kind'], string>> = {
  keep: '',
  resize: ', in place',
  successor: ', as the successor',
  replace: ', on new servers',
  scale: ' each',
};
const SOURCES = { kubelet: 'The kubelets', hetzner: 'Hetzner', prometheus: 'Prometheus' };

export function describePool({ role, nodes, monthlyCost }: PoolAdvice, currency: string): string {
  const kinds = [...groupBy(nodes, ({ type, location }) => `${type} in ${location}`)];
  const cost = monthlyCost ? `${formatAmount(monthlyCost.net)} ${currency} per month net` : 'price not known';
  return `${kinds.map(([kind, some]) => `${some.length} × ${kind}`).join(' and ')}${role === 'control-plane' ? ' for the control plane' : ''}, ${cost}`;
}

export function rowsOf({ requests, use, history }: PoolAdvice): Row[] {
  const gauge = (label: string, resource: Resource | 'disk', { used, total }: Gauge, of: string): Row => ({
    label,
    share: used === undefined || total === 0 ? undefined : used / total,
    figures:
      used === undefined
        ? 'not measured on every node'
        : `${describeAmount(resource, used).replace(' cores', '')} of ${describeAmount(resource, total)}${of}`,
  });
  const peak = (resource: Resource): Row[] => {
    const { coveredMs, peakShare: share } = history[resource];
    const figures = `on one node, in ${describeTime(coveredMs)}`;
    return coveredMs >= HOUR ? [{ label: `${RESOURCE_NAMES[resource]} peak`, share, figures }] : [];
  };
  return [
    gauge('CPU requested', 'cpu', requests.cpu, ' allocatable'),
    gauge('memory requested', 'memory', requests.memory, ' allocatable'),
    gauge('CPU in use', 'cpu', use.cpu, ''),
    ...peak('cpu'),
    gauge('memory in use', 'memory', use.memory, ''),
    ...peak('memory'),
    gauge('disk in use', 'disk', use.disk, ''),
  ];
}

export function factsOf({ signs, survivesNodeLoss: survives, nodeLoss, stranded }: PoolAdvice): string[] {
  const loss = survives === undefined ? 'It may not survive' : survives ? 'It survives' : 'It does not survive';
  return [
    `OOM kills, evictions and pressure: ${signs.length > 0 ? `${signs.slice(0, 3).join('; ')}${signs.length > 3 ? `; and ${signs.length - 3} more` : ''}` : 'none seen'}.`,
    `${loss} losing a node: ${nodeLoss}.`,
    ...(stranded.length > 0
      ? [
          `Whatever the size, these pods are down while their node is: ${listed(
            stranded.map(({ pod, reason }) => `${pod} (${reason})`),
            3,
          )}.`,
        ]
      : []),
  ];
}

export function describeVerdict({ verdict, reason }: PoolAdvice): string {
  return `${VERDICTS[verdict]}: ${reason}.`;
}

export function describeOption(option: Option, currency: string): string {
  const { kind, type, cores, memoryGb, architecture, count, headroom, monthlyCost, inStock, wayBack } = option;
  const what = type
    ? `${count === undefined ? '' : `${count} × `}${type} (${String(cores)} cores, ${String(memoryGb)} GB${WAYS[kind]})`
    : 'Keep it as it is';
  const cost = monthlyCost ? `${formatAmount(monthlyCost.net)} ${currency} per month` : 'its price is not known';
  const free = (share: number | undefined): string => (share === undefined ? 'not known' : percent(share));
  return [
    `${what}: ${cost}${type ? `, ${describeChange(option)}` : ''}.`,
    `Headroom: memory ${free(headroom.memory)}, CPU ${free(headroom.cpu)}.`,
    type && (inStock ? 'In stock.' : 'Sold out.'),
    wayBack && WAYS_BACK[wayBack],
    architecture && `Every image must run on ${architecture}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** Leads with the likely change of the bill, because list prices can show a saving that is not real. */
function describeChange({ likelyChange: likely, listChange: list }: Option): string {
  const words = (net: number): string =>
    net === 0 ? 'the same' : `${formatAmount(Math.abs(net))} ${net > 0 ? 'more' : 'less'}`;
  if (!likely) return 'and the current price is not known';
  return !list || list.net === likely.net
    ? words(likely.net)
    : `probably ${words(likely.net)} (at list prices, ${words(list.net)})`;
}

export function describeSources({ sources, pools }: Recommendation): string[] {
  const lacksMemory = pools.some(({ history }) => !isEnoughToShrink(history.memory));
  const isAsked = sources.some(({ source }) => source === 'prometheus');
  const remedy =
    'For a history of memory, let Prometheus or VictoriaMetrics scrape node-exporter or the kubelets for a week. One in the cluster is found automatically; name any other with --prometheus.';
  return [
    ...sources.map(describeSource),
    ...(lacksMemory ? [`${isAsked ? '' : 'Prometheus: not used. '}${remedy}`] : []),
  ];
}

function describeSource({ source, address, gives, problems }: Source): string {
  const given = [
    ...groupBy(gives, ({ nodes, ...coverage }) => `of ${counted(nodes, 'node')}, ${describeCoverage(coverage)}`),
  ].map(([extent, alike]) => `${alike.map(({ resource }) => RESOURCE_NAMES[resource]).join(' and ')} ${extent}`);
  const failed = problems.map(
    ({ nodes, problem }) =>
      `NOTHING${nodes.length > 0 ? ` for ${listed(nodes, 3)}` : ''}: ${problem.replace(/\.$/, '').replaceAll('\n', ' ')}`,
  );
  return `${SOURCES[source]}${address ? ` at ${address}` : ''}: ${[...given, ...failed].join('; ')}.`;
}

function describeCoverage({ coveredMs, spanMs = 0, hoursOfWeek = 0, ageMs = 0 }: Partial<Coverage>): string {
  if (coveredMs === undefined) return 'one reading';
  const gaps = describeTime(coveredMs) === describeTime(spanMs) ? '' : ` within ${describeTime(spanMs)}`;
  const missed = spanMs >= HOURS_OF_A_WEEK * HOUR && hoursOfWeek < HOURS_OF_A_WEEK;
  const stale = ageMs >= STALE_AFTER_MS ? `, ending ${describeTime(ageMs)} ago` : '';
  return `${describeTime(coveredMs)}${gaps}${stale}${missed ? `, with ${counted(HOURS_OF_A_WEEK - hoursOfWeek, 'hour')} of the week never seen` : ''}`;
}

function describeTime(milliseconds: number): string {
  const hours = milliseconds / HOUR;
  return hours >= 48 ? counted(Number((hours / 24).toFixed(1)), 'day') : counted(Number(hours.toFixed(1)), 'hour');
}

export const KUBELET_INTRODUCTION =
  'These kubelet settings suit the first option of each pool. After any resize, add them to cluster.yaml, or to rescale.yaml where there is no cluster.yaml, and run "k3s-rescale kubelet apply".';
