import type { Stats } from 'node:fs';
import { posix } from 'node:path';
import type { Program } from '../shell/process.js';
import { matcherOf } from '../shell/words.js';
import { columns, roundedUp, shortTime } from './format.js';

export const ls: Program = async (process) => {
  const { files } = process;
  const options = process.options('1 l a,all A,almost-all d,directory h,human-readable t');
  const paths = options.operands.length > 0 ? options.operands : ['.'];
  const failed = await process.each(paths, "cannot access '%'", (path) => {
    const isListed = files.stat(path).isDirectory() && !options.has('d');
    const names = isListed ? [...(options.has('a') ? ['.', '..'] : []), ...files.list(path)] : [path];
    const entries = names
      .filter((name) => !isListed || !name.startsWith('.') || options.has('a') || options.has('A'))
      .map((name) => ({ name, stats: files.stat(isListed ? `${path}/${name}` : name) }));
    if (options.has('t')) entries.sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs);
    if (isListed && paths.length > 1) process.print(`${path}:`);
    if (!options.has('l')) return process.print(...entries.map(({ name }) => name));
    if (isListed) process.print(`total ${entries.reduce((sum, { stats }) => sum + allocated(stats) / 1024, 0)}`);
    const rows = entries.map(({ name, stats }) => {
      const size = options.has('h') ? roundedUp(stats.size) : String(stats.size);
      return [permissions(stats), '1 root root', size, shortTime(stats.mtime).slice(0, -3), name];
    });
    return process.print(...columns(rows, (index) => index === 2));
  });
  return failed * 2;
};

export const stat: Program = (process) => {
  const options = process.options('c,format= L,dereference');
  const format = options.value('c') ?? '  File: %n\n  Size: %s\t%F\nAccess: (0%a/%A)  Uid: (%u/%U)   Gid: (%g/%G)';
  return process.each(options.operands, "cannot statx '%'", (path) => {
    const stats = process.files.stat(path);
    const fields: Record<string, string | number> = {
      n: path,
      s: stats.size,
      a: (stats.mode & 0o777).toString(8),
      A: permissions(stats),
      F: stats.isDirectory() ? 'directory' : `regular ${stats.size === 0 ? 'empty ' : ''}file`,
      Y: Math.floor(stats.mtimeMs / 1000),
      ...{ u: 0, g: 0, U: 'root', G: 'root', '%': '%' },
    };
    process.print(format.replace(/%(.)/g, (_, letter: string) => String(fields[letter] ?? '?')));
  });
};

export const du: Program = (process) => {
  const options = process.options(
    's,summarize b,bytes k m h,human-readable x,one-file-system apparent-size B,block-size=',
  );
  const isApparent = options.has('b') || options.has('apparent-size');
  const unit = Number(options.value('B') ?? (options.has('b') ? 1 : options.has('m') ? 2 ** 20 : 1024));
  const sizeOf = (path: string): number =>
    [...process.files.walk(path)].reduce((sum, { stats }) => sum + (isApparent ? stats.size : allocated(stats)), 0);
  return process.each(options.operands.length > 0 ? options.operands : ['.'], "cannot access '%'", (root) => {
    for (const { path, stats, depth } of [...process.files.walk(root)].reverse()) {
      if (depth > 0 && (options.has('s') || !stats.isDirectory())) continue;
      process.print(`${options.has('h') ? roundedUp(sizeOf(path)) : Math.ceil(sizeOf(path) / unit)}\t${path}`);
    }
  });
};

/** This `find` supports only tests that are joined by "and", and one output format. */
export const find: Program = (process) => {
  const rest = [...process.args];
  const roots: string[] = [];
  while (rest[0]?.startsWith('-') === false) roots.push(...rest.splice(0, 1));
  const tests: ((entry: { path: string; stats: Stats; depth: number }) => boolean)[] = [];
  let format = '%p\\n';
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const value =
      word.startsWith('-print') && word !== '-printf'
        ? ''
        : (rest.shift() ?? process.fail(`missing argument to \`${word}'`));
    if (word === '-name') tests.push(({ path }) => matcherOf(value).test(posix.basename(path)));
    else if (word === '-type') tests.push(({ stats }) => value === (stats.isDirectory() ? 'd' : 'f'));
    else if (word === '-maxdepth') tests.push(({ depth }) => depth <= Number(value));
    else if (word === '-mindepth') tests.push(({ depth }) => depth >= Number(value));
    else if (word === '-printf') format = value;
    else if (word === '-print0') format = '%p\\0';
    else if (word !== '-print') process.fail(`unknown predicate \`${word}'`);
  }
  return process.each(roots.length > 0 ? roots : ['.'], "'%'", async (root) => {
    for (const entry of process.files.walk(root)) {
      if (!tests.every((passes) => passes(entry))) continue;
      const { path, stats } = entry;
      const fields: Record<string, string> = {
        ...{ '%p': path, '%f': posix.basename(path), '%s': String(stats.size) },
        ...{ '\\n': '\n', '\\t': '\t', '\\0': '\0' },
      };
      await process.context.stdout(format.replace(/[%\\]./g, (code) => fields[code] ?? code));
    }
  });
};

export const test: Program = (process) => {
  const args = process.name === '[' ? process.args.slice(0, -1) : process.args;
  const holds = ([first, second, third, ...rest]: readonly string[]): boolean => {
    if (second === undefined) return Boolean(first);
    if (third !== undefined && rest.length === 0 && ['=', '!='].includes(second))
      return (first === third) === (second === '=');
    if (first === '!') return !holds(third === undefined ? [second] : [second, third, ...rest]);
    if (third !== undefined) process.fail('too many arguments', 2);
    const stats = process.files.find(second);
    const answers: Record<string, unknown> = {
      ...{ '-n': second, '-z': !second, '-e': stats, '-f': stats?.isFile(), '-d': stats?.isDirectory() },
      ...{
        '-s': stats?.size,
        '-x': stats && stats.mode & 0o111,
        '-r': stats && (process.isRoot || stats.mode & 0o004),
      },
    };
    if (first === undefined || !Object.hasOwn(answers, first))
      return process.fail(`'${first ?? ''}': unary operator expected`, 2);
    return Boolean(answers[first]);
  };
  return holds(args) ? 0 : 1;
};

function allocated({ size }: Stats): number {
  return Math.ceil(size / 4096) * 4096;
}

function permissions(stats: Stats): string {
  const rights = 'rwxrwxrwx'.replace(/./g, (letter, index: number) => (stats.mode & (0o400 >> index) ? letter : '-'));
  return `${stats.isDirectory() ? 'd' : '-'}${rights}`;
}
