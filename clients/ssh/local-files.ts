import { appendFileSync, readFileSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { type DecodedText, decodeText, encodeText } from '../../model/util/decode.js';
import { messageOf, UsageError } from '../../model/util/errors.js';

/** The text of one of the user's SSH files, however an editor saved it; `undefined` if there is none. */
export function readSshFile(file: string): string | undefined {
  return decodeFile(file)?.text.replace(/\r\n?/g, '\n');
}

/** Adds the line in the file's own encoding. In another, it could not be read back. */
export function appendToSshFile(file: string, line: string): void {
  const { text, encoding } = decodeFile(file) ?? { text: '', encoding: 'utf-8' };
  const lineBreak = /[^\n]$/.test(text) ? '\n' : '';
  const mark = encodeText('', encoding);
  appendFileSync(file, encodeText(lineBreak + line, encoding).subarray(mark.length), { mode: 0o600 });
}

function decodeFile(file: string): DecodedText | undefined {
  try {
    return decodeText(readFileSync(file));
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw new UsageError(`Cannot read ${file}: ${messageOf(error)}`);
  }
}

export function expandHome(path: string): string {
  return path.replace(/^~(?=\/|$)/, () => homedir());
}

/** This user as passwd has it. A container may run under an id that has no entry there. */
export function localAccount(): { readonly username: string; readonly homedir: string | undefined } {
  try {
    return userInfo();
  } catch {
    return { username: process.env.USER ?? 'root', homedir: undefined };
  }
}
