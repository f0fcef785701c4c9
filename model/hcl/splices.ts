// Small edits of a file's text, laid out like what is around them.
import { keyText, literal } from './edit.js';
import type { SourceFile } from './places.js';
import { dialectOf, type Sources, type Splice } from './sources.js';
import { type Entry, entryIn, type Expression, referenceOf, type Scalar } from './syntax.js';
import type { Gap, Site } from './values.js';

/** The comma and the comment that may follow the last member on a line. */
export const REST_OF_LINE = /^[ \t]*(,?)[ \t]*(?:(?:#|\/\/).*?|\/\*.*?\*\/[ \t]*)?(?=\r?\n)/;

export function replace(sources: Sources, { file, expression: { start, end } }: Site, value: Scalar): Splice {
  const written = sources.textOf(file).slice(start, end);
  const quote =
    dialectOf(file) === 'yaml' && typeof value === 'string' ? (/^["']/.exec(written)?.[0] ?? '') : undefined;
  return { file, start, end, text: quote === undefined ? literal(value) : `${quote}${String(value)}${quote}` };
}

/** Gives one instance of a block a value of its own, and leaves the expression to the rest. */
export function makeException(sources: Sources, site: Site, value: Scalar): Splice | undefined {
  const { file, expression, instance } = site;
  if (!instance || dialectOf(file) !== 'hcl') return undefined;
  const { start, end } = expression;
  const usual = sources.textOf(file).slice(start, end);
  return {
    file,
    start,
    end,
    text: `lookup({ ${literal(instance.key)} = ${literal(value)} }, ${instance.reference}, ${usual})`,
  };
}

/** The reverse, for an expression of that form. */
export function dropExceptions(sources: Sources, { file, expression, instance }: Site): Splice | undefined {
  if (expression.kind !== 'call' || expression.name !== 'lookup' || !instance) return undefined;
  const [exceptions, key, usual] = expression.items;
  if (exceptions?.kind !== 'object' || referenceOf(key) !== instance.reference || !usual || usual.start < 0)
    return undefined;
  const text = sources.textOf(file);
  const hasComment = /#|\/[/*]/.test(text.slice(expression.start, expression.end));
  return hasComment ? undefined : { ...spanIn(file, expression), text: text.slice(usual.start, usual.end) };
}

/** Writes the argument or member that is missing. `written` is its value, in the file's own syntax. */
export function fill(sources: Sources, { file, container, path }: Gap, written: string): Splice | undefined {
  const dialect = dialectOf(file);
  if (dialect === 'yaml') return undefined;
  const text = sources.textOf(file);
  const isQuoted = dialect === 'json' || container.entries.some(({ start }) => text[start] === '"');
  const sign = dialect === 'json' ? ': ' : ' = ';
  const [name = '', ...inner] = path;
  const key = isQuoted ? literal(name) : keyText(name);
  const value = inner.reduceRight(
    (rest, part) => `{ ${dialect === 'json' ? literal(part) : keyText(part)}${sign}${rest} }`,
    written,
  );
  const insert = (at: number, added: string): Splice => ({ file, start: at, end: at, text: added });

  const last = container.entries.at(-1);
  if (!last) {
    const close = container.end - 1;
    if (!startsLine(text, close)) {
      const isEmpty = text.slice(container.start + 1, close).trim() === '';
      return { file, start: isEmpty ? container.start + 1 : close, end: close, text: ` ${key}${sign}${value} ` };
    }
    return insert(close, `${indentUnit(text)}${key}${sign}${value}${lineEndOf(text)}${indentAt(text, close)}`);
  }
  const anchor = (dialect === 'hcl' && name === 'keep_disk' && entryIn(container, 'server_type')) || last;
  const rest = REST_OF_LINE.exec(text.slice(anchor.end));
  if (!rest || !startsLine(text, anchor.start)) return insert(anchor.end, `, ${key}${sign}${value}`);
  const newLine = lineEndOf(text) + indentAt(text, anchor.start);
  if (dialect === 'json') return insert(anchor.end, `,${newLine}${key}${sign}${value}`);
  // `terraform fmt` aligns the signs of adjacent one-line entries. A longer name gets a paragraph of its own.
  const width = value.includes('\n') ? 0 : alignedWidth(text, anchor);
  const gap = width > 0 && key.length > width ? lineEndOf(text) : '';
  const lines = `${key.padEnd(width)} = ${value}`.replace(/\r?\n/g, lineEndOf(text));
  return insert(anchor.end + rest[0].length, `${gap}${newLine}${lines}${rest[1] ?? ''}`);
}

function alignedWidth(text: string, { start, end, key, value }: Entry): number {
  if (text.slice(start, end).includes('\n')) return 0;
  return key.end - start + text.slice(key.end, value.start).search(/[=:]/) - 1;
}

function spanIn(file: SourceFile, { start, end }: Expression): Omit<Splice, 'text'> {
  return { file, start, end };
}

export function lineEndOf(text: string): string {
  return /\r?\n/.exec(text)?.[0] ?? '\n';
}

export function indentUnit(text: string): string {
  return /^(\t| {2,4})\S/m.exec(text)?.[1] ?? '  ';
}

export function indentAt(text: string, offset: number): string {
  return /^[ \t]*/.exec(text.slice(text.lastIndexOf('\n', offset - 1) + 1, offset))?.[0] ?? '';
}

export function startsLine(text: string, offset: number): boolean {
  return text.slice(text.lastIndexOf('\n', offset - 1) + 1, offset).trim() === '';
}

export function lineAt(text: string, offset: number): number {
  return text.slice(0, offset).split('\n').length;
}
