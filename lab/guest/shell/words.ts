import { closeSync, createReadStream, writeFileSync } from 'node:fs';
import { type GuestFiles, reason } from '../files.js';
import type { Context, Sink } from './process.js';

/** Runs one simple command, with its wildcards and redirections, which carry `mark`, worked out on the guest's files. */
export async function runWords(words: readonly string[], mark: string, inherited: Context): Promise<number> {
  const { files } = inherited;
  const context = { ...inherited };
  const rest = words.flatMap((word) => expand(word, mark, files));
  const argv: string[] = [];
  const opened: number[] = [];
  try {
    for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
      const operator = word.startsWith(mark) ? word.slice(mark.length) : undefined;
      const [, variable, value = ''] = argv.length === 0 ? (/^([A-Za-z_]\w*)=(.*)$/s.exec(word) ?? []) : [];
      if (variable) context.env = { ...context.env, [variable]: value };
      else if (operator === undefined) argv.push(word);
      else {
        const target = operator.includes('>&') ? '' : (rest.shift() ?? '');
        try {
          Object.assign(context, redirect(operator, target, context, opened));
        } catch (error) {
          await context.stderr(`bash: line 1: ${target}: ${reason(error)}\n`);
          return 1;
        }
      }
    }
    return argv.length === 0 ? 0 : await context.run(argv, context, 'bash: line 1');
  } finally {
    opened.forEach((descriptor) => closeSync(descriptor));
  }
}

function redirect(operator: string, target: string, context: Context, opened: number[]): Partial<Context> {
  const { files } = context;
  if (operator === '<') {
    files.stat(target);
    const path = files.hostPath(target, 'read');
    return { stdin: { [Symbol.asyncIterator]: () => createReadStream(path)[Symbol.asyncIterator]() } };
  }
  let sink: Sink = operator.endsWith('&1') ? context.stdout : context.stderr;
  if (!operator.includes('>&')) {
    const descriptor = files.open(target, operator.endsWith('>>'));
    opened.push(descriptor);
    sink = (data) =>
      new Promise((resolve) => {
        // The write is synchronous, because the file is closed when the program ends.
        writeFileSync(descriptor, data);
        resolve();
      });
  }
  if (operator.startsWith('&')) return { stdout: sink, stderr: sink };
  return operator.startsWith('2') ? { stderr: sink } : { stdout: sink };
}

function expand(word: string, mark: string, files: GuestFiles): string[] {
  const wildcard = new RegExp(`${mark}([*?])`, 'g');
  if (!word.match(wildcard)) return [word];
  let prefixes = [''];
  for (const part of word.split('/')) {
    const matcher = matcherOf(part, wildcard);
    prefixes = prefixes.flatMap((prefix) => {
      const names = part.match(wildcard) ? namesIn(files, prefix || '.').filter((name) => matcher.test(name)) : [part];
      return names.filter((name) => !name.startsWith('.') || part.startsWith('.')).map((name) => `${prefix}${name}/`);
    });
  }
  const found = prefixes.map((prefix) => prefix.slice(0, -1)).filter((path) => files.find(path));
  return found.length > 0 ? found : [word.replaceAll(mark, '')];
}

/** Matches a whole name. `wildcard` finds the `*` and `?` that count in the pattern, and captures them. */
export function matcherOf(pattern: string, wildcard = /([*?])/): RegExp {
  const parts = pattern.split(wildcard).map((part, index) => {
    if (index % 2 === 0) return escapeRegExp(part);
    return part === '*' ? '.*' : '.';
  });
  return new RegExp(`^${parts.join('')}$`, 's');
}

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

function namesIn(files: GuestFiles, directory: string): string[] {
  try {
    return files.list(directory);
  } catch {
    return [];
  }
}
