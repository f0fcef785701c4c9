import type { ResizeSummary, Verdict } from '../../../../inspector/verdict.js';
import { printable } from '../../../../model/util/text.js';
import { table } from '../table.js';
import { comparison, diskEffect, groupFindings, headline, messageOf, priceChange, type Group } from './wording.js';

export function verdictAsText(verdict: Verdict): string {
  const [resize, second] = verdict.resizes;
  const sections = [
    `${verdict.passed ? 'Passed' : 'Refused'}: ${headline(verdict)}.`,
    ...(resize && !second ? [resizeSection(resize)] : []),
    ...groupFindings(verdict.findings).map(groupSection),
  ];
  return inertInLogs(sections.join('\n\n'));
}

/**
 * GitHub's runner obeys `##[command]` anywhere in a line. It obeys `::command` only at the start of a line, where we
 * never put text from the plan.
 */
export function inertInLogs(text: string): string {
  return text.replaceAll('##[', '##\\u005b');
}

function resizeSection(resize: ResizeSummary): string {
  return [
    printable(`Node ${resize.node} (${resize.address})`),
    table([['', 'Before', 'After'], ...comparison(resize)]),
    `Disk: ${diskEffect(resize)}.`,
    `Price: ${priceChange(resize)}.`,
  ].join('\n');
}

function groupSection(group: Group): string {
  const [{ severity, rule, remedy, fix }] = group;
  return [
    `${severity} [${rule}]`,
    ...group.map((finding) => printable(`  - ${finding.address ? `${finding.address}: ` : ''}${messageOf(finding)}`)),
    ...(remedy ? [printable(`  ${remedy}`)] : []),
    ...(fix?.split('\n').map((line) => `    ${printable(line)}`) ?? []),
  ].join('\n');
}
