import { type Concern, describeConcern, RISKS } from '../../../../model/consent/concern.js';
import { oncePerNode, reportedTurns } from '../../../../model/run/turns.js';
import { formatDuration } from '../../../../model/util/duration.js';
import type { Report } from '../../../../model/run/report.js';
import { type Block, facts, type Section, sections, table } from './blocks.js';
import { stepBlocks, turnBlocks } from './node-blocks.js';
import {
  describeNodeOutcome,
  describeOutage,
  describePrice,
  describeTypes,
  exactBytes,
  formatTime,
  timeOfDay,
} from './wording.js';
import { workloadBlocks } from './workload-blocks.js';

const SEVERITIES = { refusal: 'bad', warning: 'warn', note: 'quiet' } as const;

/** What a reader needs first: what went wrong, if anything did, and how each node stands. */
export function overview(report: Report): Section[] {
  const { outcome, nodes, cost } = report;
  const rows = oncePerNode(nodes).map((node) => [
    node.node,
    describeNodeOutcome(node),
    describeTypes(node),
    node.outcome === 'not-started' ? '' : describeOutage(node.outOfService),
    describePrice(node),
  ]);
  const headings = ['Node', 'Result', 'Type', 'Out of service', ...(cost ? [`${cost.currency} per month, net`] : [])];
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
    ['Workloads', workloadBlocks(report)],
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
    ...reportedTurns(nodes.filter(({ outcome }) => outcome !== 'not-started')).map(
      (turns) => [turns[0].node, turnBlocks(turns)] as const,
    ),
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
