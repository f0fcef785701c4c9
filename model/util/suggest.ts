import { distance } from 'fastest-levenshtein';

/** The share of a name's characters that may be wrong in a slip. */
const SLIP = 0.4;
/** A host name's length, which nothing that we name exceeds. */
const LONGEST = 253;

/** ` Did you mean "x"?` for the nearest valid name, or nothing when none is like it. */
export function didYouMean(wrong: string, valid: readonly string[]): string {
  if (wrong.length > LONGEST) return '';
  const typed = wrong.toLowerCase();
  let best: { name: string; edits: number } | undefined;
  for (const name of valid) {
    const edits = distance(typed, name.toLowerCase());
    if (edits < (best?.edits ?? Infinity) && isAlike(typed, name.toLowerCase(), edits)) best = { name, edits };
  }
  return best ? ` Did you mean "${best.name}"?` : '';
}

function isAlike(typed: string, name: string, edits: number): boolean {
  const sorted = (text: string): string => text.split('').sort().join('');
  const group = (text: string): string | undefined => /^[a-z]+\./.exec(text)?.[0];
  return (
    edits <= SLIP * Math.max(typed.length, name.length) ||
    // Two letters swapped, a name cut short, or another member of a group such as `memory.`.
    (edits === 2 && sorted(typed) === sorted(name)) ||
    (typed.length >= 3 && name.includes(typed)) ||
    (group(typed) !== undefined && group(typed) === group(name))
  );
}
