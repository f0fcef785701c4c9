// Adds and removes the members of a written list or map, laid out like the others.
import type { SourceFile } from './places.js';
import { dialectOf, type Sources, type Splice } from './sources.js';
import { indentAt, lineEndOf, REST_OF_LINE, startsLine } from './splices.js';
import type { Span } from './syntax.js';

/** Undefined in YAML. `written` is in the file's own syntax. */
export function appendItem(
  sources: Sources,
  file: SourceFile,
  tuple: Span & { readonly items: readonly Span[] },
  written: string,
): Splice | undefined {
  if (dialectOf(file) === 'yaml') return undefined;
  const text = sources.textOf(file);
  const last = tuple.items.at(-1);
  if (!last) {
    const at = text.indexOf('[', tuple.start) + 1;
    return { file, start: at, end: at, text: written };
  }
  const rest = REST_OF_LINE.exec(text.slice(last.end));
  if (!rest || !startsLine(text, last.start)) return { file, start: last.end, end: last.end, text: `, ${written}` };
  const [line, comma] = rest;
  const added = `${comma ? '' : ','}${line}${lineEndOf(text)}${indentAt(text, last.start)}${written}${comma ?? ''}`;
  return { file, start: last.end, end: last.end + line.length, text: added };
}

/** Takes one of `members` out of `whole`, with the comment at its end. */
export function removeMember(
  sources: Sources,
  file: SourceFile,
  whole: Span,
  members: readonly Span[],
  position: number,
): Splice | undefined {
  const text = sources.textOf(file);
  const [previous, own, next] = [members[position - 1], members[position], members[position + 1]];
  if (!own || dialectOf(file) === 'yaml') return undefined;
  const cut = (start: number, end: number): Splice => ({ file, start, end, text: '' });
  if (!previous && !next) {
    const around = text.slice(whole.start, own.start) + text.slice(own.end, whole.end);
    if (/^[[{][\s,]*[\]}]$/.test(around)) return cut(whole.start + 1, whole.end - 1);
  }
  const rest = REST_OF_LINE.exec(text.slice(own.end));
  // JSON allows no comma after its last member.
  if (rest && startsLine(text, own.start) && (next || dialectOf(file) === 'hcl')) {
    return cut(text.slice(0, own.start).search(/\r?\n[ \t]*$/), own.end + rest[0].length);
  }
  if (next) return cut(own.start, next.start);
  return previous
    ? cut(previous.end, own.end)
    : cut(own.start, own.end + (/^\s*,/.exec(text.slice(own.end))?.[0].length ?? 0));
}
