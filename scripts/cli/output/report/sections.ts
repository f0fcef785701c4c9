import { type Concern, describeConcern, RISKS } from '../../../../model/concern.js';
import { formatDuration } from '../../../../model/duration.js';
import type { Sizes } from '../../../../model/marker.js';
import type { LoggedMeasurement } from '../../../../model/run/log.js';
import type { NodeReport } from '../../../../model/run/nodes.js';
import type { Report } from '../../../../model/run/report.js';
import type { StepReport } from '../../../../model/run/steps.js';
import {
  describeNodeOutcome,
  describeOutage,
  describePrice,
  describeTypes,
  exactBytes,
  formatTime,
  timeOfDay,
  type Tone,
} from './wording.js';

export type Cell = string | { readonly text: string; readonly tone: Tone } | { readonly code: string };

/** What the Markdown and the HTML both say. All text in it is plain, and is escaped by them. */
export type Block =
  | { readonly kind: 'paragraph' | 'output'; readonly text: string }
  | { readonly kind: 'facts'; readonly rows: readonly (readonly [string, Cell])[] }
  | { readonly kind: 'table'; readonly headings: readonly string[]; readonly rows: readonly (readonly Cell[])[] }
  /** May be shown folded. */
  | { readonly kind: 'detail'; readonly summary: string; readonly open: boolean; readonly blocks: readonly Block[] };

export interface Section {
  readonly title: string;
  readonly blocks: readonly Block[];
}

const STEP_OUTCOMES = { passed: 'good', failed: 'bad', unfinished: 'warn' } as const;
const SEVERITIES = { refusal: 'bad', warning: 'warn', note: 'quiet' } as const;

/** What a reader needs first: what went wrong, if anything did, and how each node stands. */
export function overview(report: Report): Section[] {
  const { outcome, nodes, cost } = report;
  const rows = nodes.map((node) => [
    node.node,
    describeNodeOutcome(node),
    describeTypes(node),
    node.outcome === 'not-started' ? '' : describeOutage(node.outOfService),
    describePrice(node),
  ]);
  const headings = ['Node', 'Result', 'Type', 'Out of service', ...(cost ? [`${cost.currency} a month, net`] : [])];
  return sections(
    [outcome === 'done' ? 'Result' : 'What happened', whatHappened(report)],
    ['Why it was refused', concernTable(report, true)],
    [
      'Nodes',
      table(
        headings,
        rows.map((row) => row.slice(0, headings.length)),
      ),
    ],
  );
}

export function evidence(report: Report): Section[] {
  const { snapshots, nodes, notices, steps } = report;
  const snapshot = ({ name, time, node, bytes, sha256, file }: Report['snapshots'][number]): Block =>
    facts(
      ['Name', { code: name }],
      ['Taken', `${formatTime(time)} on ${node}`],
      ['Size', exactBytes(bytes)],
      ['SHA-256', { code: sha256 }],
      ['Verified copy', { code: file }],
    );
  return sections(
    ['Who and when', [whoAndWhen(report)]],
    [snapshots.length > 1 ? 'Snapshots' : 'Snapshot', snapshots.map(snapshot)],
    ['Warnings and notes from the preflight', concernTable(report, false)],
    [
      'Notices',
      table(
        ['Time (UTC)', 'Notice'],
        notices.map(({ time, message }) => [timeOfDay(time), message]),
      ),
    ],
    ...nodes.filter(({ outcome }) => outcome !== 'not-started').map((node) => [node.node, nodeBlocks(node)] as const),
    ['Before, between and after the nodes', stepBlocks(steps)],
  );
}

function whatHappened({ outcome, message, damagedLines, endedAt, nodes }: Report): Block[] {
  const blocks: Block[] = [];
  if (message === undefined) {
    const text =
      `The log stops at ${formatTime(endedAt)} with no result: the run is still going, or was killed. ` +
      'What it did after that is not known, and a node may be cordoned or off. ' +
      '"k3s-rescale status" shows how things stand, and the same command finishes the work.';
    blocks.push({ kind: 'paragraph', text });
  } else if (outcome !== 'done' || !nodes.some(({ after }) => after)) {
    // The refusals that the message points to are in the next section, not above it.
    blocks.push(...lastWords(message.replace('given above', 'given below')));
  }
  if (damagedLines.length > 0) {
    const lines = `${damagedLines.slice(0, 10).join(', ')}${damagedLines.length > 10 ? ' and more' : ''}`;
    blocks.push({ kind: 'paragraph', text: `Part of the log cannot be read, and is left out: line ${lines}.` });
  }
  return blocks;
}

