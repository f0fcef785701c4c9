import { closest } from 'fastest-levenshtein';

/** ` Did you mean "x"?` for the nearest valid name, or nothing when there is none to offer. */
export function didYouMean(wrong: string, valid: readonly string[]): string {
  return valid.length === 0 ? '' : ` Did you mean "${closest(wrong.toLowerCase(), valid)}"?`;
}
