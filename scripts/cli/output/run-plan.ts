import { basename } from 'node:path';
import { type Concern, describeConcern } from '../../../model/consent/concern.js';
import { describeEdits } from '../../../model/hcl/edit.js';
import { type Cost, formatChange } from '../../../model/hetzner/cost.js';
import { listed } from '../../../model/util/text.js';
import type { PlannedNode, RunPlan } from '../../../runbooks/engine/events.js';
import { unifiedDiff } from './diff.js';
import { tableWithin } from './table.js';
import { wrap } from './wrap.js';

const SEVERITIES = [
  ['note', 'note'],
  ['warning', 'warning'],
  ['refusal', 'REFUSED'],
] as const;

/** All that the operator should read before agreeing. What matters most comes last, nearest the prompt. */
export function describePlan(plan: RunPlan, width = Infinity): string {
  const { cluster, nodes, edit, hclEdits = [], concerns } = plan;
  return [
    wrap(`Cluster: context ${cluster.context}, API ${cluster.server}`, width, '  '),
    edit && unifiedDiff(basename(edit.file), edit.before, edit.after),
    describeEdits(hclEdits),
    nodes.length > 0 && nodeTable(plan, width),
    nodes.length > 0 && wrap(consequences(plan).join('\n'), width, '  '),
    describeConcerns(concerns, width),
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function describeConcerns(concerns: readonly Concern[], width = Infinity): string {
  return SEVERITIES.flatMap(([severity, label]) =>
    concerns
      .filter((concern) => concern.severity === severity)
      .map((concern) => {
        // What follows an empty line is code to paste, which a line break would spoil.
        const [prose = '', ...code] = describeConcern(concern)
          .split('\n\n')
          .map((part) => part.replaceAll('\n', '\n    '));
        return [wrap(`${label} [${concern.rule}] ${prose}`, width, '    '), ...code].join('\n\n    ');
      }),
  ).join('\n');
}

export function change(before: string | number, after: string | number): string {
  return before === after ? String(before) : `${before} → ${after}`;
}

function nodeTable({ nodes, currency }: RunPlan, width: number): string {
  const row = ({ node, before, after }: PlannedNode, index: number): string[] => [
    String(index + 1),
    node,
    change(before.type, after.type),
    change(before.cores, after.cores || '?'),
    `${change(before.memoryGb, after.memoryGb || '?')} GB`,
    `${change(before.diskGb, after.diskGb)} GB`,
  ];
  const layout = (heading: string, price: (cost: Cost | undefined) => string): string[][] => [
    ['#', 'node', 'type', 'cores', 'memory', 'disk', heading],
    ...nodes.map((node, index) => [...row(node, index), price(node.monthlyChange)]),
  ];
  return tableWithin(
    width,
    layout(`${currency} net/gross`, (cost) => `${formatChange(cost?.net)} / ${formatChange(cost?.gross)}`),
    layout(`${currency} net`, (cost) => formatChange(cost?.net)),
  );
}

function consequences({ nodes, currency, monthlyChange }: RunPlan): string[] {
  const named = (test: (node: PlannedNode) => boolean): string => listed(nodes.filter(test).map(({ node }) => node));
  const isResized = ({ before, after }: PlannedNode): boolean => before.type !== after.type;
  const grows = ({ before, after }: PlannedNode): boolean => after.diskGb > before.diskGb;
  const grown = named(grows);
  const settings = new Set(nodes.filter(grows).flatMap(({ keepDiskSetting }) => keepDiskSetting ?? []));
  const kept = named((node) => isResized(node) && node.keepDisk);
  const stopping = named(({ stopsApi }) => stopsApi);
  return [
    ...nodes
      .filter(({ reasons }) => reasons.length > 0)
      .map(({ node, work, reasons }) => `${node}: ${work}, because ${reasons.join('; ')}.`),
    nodes.some(isResized) &&
      `Cost: ${formatChange(monthlyChange?.net)} ${currency} a month net, ${formatChange(monthlyChange?.gross)} gross, at Hetzner's prices of today.`,
    grown &&
      `Disk: growth cannot be undone. No type with a smaller disk will fit ${grown} again; setting ${[...settings].join(' and ')} avoids that.`,
    kept && `Disk: it stays as it is on ${kept}, so there is a way back.`,
    stopping
      ? `API downtime: while ${stopping} is out; expect 3 to 10 minutes for a resize. Pods on other nodes keep running.`
      : 'API downtime: none expected.',
  ].filter((line): line is string => Boolean(line));
}
