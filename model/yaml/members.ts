// Adds and removes whole entries of a map. As in splice.ts, undefined stands for a layout that cannot be edited.
import { isCollection, isMap, isNode, isPair, stringify } from 'yaml';
import { addLines, column, type Entry, findEntry, keyRange, splice } from './splice.js';

/** Data as YAML, on one line. */
export function inline(data: unknown): string {
  return stringify(data, { collectionStyle: 'flow', lineWidth: 0, aliasDuplicateObjects: false }).trim();
}

/** Adds an entry at the end of the map at `path`, in the style of the entries that it has. */
export function appendEntry(text: string, path: readonly string[], key: string, data: object): string | undefined {
  const owner = findEntry(text, path);
  const map = owner?.value;
  if (!owner || !isMap(map) || !map.range) return undefined;
  const name = JSON.stringify(key);
  const entry = `${name}: ${inline(data)}`;
  const last = map.items.at(-1);
  const lastStart = keyRange(last)?.[0];
  if (lastStart === undefined) {
    const [start, end] = map.range;
    if (owner.parent.flow) return splice(text, start, end, `{ ${entry} }`);
    const added = addLines(text, end, column(text, owner.keyStart) + indentStep(text), [entry]);
    return splice(added, text.indexOf(':', owner.keyEnd) + 1, end, '');
  }
  const end = endOf(text, last);
  if (map.flow) return splice(text, end, end, `, ${entry}`);
  const isSpeltOut = Object.keys(data).length > 0 && map.items.some(({ value }) => isMap(value) && !value.flow);
  const block = stringify({ entry: data }, { indent: indentStep(text), lineWidth: 0, aliasDuplicateObjects: false });
  const lines = isSpeltOut ? [`${name}:`, ...block.trimEnd().split('\n').slice(1)] : [entry];
  return addLines(text, end, column(text, lastStart), lines);
}

/** Writes a top-level `key: word` above the key `next`, and above the comments that introduce that one. */
export function insertAbove(text: string, next: string, key: string, word: string): string | undefined {
  const entry = findEntry(text, [next]);
  if (!entry) return undefined;
  if (entry.parent.flow) return splice(text, entry.keyStart, entry.keyStart, `${key}: ${word}, `);
  const { items } = entry.parent;
  const previous = items[items.findIndex((pair) => keyRange(pair)?.[0] === entry.keyStart) - 1];
  const indent = column(text, entry.keyStart);
  return addLines(text, endOf(text, previous ?? items.at(-1)), indent, [`${key}: ${word}`]);
}

/** Removes the entry at `path`. The comment at its end goes with it, unless it is to be kept. */
export function removeEntry(text: string, path: readonly string[], { keepComment = false } = {}): string | undefined {
  const [entry, owner] = [findEntry(text, path), findEntry(text, path.slice(0, -1))];
  if (!entry || !owner) return undefined;
  const { parent, keyStart } = entry;
  const position = parent.items.findIndex((pair) => keyRange(pair)?.[0] === keyStart);
  const end = endOf(text, parent.items[position]);
  if (parent.flow) return removeInline(text, entry, position, end);

  const rest = /^[^\r\n]*/.exec(text.slice(end))?.[0] ?? '';
  const lineBreak = text.slice(0, keyStart).search(/\r?\n *$/);
  if (lineBreak < 0) return undefined;
  const without =
    keepComment && rest.includes('#')
      ? splice(text, keyStart, end + rest.indexOf('#'), '')
      : splice(text, lineBreak, end + rest.length, '');
  const afterColon = text.indexOf(':', owner.keyEnd) + 1;
  return parent.items.length > 1 ? without : splice(without, afterColon, afterColon, ' {}');
}

function removeInline(text: string, { parent, keyStart }: Entry, position: number, end: number): string | undefined {
  const next = keyRange(parent.items[position + 1])?.[0];
  if (next !== undefined) return splice(text, keyStart, next, '');
  if (position > 0) return splice(text, endOf(text, parent.items[position - 1]), end, '');
  return parent.range ? splice(text, parent.range[0], parent.range[1], '{}') : undefined;
}

/** Where the last value in it ends. The library's own range of a block takes in the comments below it. */
function endOf(text: string, node: unknown): number {
  if (isPair(node)) {
    const [start, end] = (isNode(node.value) && node.value.range) || [];
    if (start !== end) return endOf(text, node.value);
    const keyEnd = keyRange(node)?.[1] ?? 0;
    return keyEnd + (/^ *:/.exec(text.slice(keyEnd))?.[0].length ?? 0);
  }
  if (isCollection(node) && !node.flow) return endOf(text, node.items.at(-1));
  return text.slice(0, isNode(node) ? node.range?.[1] : 0).trimEnd().length;
}

function indentStep(text: string): number {
  return /^( +)[^\s#-]/m.exec(text)?.[1]?.length ?? 2;
}
