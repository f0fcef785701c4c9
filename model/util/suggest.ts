import { distance } from 'fastest-levenshtein';

/** The share of a name's characters that may be wrong in a typo. */
const TYPO = 0.4;
/** In a name up to this long, two wrong letters make another word: "resize" and "retire". */
const SHORT = 6;
/** The longest host name. No valid name is longer. */
const LONGEST = 253;

/** ` Did you mean "x"?` for the nearest valid name, or nothing when none is like it. */
export function didYouMean(wrong: string, valid: readonly string[]): string {
  const name = nearestName(wrong, valid);
  return name === undefined ? '' : ` Did you mean "${name}"?`;
}

export function nearestName(wrong: string, valid: readonly string[]): string | undefined {
  if (wrong.length > LONGEST) return undefined;
  const typed = wrong.toLowerCase();
  let best: { name: string; edits: number } | undefined;
  for (const name of valid) {
    const edits = distance(typed, name.toLowerCase());
    if (edits < (best?.edits ?? Infinity) && isAlike(typed, name.toLowerCase(), edits)) best = { name, edits };
  }
  return best?.name;
}

function isAlike(typed: string, name: string, edits: number): boolean {
  const sorted = (text: string): string => text.split('').sort().join('');
  const group = (text: string): string | undefined => /^[a-z]+\./.exec(text)?.[0];
  const length = Math.max(lengthApartFrom(typed, name), lengthApartFrom(name, typed));
  return (
    edits === 0 ||
    (edits === 1 && Math.max(typed.length, name.length) >= 3) ||
    (length > SHORT && edits <= TYPO * length) ||
    // Two letters swapped, a name cut short, or another member of a group such as `memory.`.
    (edits === 2 && sorted(typed) === sorted(name)) ||
    (typed.length >= 3 && name.includes(typed)) ||
    (group(typed) !== undefined && group(typed) === group(name))
  );
}

/** Without the words that both have. A shared prefix does not make "prod-gateway-0" like "prod-worker-0". */
function lengthApartFrom(text: string, other: string): number {
  const words = (each: string): string[] => each.match(/[a-z0-9]+/g) ?? [];
  const shared = new Set(words(other));
  return words(text)
    .filter((word) => !shared.has(word))
    .join('-').length;
}
