import type { Report } from '../../../../model/run/report.js';
import { printable } from '../../../../model/util/text.js';
import { escapeMarkdown, fenced, tableLines } from '../markdown.js';
import type { Block, Cell } from './blocks.js';
import { evidence, overview } from './sections.js';
import { figuresOf, subjectOf, type Tone, verdictOf } from './wording.js';

const MARKS: Readonly<Record<Tone, string>> = { good: '✅ ', bad: '❌ ', warn: '⚠️ ', quiet: '' };

/** For a ticket, or a job summary. */
export function reportAsMarkdown(report: Report): string {
  const { label, tone, headline } = verdictOf(report);
  const figures = figuresOf(report).map(
    ({ label, value, note }) => `- **${label}:** ${escapeMarkdown(value)} (${escapeMarkdown(note)})`,
  );
  return [
    `## ${MARKS[tone]}${label}: ${escapeMarkdown(headline)}`,
    escapeMarkdown(subjectOf(report)),
    figures.join('\n'),
    ...[...overview(report), ...evidence(report)].flatMap(({ title, blocks }) => [
      `### ${escapeMarkdown(title)}`,
      ...blocks.map(render),
    ]),
  ].join('\n\n');
}

function render(block: Block): string {
  switch (block.kind) {
    case 'paragraph':
      return escapeMarkdown(block.text);
    case 'output':
      return fenced(block.text, 'text');
    case 'facts':
      return block.rows.map(([label, value]) => `- **${label}:** ${cell(value)}`).join('\n');
    case 'table':
      return tableLines([block.headings, ...block.rows].map((row) => row.map(cell))).join('\n');
    case 'detail':
      return [`**${block.summary}**`, ...block.blocks.map(render)].join('\n\n');
  }
}

function cell(value: Cell): string {
  if (typeof value === 'string') return escapeMarkdown(value.replace(/\s*\n\s*/g, ' '));
  if ('tone' in value) return MARKS[value.tone] + cell(value.text);
  return /[`|]/.test(value.code) ? cell(value.code) : `\`${printable(value.code)}\``;
}
