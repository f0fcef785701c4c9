import { createInterface } from 'node:readline/promises';
import { Failure, UsageError } from '../../model/errors.js';

/** Returns only if the operator agrees, by `--yes` or at the terminal. */
export async function confirm(question: string, { yes }: { readonly yes?: boolean }): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY) {
    throw new UsageError('There is no terminal to ask on, so nothing was changed. Add --yes to go ahead.');
  }
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  try {
    // Ctrl-C and Ctrl-D close the prompt without an answer.
    const closed = new Promise<string>((resolve) => terminal.once('close', () => resolve('')));
    const answer = await Promise.race([terminal.question(`${question} [y/N] `).catch(() => ''), closed]);
    if (!/^y(es)?$/i.test(answer.trim())) throw new Failure('Not confirmed, so nothing was changed.');
  } finally {
    terminal.close();
  }
}
