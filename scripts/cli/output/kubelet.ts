import { formatDuration } from '../../../model/util/duration.js';
import { groupBy } from '../../../model/util/group.js';
import { type Figures, formatFigure } from '../../../model/kubelet/allocatable.js';
import { describeDifference } from '../../../model/kubelet/comparison.js';
import type { KeyChange, KubeletPlan, PlannedKubelet } from '../../../model/kubelet/outlook.js';
import { RESOURCES } from '../../../model/kubelet/values.js';
import { counted, listed, printable } from '../../../model/util/text.js';
import type { KubeletResult } from '../../../runbooks/procedures/kubelet/apply.js';
import type { Verification } from '../../../runbooks/procedures/kubelet/verify.js';
import { change, describeConcerns } from './run-plan.js';
import { table, tableWithin } from './table.js';

const WORK: Record<PlannedKubelet['work'], string> = {
  restart: 'restart k3s',
  resume: 'finish',
  record: 'write the file only',
  none: 'none',
};

/** Nodes with the same keys share a table. What matters most comes last, nearest the prompt. */
export function describeKubeletPlan({ cluster, through, nodes, concerns }: KubeletPlan, width = Infinity): string {
  const alike = groupBy(nodes, ({ keys }) => JSON.stringify(keys));
  const means = through === 'drop-in' ? 'a k3s drop-in, over SSH' : "kube-hetzner's config writers, one at a time";
  return [
    `Cluster: context ${cluster.context}, API ${cluster.server}\nThrough: ${means}`,
    ...[...alike.values()].map(
      (group) => `${printable(listed(group.map(({ node }) => node)))}:\n${keyTable(group[0]?.keys ?? [])}`,
    ),
    nodes.length > 0 && nodeTable(nodes, width),
    describeConcerns(concerns, width),
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function keyTable(keys: readonly KeyChange[]): string {
  const row = ({ key, now, after, sourceNow, sourceAfter }: KeyChange): string[] => [
    `  ${key}`,
    now ?? '-',
    after ?? '-',
    change(fileName(sourceNow ?? sourceAfter), fileName(sourceAfter ?? sourceNow)),
  ];
  return table([['  key', 'now', 'after', 'from'], ...keys.map(row)]);
}

export function describeKubeletResults(results: readonly KubeletResult[]): string {
  const row = ({ node, allocatable: { before, after } }: KubeletResult): string[] => [node, ...changes(before, after)];
  return table([['node', 'allocatable cpu', 'memory', 'storage'], ...results.map(row)]);
}

export function describeVerification(verification: Verification): string {
  const { nodes, regressions, known, silences, gaps, rollout, unread } = verification;
  const rows = nodes.map(({ node, keysCompared, differences, allocatable }) => [
    node,
    differences.length === 0 ? `${counted(keysCompared, 'key')} in force` : 'DIFFERS',
    ...RESOURCES.map((name) => formatFigure(name, allocatable[name])),
  ]);
  const lines = [
    rollout
      ? `Rollout: ${rollout.since}, by ${rollout.by}.`
      : 'No rollout is recorded, so every symptom counts as a regression. "k3s-rescale kubelet apply" records one.',
    ...known.map(({ kind, message }) => `already there before the rollout [${kind}] ${message}`),
    ...gaps.map(({ since, ms, reason }) => `gap of ${formatDuration(ms)} from ${since}: ${reason}`),
    ...nodes.flatMap(({ node, differences }) =>
      differences.map((each) => `DIFFERS ${node}: ${describeDifference(each)}`),
    ),
    ...regressions.map(({ kind, message }) => `REGRESSION [${kind}] ${message}`),
    ...unread.map(
      ({ node, reason }) =>
        `warning: the files of ${node} were not read, so a removed key or a rollback would go unseen: ${reason}`,
    ),
    ...silences.map((silence) => `NOT VERIFIED ${silence}`),
  ];
  return [
    rows.length > 0 && table([['node', 'configz', 'allocatable cpu', 'memory', 'storage'], ...rows]),
    lines.map(printable).join('\n'),
    verdict(verification),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function verdict({ passed, interrupted, watchedMs, regressions, nodes }: Verification): string {
  const watched = `after ${formatDuration(watchedMs)}`;
  if (passed)
    return `Passed ${watched}: the settings are in force, with no new OOM kill, eviction, pressure or unschedulable pod.`;
  if (interrupted) return `Stopped ${watched}, before the end of the watch. No regression was seen until then.`;
  if (nodes.some(({ differences }) => differences.length > 0)) {
    return `Failed ${watched}: the settings are not in force. "k3s-rescale kubelet check" shows where each value comes from.`;
  }
  return regressions.length > 0
    ? `Failed ${watched}: ${counted(regressions.length, 'regression')}. Check the workloads' limits, and whether the nodes can afford the settings.`
    : `Failed ${watched}: some nodes did not answer.`;
}

function nodeTable(nodes: readonly PlannedKubelet[], width: number): string {
  const row = ({ node, work, allocatable, load }: PlannedKubelet): string[] => [
    node,
    WORK[work],
    ...changes(allocatable.now, allocatable.after),
    `${load.requested.cpu}m, ${formatFigure('memory', load.requested.memory)}`,
    load.memoryInUse === undefined ? '?' : formatFigure('memory', load.memoryInUse),
  ];
  const heading = ['node', 'work', 'allocatable cpu', 'memory', 'storage', 'pods request', 'memory in use'];
  return tableWithin(width, [heading, ...nodes.map(row)]);
}

function changes(before: Figures, after: Figures): string[] {
  return RESOURCES.map((name) => change(formatFigure(name, before[name]), formatFigure(name, after[name])));
}

function fileName(source: string | null): string {
  return source?.replace(/^\/.*\//, '') ?? '';
}
