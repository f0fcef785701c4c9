import type { Finding, Verdict } from '../../../../inspector/verdict.js';
import { printable } from '../../../../model/util/text.js';
import { inertInLogs } from './text.js';
import { diskEffect, headline, messageOf } from './wording.js';

const COMMANDS = { refusal: 'error', warning: 'warning', note: 'notice' } as const;

/** Workflow commands, which GitHub Actions shows as annotations: the verdict, then one for each finding. */
export function verdictAsAnnotations(verdict: Verdict): string {
  const [resize, second] = verdict.resizes;
  const title = `${verdict.passed ? 'Passed' : 'Refused'}: ${headline(verdict)}.`;
  const details =
    resize && !second
      ? [`Node ${resize.node}: ${resize.before.type} to ${resize.after.type}.`, `Disk: ${diskEffect(resize)}.`]
      : [];
  const summary = annotation(verdict.passed ? 'notice' : 'error', 'Plan gate', [title, ...details]);
  return [summary, ...verdict.findings.map(findingAnnotation)].join('\n');
}

/** `title` must be trusted text. `lines` are escaped. */
export function annotation(command: 'error' | 'warning' | 'notice', title: string, lines: readonly string[]): string {
  const data = lines.map((line) => inertInLogs(printable(line)).replaceAll('%', '%25')).join('%0A');
  return `::${command} title=${title}::${data}`;
}

function findingAnnotation(finding: Finding): string {
  const { severity, rule, address, remedy, fix } = finding;
  const lines = [`${address ? `${address}: ` : ''}${messageOf(finding)}`, ...(remedy ? [remedy] : [])];
  return annotation(COMMANDS[severity], rule, lines.concat(fix?.split('\n') ?? []));
}
