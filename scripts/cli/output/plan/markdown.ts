import { type Concern, describeConcern, stopsRun } from '../../../../model/consent/concern.js';
import type { RunPlan } from '../../../../runbooks/engine/events.js';
import { escapeMarkdown, fenced, tableLines } from '../markdown.js';
import { remainingConcerns } from './concerns.js';
import { USUAL } from './detail.js';
import { rowsOf, summaryOf } from './effects.js';
import { consequences, nodeRows } from './nodes.js';

/** GitHub allows 65,536 characters per comment, and the gate's verdict goes into the same comment. */
const MAX_LENGTH = 30_000;
const MAX_TEXT = 1000;

export interface PlanVerdict {
  readonly refused: boolean;
  /** What `apply` would do. */
  readonly verdict: string;
  readonly remarks: readonly string[];
}

/** For a pull request, so it leaves out the API address. The most important parts come first and are cut last. */
export function planAsMarkdown(plan: RunPlan, { refused, verdict, remarks }: PlanVerdict): string {
  const effects = rowsOf(plan).map(({ effect, name, role, reason, remedy = '' }) => [
    effect,
    role ? `${name} (${role})` : name,
    reason,
    remedy,
  ]);
  const hasNodes = plan.nodes.length > 0;
  const passed = plan.concerns.some(({ severity }) => severity === 'warning') ? '⚠️' : '✅';
  const sections = [
    [`### ${refused ? '❌' : passed} On cluster ${escape(plan.cluster.context)}: ${escape(verdict)}`],
    plan.concerns.filter(stopsRun).map(item),
    effects.length > 0 ? table([['Effect', 'Workload', 'Why', 'Remedy'], ...effects]) : [],
    summaryOf(plan).map(fact),
    hasNodes ? table(nodeRows(plan)) : [],
    hasNodes ? consequences(plan).map((text) => fact(text.replace(/^(?=[^A-Z])/, 'Node '))) : [],
    remainingConcerns(plan, USUAL).map(item),
    remarks.map((text) => `- **Pending:** ${escape(text)}`),
  ];
  const lines = sections.filter((section) => section.length > 0).flatMap((section) => [...section, '']);
  let length = 0;
  const fitting = lines.filter((line) => (length += line.length + 1) <= MAX_LENGTH);
  const more = fitting.length < lines.length ? ['', 'More follows. The text and JSON formats list everything.'] : [];
  return [...fitting, ...more].join('\n').trimEnd();
}

function item(concern: Concern): string {
  const labels = { refusal: '❌ Refusal', warning: '⚠️ Warning', note: 'ℹ️ Note' };
  const label = concern.needsConsent ? '✋ Needs consent' : labels[concern.severity];
  const [prose = '', ...code] = describeConcern(concern).split('\n\n');
  const text = `- **${label}** \`${concern.rule}\`: ${escape(prose)}`;
  return code.length > 0 ? `${text}\n\n${fenced(shortened(code.join('\n\n')), 'text')}\n` : text;
}

/** The text never starts with user input, so it cannot begin a heading or a list. */
function fact(text: string): string {
  return `- ${escape(text)}`;
}

function table(rows: readonly (readonly string[])[]): string[] {
  return tableLines(rows.map((row) => row.map(escape)));
}

function escape(text: string): string {
  return escapeMarkdown(shortened(text.replace(/\s*\n\s*/g, ' ')));
}

function shortened(text: string): string {
  return text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT)}…` : text;
}
