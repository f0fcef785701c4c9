// What the command line adds to a run's record: how it was typed, and GitHub's job summary.
import { appendFileSync } from 'node:fs';
import { shellQuote } from '../../clients/workstation/program.js';
import { messageOf } from '../../model/util/errors.js';
import type { Invocation, RunRecord } from '../../runbooks/library/record.js';
import { reportAsMarkdown } from './output/report/markdown.js';

/** These flags take free text, which may hold a secret that we cannot recognise. */
const PRIVATE_FLAG = /^--(var|check|before-drain|after-uncordon)(=|$)/;

/** `args` is the command line after the program's name. */
export function invocationOf(args: readonly string[]): Invocation {
  const [first = '', second] = args;
  return {
    command: first === 'kubelet' ? `${first} ${String(second)}` : first,
    commandLine: ['k3s-rescale', ...args.map(withoutSecrets)].join(' '),
  };
}

export function writeJobSummary(record: RunRecord, onProblem: (message: string) => void): void {
  const summary = process.env.GITHUB_STEP_SUMMARY;
  if (!summary) return;
  try {
    appendFileSync(summary, `${reportAsMarkdown(record.report())}\n\n`);
  } catch (error) {
    onProblem(`The job summary cannot be written: ${messageOf(error)}.`);
  }
}

function withoutSecrets(arg: string, index: number, args: readonly string[]): string {
  const [flag, , joined] = PRIVATE_FLAG.exec(arg) ?? [];
  if (joined) return `${String(flag)}…`;
  return PRIVATE_FLAG.exec(args[index - 1] ?? '')?.[2] === '' ? '…' : shellQuote(arg);
}
