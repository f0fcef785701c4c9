import { Option } from 'commander';
import { printableLines } from '../../../model/util/text.js';

export type Format = 'text' | 'json' | 'markdown';

export function formatOption(formats: readonly Format[] = ['text', 'json']): Option {
  return new Option('--format <format>', 'the output format').choices(formats).default('text');
}

/** Results go to stdout. */
export function printResult(text: string): void {
  process.stdout.write(`${printableLines(text)}\n`);
}

export function printJson(value: unknown): void {
  process.stdout.write(`${JSON.stringify(value, null, 2)}\n`);
}

/** Progress, and whatever is shown before a question, goes to stderr. */
export function printProgress(text: string): void {
  writeProgress(`${printableLines(text)}\n`);
}

let writeProgress = writePlainly;

/** Sends progress to the live view, which prints it above the board. `undefined` restores stderr. */
export function divertProgress(write: ((text: string) => void) | undefined): void {
  writeProgress = write ?? writePlainly;
}

function writePlainly(text: string): void {
  process.stderr.write(text);
}
