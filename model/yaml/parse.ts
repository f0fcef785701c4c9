import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, type Pair, type YAMLMap } from 'yaml';
import type { ZodType } from 'zod';
import { decodeText } from '../util/decode.js';
import { messageOf, UsageError } from '../util/errors.js';
import { counted, printable } from '../util/text.js';
import { type Mistake, readExpanded, shownKey } from './document.js';
import { explainIssues, type Path, wordIssue } from './issues.js';
import { checkYamlSize, MOST_MISTAKES } from './limits.js';

/** What editors and pasting leave behind. Each sets off other mistakes, none of which names it. */
const ROOT_CAUSES: readonly (readonly [RegExp, string])[] = [
  [/^<{7} /m, 'a merge conflict starts here. Resolve it first.'],
  [/^```/m, 'this is a Markdown fence. Keep only what is between the fences.'],
  [/\r(?!\n)/, 'lines end in a bare carriage return. Save the file with LF or CRLF.'],
  [/^ *\t[ \t]*[^\s#]/m, 'this line is indented with a tab. Use spaces.'],
  [/^(?: *|[^#"'\n\r\u2028\u2029]*[:-])\u00a0/m, 'this line has a no-break space. Replace it with a plain one.'],
];

/**
 * Reads a YAML file, or throws a UsageError that lists the mistakes with their lines.
 * Keys are always strings, an empty file is an empty map, and the schema's maps should be `z.strictObject`s.
 */
export function parseYamlFile<T>(bytes: Uint8Array, fileName: string, schema: ZodType<T>): T {
  return parseYamlText(decodeText(bytes).text, fileName, schema);
}

export function parseYamlText<T>(text: string, fileName: string, schema: ZodType<T>): T {
  checkYamlSize(Buffer.byteLength(text), fileName);
  if (text.includes('\0')) throw new UsageError(`${fileName} is not a text file. Save it as YAML in UTF-8.`);
  const lines = new LineCounter();
  const { document, mistakes: malformed } = readExpanded(text, lines);
  const refusal = (mistakes: readonly Mistake[]): UsageError =>
    listMistakes(fileName, lines, rootCause(text) ?? mistakes);

  if (malformed.length > 0) throw refusal(malformed);

  const result = schema.safeParse(plainData(document, fileName) ?? {}, { error: wordIssue });
  if (result.success) return result.data;
  const offsetOf = locator(document);
  throw refusal(
    explainIssues(result.error.issues).map(({ path, message }) => ({
      offset: offsetOf(path),
      message: path.length === 0 ? message : `${path.map(String).map(shownKey).join('.')}: ${message}`,
    })),
  );
}

function rootCause(text: string): Mistake[] | undefined {
  const found = ROOT_CAUSES.map(([pattern, message]) => ({ offset: text.search(pattern), message }));
  const causes = found.filter(({ offset }) => offset >= 0);
  return causes.length > 0 ? causes : undefined;
}

function plainData(document: Document, fileName: string): unknown {
  try {
    return document.toJS();
  } catch (error) {
    throw new UsageError(`${fileName} has an alias or a "<<" that cannot be expanded: ${messageOf(error)}.`);
  }
}

/** Finds where a path is written or, for something left out, the nearest key above it. */
function locator(document: Document): (path: Path) => number {
  const indexes = new Map<YAMLMap, Map<unknown, Pair>>();
  const pairsOf = (map: YAMLMap): Map<unknown, Pair> => {
    const index = indexes.get(map) ?? new Map(map.items.map((pair) => [isScalar(pair.key) && pair.key.value, pair]));
    indexes.set(map, index);
    return index;
  };
  return (path) => {
    let node: unknown = document.contents;
    let offset = document.contents?.range?.[0] ?? 0;
    for (const step of path) {
      const pair = isMap(node) ? pairsOf(node).get(step) : undefined;
      const written = isSeq(node) ? node.get(step, true) : pair?.key;
      if (!isNode(written)) break;
      offset = written.range?.[0] ?? offset;
      node = pair ? pair.value : written;
    }
    return offset;
  };
}

function listMistakes(fileName: string, lines: LineCounter, mistakes: readonly Mistake[]): UsageError {
  const listed = new Set(
    mistakes
      .toSorted((a, b) => a.offset - b.offset)
      .map(({ offset, message }) => printable(`  ${fileName}:${lines.linePos(offset).line}: ${message}`)),
  );
  const rest = listed.size > MOST_MISTAKES ? [`  and ${listed.size - MOST_MISTAKES} more.`] : [];
  const shown = [...listed].slice(0, MOST_MISTAKES);
  return new UsageError([`${fileName} has ${counted(listed.size, 'mistake')}:`, ...shown, ...rest].join('\n'));
}
