// The part of a plan that is about the servers.
import { type Cost, difference, formatAmount, formatChange, totalCost } from '../../../../model/hetzner/cost.js';
import { formatDuration } from '../../../../model/util/duration.js';
import { listed } from '../../../../model/util/text.js';
import type { PlannedNode, RunPlan } from '../../../../runbooks/engine/events.js';
import { tableWithin } from '../table.js';

const COMES_OR_GOES: readonly PlannedNode['work'][] = ['add', 'retire', 'replace'];

export function change(before: string | number, after: string | number): string {
  return before === after ? String(before) : `${before} → ${after}`;
}

/** The first row is the heading. */
export function nodeRows({ nodes, currency }: RunPlan, prices: 'net/gross' | 'net' = 'net/gross'): string[][] {
  const describe = (cost: Cost | undefined): string =>
    prices === 'net' ? formatChange(cost?.net) : `${formatChange(cost?.net)} / ${formatChange(cost?.gross)}`;
  return [
    ['#', 'node', 'type', 'cores', 'memory', 'disk', `${currency} ${prices}`, 'monthly, net'],
    ...nodes.map(({ node, work, before, after, price }, index) => [
      String(index + 1),
      node,
      COMES_OR_GOES.includes(work) ? `${work} ${change(before.type, after.type)}` : change(before.type, after.type),
      change(before.cores, after.cores || '?'),
      `${change(before.memoryGb, after.memoryGb || '?')} GB`,
      `${change(before.diskGb, after.diskGb)} GB`,
      describe(price?.likelyChange),
      amounts(price?.before.likely, price?.after.likely),
    ]),
  ];
}

export function nodeTable(plan: RunPlan, width: number, allColumns: boolean): string {
  const net = nodeRows(plan, 'net');
  const cut = (rows: string[][], columns: number): string[][] => rows.map((row) => row.slice(0, columns));
  const narrower = (allColumns ? [7] : [7, 6, 5, 3, 2]).map((columns) => cut(net, columns));
  return tableWithin(width, nodeRows(plan), cut(nodeRows(plan), 7), ...narrower);
}

function amounts(before: Cost | undefined, after: Cost | undefined): string {
  return change(formatAmount(before?.net), formatAmount(after?.net));
}

function describeCost({ nodes, currency, likelyChange, pools = [] }: RunPlan): string[] {
  const prices = nodes.flatMap(({ price }) => price ?? []);
  const byList = totalCost(prices.map(({ before, after }) => difference(before.list, after.list)));
  const ofList = `at Hetzner's list prices it would be ${formatChange(byList?.net)}`;
  const likely = `${formatChange(likelyChange?.net)} ${currency} per month net, ${formatChange(likelyChange?.gross)} gross`;
  const isAsListed = likelyChange?.net === byList?.net;
  const totals = pools.map(
    ({ pool, before, after, backups }) => `${pool} ${amounts(before, after)}${backups ? ' with backups' : ''}`,
  );
  return [
    `Cost: ${isAsListed ? `${likely}, at Hetzner's current prices` : `${likelyChange ? `probably ${likely}` : 'not known'}; ${ofList}`}.`,
    ...(totals.length > 0 ? [`Pools, net per month: ${totals.join('; ')}.`] : []),
  ];
}

export function consequences(plan: RunPlan): string[] {
  const { nodes, estimate, waves } = plan;
  const named = (test: (node: PlannedNode) => boolean): string => {
    const names = nodes.filter(test).map(({ node }) => node);
    return names.length > 1 && names.length === nodes.length ? 'these nodes' : listed(names);
  };
  const isResized = ({ before, after }: PlannedNode): boolean => before.type !== after.type;
  const grows = ({ work, before, after }: PlannedNode): boolean => after.diskGb > before.diskGb && work !== 'replace';
  const grown = named(grows);
  const settings = new Set(nodes.filter(grows).flatMap(({ keepDiskSetting }) => keepDiskSetting ?? []));
  const kept = named((node) => isResized(node) && node.keepDisk);
  return [
    ...nodes
      .filter(({ reasons }) => reasons.length > 0)
      .map(
        ({ node, work, reasons }) => `${node}: ${work === 'mend' ? 'repair' : work}, because ${reasons.join('; ')}.`,
      ),
    ...nodes.flatMap(({ node, successor }) => (successor ? `${node}: ${successor} joins first, and takes over.` : [])),
    waves &&
      `Waves, given where the pods are now: ${waves.map((wave) => wave.map((name) => nodes.findLastIndex(({ node }) => node === name) + 1).join('+')).join(', ')}.`,
    ...(nodes.some((node) => isResized(node) || COMES_OR_GOES.includes(node.work)) ? describeCost(plan) : []),
    estimate && describeEstimate(estimate),
    grown &&
      `Disk: growth cannot be undone. No type with a smaller disk will fit ${grown} again; setting ${[...settings].join(' and ')} avoids that.`,
    kept && `Disk: it stays as it is on ${kept}, so you can go back to the old type.`,
    `API downtime: ${describeApiDowntime(nodes)}`,
  ].filter((line): line is string => Boolean(line));
}

function describeApiDowntime(nodes: readonly PlannedNode[]): string {
  const stopping = listed(nodes.filter(({ stopsApi }) => stopsApi).map(({ node }) => node));
  if (stopping)
    return `while ${stopping} is out; expect 3 to 10 minutes for a resize. Pods on other nodes keep running.`;
  const inKubeconfig = nodes.find(({ isInKubeconfig }) => isInKubeconfig);
  return inKubeconfig
    ? `your kubeconfig points at ${inKubeconfig.node}, so kubectl and other clients of that address get no answer while it is out. The other control planes keep serving the API.`
    : 'none expected.';
}

function describeEstimate({ totalMs, nodeMs, soakMs }: NonNullable<RunPlan['estimate']>): string {
  const soak = soakMs > 0 && totalMs > nodeMs ? ` and ${formatDuration(soakMs)} between nodes` : '';
  return `Time: about ${formatDuration(totalMs)}, at an estimated ${formatDuration(nodeMs)} per node${soak}.`;
}
