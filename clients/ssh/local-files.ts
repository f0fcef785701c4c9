import { readFileSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { decodeText } from '../../model/util/decode.js';
import { messageOf, UsageError } from '../../model/util/errors.js';

/** The text of one of the user's SSH files, however an editor saved it; `undefined` if there is none. */
export function readSshFile(file: string): string | undefined {
  let bytes: Buffer;
  try {
    bytes = readFileSync(file);
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw new UsageError(`Cannot read ${file}: ${messageOf(error)}`);
  }
  return decodeText(bytes).text.replace(/\r\n?/g, '\n');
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
