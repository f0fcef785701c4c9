import { randomUUID } from 'node:crypto';
import {
  closeSync,
  fchmodSync,
  fchownSync,
  fsyncSync,
  openSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { decodeText, encodeText } from '../../model/util/decode.js';
import { Failure, messageOf, UsageError } from '../../model/util/errors.js';

/** The bytes of `text`, saved the way `original` was. */
export function encodeLike(path: string, original: Buffer, text: string): Buffer {
  const decoded = decodeText(original);
  if (!encodeText(decoded.text, decoded.encoding).equals(original)) {
    throw new UsageError(`${path} has bytes that are not Unicode, which an edit would lose. Save it as UTF-8.`);
  }
  return encodeText(text, decoded.encoding);
}

/**
 * Replaces a file in one step, unless someone else has changed it since it was read. Its mode and owner stay, and so
 * does a link to it. It is synchronous, so that it can put a file back while the process exits.
 */
export function replaceFile(path: string, expected: Buffer, bytes: Buffer): void {
  let isSaved: boolean;
  try {
    isSaved = swap(realpathSync(path), expected, bytes);
  } catch (error) {
    throw new Failure(`Cannot write ${path}, so it is as it was: ${messageOf(error)}.`);
  }
  if (!isSaved)
    throw new Failure(`${path} was changed after it was read, and is left as it is. Check it, then run this again.`);
}

function swap(target: string, expected: Buffer, bytes: Buffer): boolean {
  const { mode, uid, gid } = statSync(target);
  const draft = `${target}.${randomUUID()}.tmp`;
  try {
    const file = openSync(draft, 'wx', 0o600);
    try {
      writeFileSync(file, bytes);
      giveTo(file, uid, gid);
      fchmodSync(file, mode);
      fsyncSync(file);
    } finally {
      closeSync(file);
    }
    if (!readFileSync(target).equals(expected)) return false;
    renameSync(draft, target);
    return true;
  } finally {
    rmSync(draft, { force: true });
  }
}

function giveTo(file: number, uid: number, gid: number): void {
  try {
    fchownSync(file, uid, gid);
  } catch {
    // Only root may change a file's owner, and only for root does it matter: otherwise the owner would be locked out.
  }
}
