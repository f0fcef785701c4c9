import { formatDuration } from '../../../../model/util/duration.js';
import type { Sizes } from '../../../../model/stored/marker.js';
import { describeFate } from '../../../../model/run/fate.js';
import type { LoggedMeasurement } from '../../../../model/run/log.js';
import type { NodeReport } from '../../../../model/run/nodes.js';
import type { StepReport } from '../../../../model/run/steps.js';
import { type Block, type Cell, table } from './blocks.js';
import { describeOutage, exactBytes, formatTime, timeOfDay } from './wording.js';

const STEP_OUTCOMES = { passed: 'good', failed: 'bad', unfinished: 'warn' } as const;

/** All the turns of one node. */
export function turnBlocks(turns: readonly NodeReport[]): Block[] {
  return turns.flatMap((turn, index): Block[] => {
    const text = `The run came back to this node${turn.allocatable ? ', to restart k3s with new settings' : ''}.`;
    return [...(index > 0 ? [{ kind: 'paragraph', text } as const] : []), ...nodeBlocks(turn)];
  });
}

function nodeBlocks(report: NodeReport): Block[] {
  const { planned, before, after, allocatable, outOfService, apiDowntime, steps } = report;
  const since = (outage: typeof outOfService): string | undefined =>
    outage &&
    `${describeOutage(outage)}, from ${formatTime(outage.from)}${outage.ended ? '' : ' to the end of the log'}`;
  const caveats = [
    planned && (planned.serverId ? `Server ${planned.serverId}, a ${planned.role}.` : `A new ${planned.role}.`),
    report.fate && `${String(describeFate(report))}.`,
    planned?.reasons.length && `Included in this run because ${planned.reasons.join('; ')}.`,
    outOfService && `Out of service for ${String(since(outOfService))}.`,
    apiDowntime && `The Kubernetes API was down for ${String(since(apiDowntime))}.`,
    planned?.keepDisk && 'Its disk is kept as it is.',
    after && !after.guest && "The guest's hardware, partition and filesystem were not verified.",
    report.outcome !== 'done' && 'It has no final measurement.',
  ].filter(Boolean);
  const measured = steps.flatMap(({ measurements }) => measurements);
  return [
    ...(caveats.length > 0 ? [{ kind: 'paragraph', text: caveats.join(' ') } as const] : []),
    ...(allocatable
      ? allocatableTable(allocatable)
      : before
        ? sizeTable(before, report.fate === 'retired' ? undefined : after)
        : []),
    ...table(['Check', 'Result', 'Measured', 'Expected'], measured.map(measurementRow)),
    ...stepBlocks(steps),
  ];
}

export function stepBlocks(steps: readonly StepReport[]): Block[] {
  if (steps.length === 0) return [];
  const isOneNode = new Set(steps.map(({ node }) => node)).size === 1;
  const rows = steps.map(({ node, name, startedAt, ms, outcome, detail, waitedFor }) => [
    timeOfDay(startedAt),
    isOneNode || node === undefined ? name : `${node}: ${name}`,
    { text: outcome, tone: STEP_OUTCOMES[outcome] },
    formatDuration(ms),
    detail ?? (waitedFor === undefined ? '' : `waited: ${waitedFor}`),
  ]);
  const passed = steps.filter(({ outcome }) => outcome === 'passed').length;
  const blocks = table(['Time (UTC)', 'Step', 'Result', 'Took', 'Found'], rows);
  return [
    { kind: 'detail', summary: `Steps: ${passed} of ${steps.length} passed`, open: passed < steps.length, blocks },
  ];
}

function sizeTable(before: Sizes, after: Sizes | undefined): Block[] {
  const bytes = (value: number | undefined): string | undefined => (value === undefined ? value : exactBytes(value));
  const layers: Record<string, (sizes: Sizes) => string | number | undefined> = {
    'Hetzner: type': ({ type }) => type,
    'Hetzner: disk': ({ diskGb }) => `${diskGb} GB`,
    'Guest: cores': ({ guest }) => guest?.cores,
    'Guest: memory': ({ guest }) => bytes(guest?.memoryBytes),
    'Guest: block device': ({ guest }) => bytes(guest?.deviceBytes),
    'Guest: partition': ({ guest }) => bytes(guest?.partitionBytes),
    'Guest: filesystem': ({ guest }) => bytes(guest?.filesystemBytes),
    'Node: cores': ({ capacity }) => capacity.cores,
    'Node: memory': ({ capacity }) => bytes(capacity.memoryBytes),
    'Node: storage': ({ capacity }) => bytes(capacity.storageBytes),
  };
  const sides = after ? [before, after] : [before];
  const rows = Object.entries(layers)
    .filter(([, read]) => sides.some((side) => read(side) !== undefined))
    .map(([layer, read]) => [layer, ...sides.map((side) => String(read(side) ?? 'not measured'))]);
  return table(['As seen by', 'Before', ...(after ? ['After'] : [])], rows);
}

function allocatableTable({ before, after }: NonNullable<NodeReport['allocatable']>): Block[] {
  const show = (name: string, amount = 0): string => (name === 'cpu' ? `${amount}m` : exactBytes(amount));
  const rows = Object.keys(before).map((name) => [name, show(name, before[name]), show(name, after[name])]);
  return table(['Allocatable', 'Before', 'After'], rows);
}

function measurementRow({ layer, measured, expected, unit, tolerance, ok, caveat, note }: LoggedMeasurement): Cell[] {
  const show = (amount: number): string => (unit === 'bytes' ? exactBytes(amount) : String(amount));
  if (caveat !== undefined) return [layer, { text: 'not verified', tone: 'warn' }, show(measured), caveat];
  const result = ok ? ({ text: 'passed', tone: 'good' } as const) : ({ text: 'failed', tone: 'bad' } as const);
  return [layer, result, show(measured), `${show(expected)}, ${tolerance}${note === undefined ? '' : ` (${note})`}`];
}
