import { UsageError } from '../util/errors.js';

const MIB = 2 ** 20;

export const LARGEST_FILE = MIB;
/** In characters, for what a small file can multiply: aliases, and settings that many nodes inherit. */
export const LARGEST_EXPANSION = 4 * MIB;
export const OVER_EXPANSION = `over the limit of ${LARGEST_EXPANSION / MIB} MiB`;
export const DEEPEST = 100;
/** Further mistakes are only counted. */
export const MOST_MISTAKES = 100;

/** Call it before reading the file, too. */
export function checkYamlSize(bytes: number, fileName: string): void {
  if (bytes <= LARGEST_FILE) return;
  throw new UsageError(
    `${fileName} is over the limit of ${LARGEST_FILE / MIB} MiB (${LARGEST_FILE} bytes): it has ${bytes}. ` +
      'Nothing was changed. Check that it is the right file, and what wrote it.',
  );
}
