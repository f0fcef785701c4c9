import { stripVTControlCharacters } from 'node:util';
import { findServerType } from '../hetzner/server-types.js';
import { HIDDEN } from '../util/secrets.js';

const SUMMARY = /(?:^|\s)(?:Error|Warning): (.*)/;
/** What comes before it is a wrapper's prefix, which the following lines have too. */
const PLACE = /^(.*?) {2}on (.+) line \d+(?:, in .*)?:$/;
const BLOCK_HEADER = /^\s*\d+: (?:variable|output|module|provider|resource|data)(?: "[\w-]+")+ \{\}?$/;
const VALUE = /^(\s*│ \S+ is |\s*with \S+ as )(.*)$/;
const MERE_KIND = /^(null|true|false|an? [a-z, ]+|empty \w+|[a-z ]+ with \d+ \w+)\.?$/;
const LOG_ENTRY = /\d{4}-\d\d-\d\dT\S+ \[(?:TRACE|DEBUG|INFO|WARN|ERROR)\]/;
const ADDRESS = /^\s+with \S+,$/;

/** In these errors the quoted text is a value, which may be computed or read from any file. */
const ABOUT_A_VALUE = /function (argument|call)|Duplicate object key|Invalid (JSON|template control) keyword/;
const QUOTED = /(\b(?:function|argument|attribute|element|variable|named|mean)\s+)?"((?:[^"\\]|\\.)*)"(\s+parameter)?/g;

interface Diagnostic {
  readonly lines: string[];
  /** The values that Terraform says it used. */
  readonly used: string[];
  quotesValues: boolean;
}

/**
 * Terraform's output without the source and the values that it quotes. Summary, file, line and explanation stay.
 * An explanation is free text, from a provider or a validation rule, so there the `known` values are hidden.
 */
export function withoutValues(output: string, known: readonly string[]): string {
  const diagnostics = readDiagnostics(output);
  const used = diagnostics.flatMap((diagnostic) => diagnostic.used).filter((value) => value.length >= 3);
  const hide = hider([...used, ...known.filter(isDistinctive)]);
  return diagnostics
    .map(({ lines, quotesValues }) => {
      // Runs of prose are taken whole, because Terraform wraps them in the middle of a value.
      const parts = lines.map((line) => (isStructure(line) ? `\0${line}\0` : line)).join('\n');
      const prose = (text: string): string => (quotesValues ? withoutQuoted(hide(text)) : hide(text));
      return parts.replace(/\0([^\0]*)\0|[^\0]+/g, (text, structure?: string) => structure ?? prose(text));
    })
    .join('\n');
}

/** Without colours, the box around each error, and carriage returns. */
export function unboxed(output: string): string {
  return stripVTControlCharacters(output).replace(/[\r\0]|^(?:[╷╵]|│ ?)/gm, '');
}

function readDiagnostics(output: string): Diagnostic[] {
  let current: Diagnostic = { lines: [], used: [], quotesValues: false };
  const diagnostics = [current];
  let excerptAt: number | undefined;
  let isLog = false;
  for (const line of unboxed(output).split('\n')) {
    if (excerptAt !== undefined && line.slice(excerptAt).trim() !== '') {
      readExcerptLine(line.slice(excerptAt), current);
      continue;
    }
    excerptAt = undefined;
    // TF_LOG's entries repeat the arguments, and the providers' requests.
    isLog = LOG_ENTRY.test(line) || (isLog && !/^(Error|Warning): /.test(line));
    if (isLog) continue;
    const summary = SUMMARY.exec(line)?.[1];
    if (summary !== undefined)
      diagnostics.push((current = { lines: [], used: [], quotesValues: ABOUT_A_VALUE.test(summary) }));
    const [, prefix, file = ''] = PLACE.exec(line) ?? [];
    if (prefix !== undefined) {
      excerptAt = prefix.length;
      // A variables file holds nothing but values.
      current.quotesValues ||= !/\.(tf|tofu)(\.json)?$/.test(file);
    }
    current.lines.push(line);
  }
  return diagnostics.filter(({ lines }) => lines.length > 0);
}

/** Keeps a block's header and the names of the values, which tell what the error is about. */
function readExcerptLine(line: string, { lines, used }: Diagnostic): void {
  const [, name, value = ''] = VALUE.exec(line) ?? [];
  if (BLOCK_HEADER.test(line) || (name !== undefined && MERE_KIND.test(value))) {
    lines.push(line);
  } else if (name !== undefined) {
    lines.push(name + HIDDEN);
    used.push(value.replace(/^"(.*)"[.,]?$/, '$1'));
  }
}

function isStructure(line: string): boolean {
  return [PLACE, BLOCK_HEADER, ADDRESS].some((pattern) => pattern.test(line)) || /^\s*│ \S+ is \*+$/.test(line);
}

function withoutQuoted(text: string): string {
  return text.replace(QUOTED, (whole, before: string | undefined, value: string, after: string | undefined) =>
    (before ?? after) !== undefined || /^(\W{0,3}|heredoc)$/.test(value) ? whole : `"${HIDDEN}"`,
  );
}

/** Hiding a short word or number would garble the explanation. */
function isDistinctive(value: string): boolean {
  return value.length >= 8 || (value.length >= 4 && !/^([a-z]+|\d{4})$/i.test(value));
}

/** Hides each value, each line of one, and each part of one that is no ordinary word; in any case and however wrapped. */
function hider(values: readonly string[]): (text: string) => string {
  const forms = values
    .filter((value) => !findServerType(value))
    .flatMap((value) => [value, unescaped(value), JSON.stringify(value).slice(1, -1)])
    .flatMap((value) => [value, ...value.split('\n').filter((line) => isDistinctive(line.trim()))])
    .map((value) => value.toLowerCase().replace(/\s+/g, ''))
    .filter((value) => /[\p{L}\p{N}]/u.test(value) || value.length >= 8);
  const secrets = [...new Set(forms)];
  const everything = secrets.join('\n');
  const isPart = (word: string): boolean => !/^[A-Z]?[a-z]+$/.test(word) && everything.includes(word.toLowerCase());
  return (text) => hideWhole(text, secrets).replace(/[A-Za-z\d]{6,}/g, (word) => (isPart(word) ? HIDDEN : word));
}

/** `secrets` are in lower case, without white space. */
function hideWhole(text: string, secrets: readonly string[]): string {
  const visible = [...text.matchAll(/\S/gu)];
  const offsets = visible.flatMap(({ 0: character, index }) =>
    Array<number>(character.toLowerCase().length).fill(index),
  );
  const packed = text.toLowerCase().replace(/\s+/g, '');
  const characters = text.split('');
  const isInWord = (offset: number): boolean => /[A-Za-z\d]/.test(text.charAt(offset));
  for (const secret of secrets) {
    for (let at = packed.indexOf(secret); at >= 0; at = packed.indexOf(secret, at + 1)) {
      const [start = 0, last = 0] = [offsets[at], offsets[at + secret.length - 1]];
      const isChance = secret.length < 8 && (isInWord(start - 1) || isInWord(last + 1));
      if (!isChance) characters.fill('\0', start, last + 1);
    }
  }
  return characters.join('').replace(/\0+/g, HIDDEN);
}

function unescaped(value: string): string {
  return value.replace(
    /\\(?:u([\da-f]{4})|(.))|([$%])\3(?=\{)/gi,
    (_, code?: string, letter?: string, sign?: string) => {
      if (code !== undefined) return String.fromCharCode(parseInt(code, 16));
      return sign ?? (letter !== undefined && 'nrt'.includes(letter) ? '\n' : (letter ?? ''));
    },
  );
}
