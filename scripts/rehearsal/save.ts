import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { z } from 'zod';
import { type ClusterCopy, COPY_HEADER } from '../../model/copy/copy.js';
import { messageOf, UsageError } from '../../model/util/errors.js';
import { parseJson } from '../../model/util/json.js';

const headerSchema = z.object({ format: z.literal(COPY_HEADER.format) });

/** It replaces an earlier copy, but no other file. Returns the file's path. */
export function saveCopy(copy: ClusterCopy, file: string): string {
  try {
    if (hasOtherContent(file)) throw new Error('that file exists, and is not a copy of a cluster. Choose another name');
    writeFileSync(file, `${JSON.stringify(copy, null, 2)}\n`, { mode: 0o600 });
    return file;
  } catch (error) {
    throw new UsageError(`The copy cannot be written to ${file}: ${messageOf(error)}. Nothing was changed.`);
  }
}

function hasOtherContent(file: string): boolean {
  const found = statSync(file, { throwIfNoEntry: false });
  return found?.isFile() === true && found.size > 0 && !parseJson(readFileSync(file, 'utf8'), headerSchema);
}
