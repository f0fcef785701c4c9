import { createInterface, type ReadLineOptions } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { Stopped, UsageError } from '../../model/util/errors.js';
import { printable } from '../../model/util/text.js';
import { outliveTerminal, terminalHasClosed } from './terminal.js';

/** Returns only if the operator agrees, by `--yes` or at the terminal. */
export async function confirm(
  question: string,
  { yes, signal }: { readonly yes?: boolean; readonly signal?: AbortSignal },
): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY) {
    throw new UsageError('There is no terminal to ask on, so nothing was changed. Add --yes to go ahead.');
  }
  const answer = await readAnswer(`${printable(question)} [y/N] `, { output: process.stderr }, signal);
  if (!/^y(es)?$/i.test(answer.trim())) throw new Stopped('Not confirmed, so nothing was changed.');
}

/** Reads a line from the terminal without showing it. */
export async function askSecret(prompt: string): Promise<string> {
  process.stderr.write(`${printable(prompt)} `);
  const nowhere = new Writable({ write: (_chunk, _encoding, next) => next() });
  try {
    return await readAnswer('', { output: nowhere, terminal: true });
  } finally {
    process.stderr.write('\n');
  }
}

/** The answer is empty after Ctrl-C or Ctrl-D, and when the terminal closes. */
async function readAnswer(
  prompt: string,
  options: Pick<ReadLineOptions, 'output' | 'terminal'>,
  signal?: AbortSignal,
): Promise<string> {
  outliveTerminal();
  if (terminalHasClosed()) return '';
  const terminal = createInterface({ input: process.stdin, ...options });
  let giveUp = (): void => undefined;
  const unanswered = new Promise<string>((resolve) => (giveUp = () => resolve('')));
  // Once the terminal has closed, both the read and the mode change in `close` emit an error.
  terminal.on('close', giveUp).on('error', giveUp);
  process.on('SIGHUP', giveUp);
  try {
    return await Promise.race([terminal.question(prompt, { signal }).catch(() => ''), unanswered]);
  } finally {
    process.off('SIGHUP', giveUp);
    terminal.close();
  }
}