/** The diagnostics of a node that did not come back would bury the remedy, so they go last, folded. */
function lastWords(message: string): Block[] {
  const [diagnostics] = /^Hetzner:\n(?:(?:[^\n]+:\n)?(?: {2}[^\n]*\n)+)+/m.exec(message) ?? [];
  if (diagnostics === undefined) return [{ kind: 'output', text: message }];
  const summary = 'What Hetzner, Kubernetes and the node said';
  return [
    { kind: 'output', text: message.replace(diagnostics, '\n') },
    { kind: 'detail', summary, open: false, blocks: [{ kind: 'output', text: diagnostics.trimEnd() }] },
  ];
}

function whoAndWhen(report: Report): Block {
  const { by, job, cluster, accepted, confirmations, window, soakMs } = report;
  const meanings: Readonly<Record<string, string | undefined>> = RISKS;
  return facts(
    ['Run by', job?.actor ? `${job.actor}, in GitHub Actions as ${by}` : by],
    ['Job', job && { code: job.url }],
    ['Commit', job?.commit && { code: job.commit }],
    ['Command', { code: report.commandLine }],
    ['Cluster', cluster && `context ${cluster.context}, API ${cluster.server}`],
    ['Started', formatTime(report.startedAt)],
    [report.message === undefined ? 'Last entry' : 'Ended', formatTime(report.endedAt)],
    ['Window', window],
    ['Soak', soakMs ? `${formatDuration(soakMs)} between nodes` : undefined],
    ...confirmations.map(
      ({ time, question, how }) =>
        [
          'Confirmed',
          `"${question}" ${how === 'terminal' ? 'at the terminal' : `by ${how}`}, ${timeOfDay(time)}`,
        ] as const,
    ),
    ...accepted.map((risk) => ['Risk accepted', [risk, meanings[risk]].filter(Boolean).join(': ')] as const),
    ['Record', `${report.id}, by k3s-rescale ${report.toolVersion}`],
  );
}

function concernTable({ concerns }: Report, refusals: boolean): Block[] {
  const rows = concerns
    .filter(({ severity }) => (severity === 'refusal') === refusals)
    .map((concern) => [
      { text: concern.rule, tone: SEVERITIES[concern.severity] },
      describeConcern(concern as Concern),
    ]);
  return table(['Rule', 'Finding'], rows);
}

function nodeBlocks(report: NodeReport): Block[] {
  const { planned, before, after, allocatable, outOfService, apiDowntime, steps } = report;
  const since = (outage: typeof outOfService): string | undefined =>
    outage &&
    `${describeOutage(outage)}, from ${formatTime(outage.from)}${outage.ended ? '' : ' to the end of the log'}`;
  const caveats = [
    planned && `Server ${planned.serverId}, a ${planned.role}.`,
    planned?.reasons.length && `Taken up because ${planned.reasons.join('; ')}.`,
    outOfService && `Out of service for ${String(since(outOfService))}.`,
    apiDowntime && `The Kubernetes API was down for ${String(since(apiDowntime))}.`,
    planned?.keepDisk && 'Its disk is kept as it is (keepDisk).',
    after && !after.guest && "The guest's hardware, partition and filesystem were not verified.",
    report.outcome !== 'done' && 'It has no final measurement.',
  ].filter(Boolean);
  const measured = steps.flatMap(({ measurements }) => measurements);
  return [
    ...(caveats.length > 0 ? [{ kind: 'paragraph', text: caveats.join(' ') } as const] : []),
    ...(allocatable ? allocatableTable(allocatable) : before ? sizeTable(before, after) : []),
    ...table(['Check', 'Result', 'Measured', 'Expected'], measured.map(measurementRow)),
    ...stepBlocks(steps),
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

function measurementRow({ layer, measured, expected, unit, tolerance, ok, caveat }: LoggedMeasurement): Cell[] {
  const show = (amount: number): string => (unit === 'bytes' ? exactBytes(amount) : String(amount));
  if (caveat !== undefined) return [layer, { text: 'not verified', tone: 'warn' }, show(measured), caveat];
  const result = ok ? ({ text: 'passed', tone: 'good' } as const) : ({ text: 'failed', tone: 'bad' } as const);
  return [layer, result, show(measured), `${show(expected)}, ${tolerance}`];
}

function stepBlocks(steps: readonly StepReport[]): Block[] {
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

function sections(...all: readonly (readonly [string, readonly Block[]])[]): Section[] {
  return all.filter(([, blocks]) => blocks.length > 0).map(([title, blocks]) => ({ title, blocks }));
}

function table(headings: readonly string[], rows: readonly (readonly Cell[])[]): Block[] {
  return rows.length === 0 ? [] : [{ kind: 'table', headings, rows }];
}

function facts(...rows: readonly (readonly [string, Cell | undefined])[]): Block {
  return { kind: 'facts', rows: rows.flatMap(([label, value]) => (value ? [[label, value] as const] : [])) };
}
