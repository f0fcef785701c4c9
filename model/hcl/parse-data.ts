// JSON and YAML in the shape of HCL: .tf.json, .tfvars.json, and what jsondecode and yamldecode read.
import { isMap, isNode, isScalar, isSeq, parseDocument } from 'yaml';
import type { ParseHcl } from './parse.js';
import { type Block, type Entry, type Expression, keyOf, type Scalar } from './syntax.js';

/** How many labels each kind of block has, of those that a server's type can pass through. */
const LABELS = new Map(Object.entries({ resource: 2, module: 1, variable: 1, output: 1, locals: 0, lifecycle: 0 }));
/** What is inside a string has no place of its own in the file. */
const NOWHERE = { start: -1, end: -1 };

/** With `parseHcl`, strings are templates, as in a .tf.json. */
export function parseData(text: string, parseHcl?: ParseHcl): Expression {
  const convert = (node: unknown): Expression => {
    const [start = -1, end = -1] = (isNode(node) && node.range) || [];
    if (isSeq(node)) return { start, end, kind: 'tuple', items: node.items.map(convert) };
    if (isMap(node)) {
      const entries = node.items.map((pair): Entry => {
        const [key, value] = [convert(pair.key), convert(pair.value)];
        return { start: key.start, end: value.end, key, value };
      });
      return { start, end, kind: 'object', entries };
    }
    if (!isScalar(node)) return { start, end, kind: 'call', name: '', items: [] };
    const value = node.value as Scalar;
    if (!parseHcl || typeof value !== 'string' || !value.includes('${')) return { start, end, kind: 'literal', value };
    return { ...embedded(`"${value}"`, parseHcl), start, end };
  };
  return convert(parseDocument(text, { uniqueKeys: false }).contents);
}

/** An expression that a JSON file holds as a string. */
export function embedded(source: string, parseHcl: ParseHcl): Expression {
  const unplaced = JSON.stringify(
    parseHcl(`x = ${source}\n`).entries[0]?.value ?? { kind: 'call', name: '', items: [] },
  );
  return JSON.parse(unplaced, (key, value: unknown) =>
    key in NOWHERE && typeof value === 'number' ? -1 : value,
  ) as Expression;
}

/** The blocks that an object of a .tf.json stands for. */
export function asBlock(object: Expression, header = ''): Block {
  const entries = object.kind === 'object' ? object.entries : [];
  const blocks = entries.flatMap((entry) => {
    const type = keyOf(entry) ?? '';
    const labels = LABELS.get(type);
    return labels === undefined ? [] : blocksIn(entry.value, type, labels);
  });
  return { start: object.start, end: object.end, header, entries, blocks };
}

function blocksIn(value: Expression, header: string, labels: number): Block[] {
  if (value.kind === 'tuple') return value.items.flatMap((item) => blocksIn(item, header, labels));
  if (value.kind !== 'object') return [];
  if (labels === 0) return [asBlock(value, header)];
  return value.entries.flatMap((entry) => blocksIn(entry.value, `${header} ${keyOf(entry) ?? ''}`, labels - 1));
}
