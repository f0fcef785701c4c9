import type { Finding, ResizeSummary, Verdict } from '../../../../inspector/verdict.js';
import { counted } from '../../../../model/util/text.js';
import { escapeMarkdown, fenced } from '../markdown.js';
import { comparison, diskEffect, groupFindings, headline, messageOf, priceChange, type Group } from './wording.js';

// GitHub takes 65,536 characters in a comment.
const MAX_LENGTH = 60_000;
const MAX_ITEMS = 10;
const MAX_TEXT = 400;
const MAX_FIX = 8000;

const LABELS = { refusal: '❌ Refusal', warning: '⚠️ Warning', note: 'ℹ️ Note' } as const;
const SEE_LOG = 'The text and JSON formats list everything.';

/** A pull-request comment. */
export function verdictAsMarkdown(verdict: Verdict): string {
  const [resize, second] = verdict.resizes;
  const sections = [
    `### ${verdict.passed ? '✅ Passed' : '❌ Refused'}: ${headline(verdict)}`,
    ...(resize && !second ? resizeSections(resize) : []),
    `**On merge:** ${onMerge(verdict)}`,
    ...groupFindings(verdict.findings).map(groupSection),
  ];
  let length = 0;
  const fitting = sections.filter((section) => (length += section.length + 2) <= MAX_LENGTH);
  return [...fitting, ...(fitting.length < sections.length ? [`More findings follow. ${SEE_LOG}`] : [])].join('\n\n');
}

/** For a plan that could not be read, so that an earlier "Passed" does not stay on the pull request. */
export function problemAsMarkdown(message: string): string {
  return `### ❌ Not judged: there is no readable plan\n\n${escape(message)}`;
}

function resizeSections(resize: ResizeSummary): string[] {
  const rows = comparison(resize).map((cells) => `| ${cells.map(escape).join(' | ')} |`);
  return [
    `**Node** ${code(resize.node)} at ${code(resize.address)}`,
    ['| | Before | After |', '| --- | --- | --- |', ...rows].join('\n'),
    `**Disk:** ${diskEffect(resize)}.`,
    `**Price:** ${priceChange(resize)}.`,
  ];
}

function onMerge({ passed, mode, pending }: Verdict): string {
  if (!passed) return 'do not merge or apply this until the refusals below are gone.';
  if (mode === 'resize') {
    return '`k3s-rescale apply` takes an etcd snapshot, drains this node, shuts it down, changes its type, verifies it and returns it to service.';
  }
  if (mode === 'add') return '`k3s-rescale scale` creates this server, and waits until it has joined the cluster.';
  if (mode === 'retire') {
    return '`k3s-rescale scale --accept delete-server` drains this node, and then deletes it. Do not use a plain apply, which deletes it with no drain.';
  }
  if (mode === 'kubelet') return 'applying this restarts k3s. No server is resized or recreated.';
  return pending === 0
    ? 'no node is touched.'
    : `no node is resized. Your usual deploy changes ${counted(pending, 'resource')}.`;
}

function groupSection(group: Group): string {
  const [{ severity, rule, remedy, fix }] = group;
  const more = group.length > MAX_ITEMS ? [`- and ${group.length - MAX_ITEMS} more. ${SEE_LOG}`] : [];
  return [
    `**${LABELS[severity]}** \`${rule}\``,
    [...group.slice(0, MAX_ITEMS).map(item), ...more].join('\n'),
    ...(remedy ? [escape(remedy)] : []),
    ...(fix ? [fix.length > MAX_FIX ? `The fix is too long for a comment. ${SEE_LOG}` : fenced(fix, 'hcl')] : []),
  ].join('\n\n');
}

function item(finding: Finding): string {
  // The item never starts with text from the plan, which could begin a heading or a list.
  return `- ${finding.address ? code(finding.address) : 'The plan'}: ${escape(messageOf(finding))}`;
}

function code(text: string): string {
  return /^[\w.[\]"/-]{1,400}$/.test(text) ? `\`${text}\`` : `<code>${escape(text)}</code>`;
}

function escape(text: string): string {
  return escapeMarkdown(text.length > MAX_TEXT ? `${text.slice(0, MAX_TEXT)}…` : text);
}
