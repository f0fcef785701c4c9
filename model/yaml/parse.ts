import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from 'yaml';
import type { ZodType } from 'zod';
import { decodeText } from '../util/decode.js';
import { messageOf, UsageError } from '../util/errors.js';
import { counted, printable } from '../util/text.js';
import { explainIssues, type Path, wordIssue } from './issues.js';

interface Mistake {
  readonly offset: number;
  readonly message: string;
}

/** What editors and pasting leave behind. Each sets off other mistakes, none of which names it. */
const ROOT_CAUSES: readonly (readonly [RegExp, string])[] = [
  [/^<{7} /m, 'a merge conflict starts here. Resolve it first.'],
  [/^```/m, 'this is a Markdown fence. Keep only what is between the fences.'],
  [/\r(?!\n)/, 'lines end in a bare carriage return. Save the file with LF or CRLF.'],
  [/^ *\t[ \t]*[^\s#]/m, 'this line is indented with a tab. Use spaces.'],
  [/^(?: *|[^#"'\n]*[:-])\u00a0/m, 'this line has a no-break space. Replace it with a plain one.'],
];

/**
 * Reads a YAML file, or throws a UsageError that lists every mistake with its line.
 * Keys are always strings, an empty file is an empty map, and the schema's maps should be `z.strictObject`s.
 */
export function parseYamlFile<T>(bytes: Uint8Array, fileName: string, schema: ZodType<T>): T {
  return parseYamlText(decodeText(bytes).text, fileName, schema);
}

export function parseYamlText<T>(text: string, fileName: string, schema: ZodType<T>): T {
  if (text.includes('\0')) throw new UsageError(`${fileName} is not a text file. Save it as YAML in UTF-8.`);
  const lines = new LineCounter();
  const document = readDocument(text, lines);
  const refusal = (mistakes: readonly Mistake[]): UsageError =>
    listMistakes(fileName, lines, rootCause(text) ?? mistakes);

  const malformed = syntaxMistakes(document, text);
  if (malformed.length > 0) throw refusal(malformed);

  const result = schema.safeParse(plainData(document, fileName) ?? {}, { error: wordIssue });
  if (result.success) return result.data;
  throw refusal(
    explainIssues(result.error.issues).map(({ path, message }) => ({
      offset: offsetOf(document, path),
      message: path.length === 0 ? message : `${path.map(String).join('.')}: ${message}`,
    })),
  );
}

/** The one way that we read YAML, so that an edit sees the same document as validation does. */
export function readDocument(text: string, lineCounter?: LineCounter): Document.Parsed {
  return parseDocument(text, { lineCounter, stringKeys: true, merge: true, prettyErrors: false });
}

function rootCause(text: string): Mistake[] | undefined {
  const found = ROOT_CAUSES.map(([pattern, message]) => ({ offset: text.search(pattern), message }));
  const causes = found.filter(({ offset }) => offset >= 0);
  return causes.length > 0 ? causes : undefined;
}

function syntaxMistakes(document: Document.Parsed, text: string): Mistake[] {
  const mistakes = [...document.errors, ...document.warnings].map(({ code, message, pos: [offset] }) => {
    if (code === 'MULTIPLE_DOCS') return { offset, message: 'a second YAML document starts here. Keep only one.' };
    if (code !== 'DUPLICATE_KEY') return { offset, message: `${message}.` };
    const key = /^[^:\r\n]*/.exec(text.slice(offset))?.[0] ?? '';
    return { offset, message: `the key ${key} is given twice. Keep one.` };
  });
  visit(document, {
    Alias(_, alias) {
      if (alias.resolve(document)) return;
      mistakes.push({ offset: alias.range?.[0] ?? 0, message: `*${alias.source} has no &${alias.source} above it.` });
    },
    Pair(_, { key }) {
      // Zod drops this key without a word.
      if (!isScalar(key) || key.value !== '__proto__') return;
      mistakes.push({ offset: key.range?.[0] ?? 0, message: '"__proto__" cannot be a key.' });
    },
  });
  return mistakes;
}

function plainData(document: Document.Parsed, fileName: string): unknown {
  try {
    return document.toJS();
  } catch (error) {
    throw new UsageError(`${fileName} has an alias or a "<<" that cannot be expanded: ${messageOf(error)}.`);
  }
}

/** Where the path is written or, for something left out, the nearest key above it. */
function offsetOf(document: Document.Parsed, path: Path): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range[0] ?? 0;
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    const written = isSeq(node) ? node.get(step, true) : pair?.key;
    if (!isNode(written)) break;
    offset = written.range?.[0] ?? offset;
    node = pair ? pair.value : written;
  }
  return offset;
}

function listMistakes(fileName: string, lines: LineCounter, mistakes: readonly Mistake[]): UsageError {
  const listed = new Set(
    mistakes
      .toSorted((a, b) => a.offset - b.offset)
      .map(({ offset, message }) => printable(`  ${fileName}:${lines.linePos(offset).line}: ${message}`)),
  );
  return new UsageError([`${fileName} has ${counted(listed.size, 'mistake')}:`, ...listed].join('\n'));
}
