import { readdirSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { UsageError } from '../../model/util/errors.js';
import { wildcard } from './host-patterns.js';
import { expandHome, readSshFile } from './local-files.js';

/** One line of an OpenSSH client configuration. */
export interface Setting {
  /** In lower case. */
  readonly keyword: string;
  /** What follows the keyword, as it is written. */
  readonly text: string;
  readonly values: readonly string[];
  readonly file: string;
  /** The `Host` and `Match` lines that it is under: more than one where a block includes a file. */
  readonly conditions: readonly Setting[];
}

const MAX_INCLUDE_DEPTH = 16;

/** The lines of a file and of those that it includes, in the order in which OpenSSH meets them. */
export function settingsIn(file: string, outer: readonly Setting[] = [], depth = 0): Setting[] {
  if (depth > MAX_INCLUDE_DEPTH) throw new UsageError(`${file} includes itself. Take that Include line out.`);
  const settings: Setting[] = [];
  let conditions = outer;
  for (const line of (readSshFile(file) ?? '').split('\n')) {
    const [, keyword, text] = /^(\w+)(?:\s*=\s*|\s+)(.*)$/.exec(line.trim()) ?? [];
    if (keyword === undefined || text === undefined) continue;
    const values = wordsOf(text);
    const setting = { keyword: keyword.toLowerCase(), text, values, file, conditions };
    if (setting.keyword === 'host' || setting.keyword === 'match')
      conditions = [...outer, { ...setting, conditions: outer }];
    else if (setting.keyword !== 'include') settings.push(setting);
    else settings.push(...values.flatMap(includedFiles).flatMap((next) => settingsIn(next, conditions, depth + 1)));
  }
  return settings;
}

/** Splits as OpenSSH does: at spaces outside quotes of either kind, up to a word that begins with `#`. */
export function wordsOf(text: string): string[] {
  const words = text.match(/(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\\.|\S)+/g) ?? [];
  const comment = words.findIndex((word) => word.startsWith('#'));
  return (comment < 0 ? words : words.slice(0, comment)).map((word) =>
    word.replace(
      /"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|\\(["'\\ ])/g,
      (_whole, double?: string, single?: string, escaped?: string) =>
        escaped ?? (double ?? single ?? '').replace(/\\(["'\\])/g, '$1'),
    ),
  );
}

function includedFiles(pattern: string): string[] {
  const isDirectory = (path: string): boolean | undefined => statSync(path, { throwIfNoEntry: false })?.isDirectory();
  let paths = ['/'];
  for (const part of resolve(homedir(), '.ssh', expandHome(pattern)).split('/')) {
    paths = paths.filter(isDirectory).flatMap((directory) => {
      if (!/[*?]/.test(part)) return [join(directory, part)];
      return readdirSync(directory)
        .filter((name) => wildcard(part).test(name) && name.startsWith('.') === part.startsWith('.'))
        .sort()
        .map((name) => join(directory, name));
    });
  }
  return paths.filter((path) => isDirectory(path) === false);
}
