import { createInterface } from 'node:readline/promises';
import { Writable } from 'node:stream';
import { Stopped, UsageError } from '../../model/util/errors.js';
import { printable } from '../../model/util/text.js';

/** Returns only if the operator agrees, by `--yes` or at the terminal. */
export async function confirm(
  question: string,
  { yes, signal }: { readonly yes?: boolean; readonly signal?: AbortSignal },
): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY) {
    throw new UsageError('There is no terminal to ask on, so nothing was changed. Add --yes to go ahead.');
  }
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  try {
    // Ctrl-C and Ctrl-D close the prompt without an answer.
    const closed = new Promise<string>((resolve) => terminal.once('close', () => resolve('')));
    const answer = await Promise.race([
      terminal.question(`${printable(question)} [y/N] `, { signal }).catch(() => ''),
      closed,
    ]);
    if (!/^y(es)?$/i.test(answer.trim())) throw new Stopped('Not confirmed, so nothing was changed.');
  } finally {
    terminal.close();
  }
}

/** Reads a line from the terminal without showing it. */
export async function askSecret(prompt: string): Promise<string> {
  process.stderr.write(`${printable(prompt)} `);
  const nowhere = new Writable({ write: (_chunk, _encoding, next) => next() });
  const terminal = createInterface({ input: process.stdin, output: nowhere, terminal: true });
  try {
    const closed = new Promise<string>((resolve) => terminal.once('close', () => resolve('')));
    return await Promise.race([terminal.question('').catch(() => ''), closed]);
  } finally {
    terminal.close();
    process.stderr.write('\n');
  }
}
