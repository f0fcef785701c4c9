import { isAlias, isMap, isNode, isScalar, type Pair, type YAMLMap } from 'yaml';
import { readDocument, readExpanded } from './document.js';

// Edits replace ranges of the source, because a printed document comes out reflowed. Each function here returns
// undefined for a layout that it cannot edit; compare `unsharedData` to prove that an edit did what was meant.

export interface Entry {
  readonly parent: YAMLMap;
  readonly value: unknown;
  readonly keyStart: number;
  readonly keyEnd: number;
}

/** Sets `key` to a plain word, in the map at `path`. */
export function setScalar(text: string, path: readonly string[], key: string, word: string): string | undefined {
  return setScalars(text, [path], key, word);
}

/** The same in several maps, with one reading of the text. */
export function setScalars(
  text: string,
  paths: readonly (readonly string[])[],
  key: string,
  word: string,
): string | undefined {
  const root = readDocument(text).contents;
  const startOf = (path: readonly string[]): number => entryUnder(root, path)?.keyStart ?? 0;
  // From the end, so that no edit moves the place of another.
  return paths
    .toSorted((a, b) => startOf(b) - startOf(a))
    .reduce<string | undefined>((edited, path) => edited && setIn(edited, root, path, key, word), text);
}

function setIn(text: string, root: unknown, path: readonly string[], key: string, word: string): string | undefined {
  const existing = entryUnder(root, [...path, key])?.value;
  if (isNode(existing) && existing.range) {
    const [start, end] = existing.range;
    const quote = /^["']/.exec(text.slice(start, end))?.[0] ?? '';
    return splice(text, start, end, quote + word + quote);
  }
  const owner = entryUnder(root, path);
  return owner && addEntry(text, owner, `${key}: ${word}`);
}

/** Replaces the scalar entry at `path` with `key`, a map of empty maps, in the style of its surroundings. */
export function replaceWithMap(
  text: string,
  path: readonly string[],
  key: string,
  members: readonly string[],
): string | undefined {
  const entry = findEntry(text, path);
  const owner = findEntry(text, path.slice(0, -1));
  if (!entry || !owner || !isNode(entry.value) || !entry.value.range) return undefined;
  const valueEnd = entry.value.range[1];
  const items = members.map((member) => `${JSON.stringify(member)}: {}`);
  if (items.length === 0) return splice(text, entry.keyStart, valueEnd, `${key}: {}`);
  if (entry.parent.flow) return splice(text, entry.keyStart, valueEnd, `${key}: { ${items.join(', ')} }`);

  const step = column(text, entry.keyStart) - column(text, owner.keyStart);
  const withItems = addLines(text, valueEnd, column(text, entry.keyStart) + step, items);
  return splice(withItems, entry.keyStart, valueEnd, `${key}:`);
}

/** The file's data, with a copy for each alias so that no two places are one object. Undefined if it is not valid. */
export function unsharedData(text: string): unknown {
  const { document, mistakes } = readExpanded(text);
  try {
    return mistakes.length > 0 ? undefined : JSON.parse(JSON.stringify(document.toJS()));
  } catch {
    // A merge has lost its map.
    return undefined;
  }
}

function addEntry(text: string, { value, keyEnd }: Entry, entry: string): string | undefined {
  if (!isNode(value) || !value.range) return undefined;
  const [start, end] = value.range;
  if (isAlias(value)) return splice(text, start, end, `{ <<: *${value.source}, ${entry} }`);
  if (!isMap(value)) {
    const afterColon = text.indexOf(':', keyEnd) + 1;
    return start === end
      ? splice(text, afterColon, afterColon, ` { ${entry} }`)
      : splice(text, start, end, `{ ${entry} }`);
  }
  const first = keyRange(value.items[0])?.[0];
  if (first === undefined) return splice(text, start + 1, end - 1, ` ${entry}${text.slice(start + 1, end - 1) || ' '}`);
  return value.flow ? splice(text, first, first, `${entry}, `) : addLines(text, keyEnd, column(text, first), [entry]);
}

/** Follows only what is written at the path itself: no alias and no merge. */
export function findEntry(text: string, path: readonly string[]): Entry | undefined {
  return entryUnder(readDocument(text).contents, path);
}

function entryUnder(root: unknown, path: readonly string[]): Entry | undefined {
  let entry: Entry | undefined;
  let parent = root;
  for (const step of path) {
    if (!isMap(parent)) return undefined;
    const pair = parent.items.find(({ key }) => isScalar(key) && key.value === step);
    const range = keyRange(pair);
    if (!pair || !range) return undefined;
    entry = { parent, value: pair.value, keyStart: range[0], keyEnd: range[1] };
    parent = pair.value;
  }
  return entry;
}

export function keyRange(pair: Pair | undefined): readonly [number, number, number] | undefined {
  return isNode(pair?.key) ? (pair.key.range ?? undefined) : undefined;
}

/** Adds lines below the one that holds `offset`, so that its comment stays with it. */
export function addLines(text: string, offset: number, indent: number, lines: readonly string[]): string {
  const newline = /\r?\n/.exec(text.slice(offset))?.[0] ?? /\r?\n/.exec(text)?.[0] ?? '\n';
  const lineEnd = offset + text.slice(offset).search(/\r?\n|$/);
  return splice(text, lineEnd, lineEnd, lines.map((line) => newline + ' '.repeat(indent) + line).join(''));
}

export function column(text: string, offset: number): number {
  return offset - (text.lastIndexOf('\n', offset - 1) + 1);
}

export function splice(text: string, start: number, end: number, replacement: string): string {
  return text.slice(0, start) + replacement + text.slice(end);
}
