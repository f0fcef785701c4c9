import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import type { Process, Program } from '../shell/process.js';
import { readAll } from '../shell/streams.js';
import { escapeRegExp } from '../shell/words.js';

export const cat: Program = (process) =>
  process.each(orStdin(process.options('').operands), '%', async (path) => {
    for await (const chunk of contents(process, path)) await process.context.stdout(chunk);
  });

export const cmp: Program = async (process) => {
  const options = process.options('s,silent,quiet');
  const files: Buffer[] = [];
  if (options.operands.length !== 2) process.fail('two files are required', 2);
  const failed = await process.each(options.operands, '%', async (path) =>
    files.push(await readAll(contents(process, path))),
  );
  const [first, second] = files;
  if (failed || !first || !second) return 2;
  if (first.equals(second)) return 0;
  if (!options.has('s')) process.print(`${options.operands.join(' ')} differ`);
  return 1;
};

export const echo: Program = async ({ args, context }) => {
  await context.stdout(args[0] === '-n' ? args.slice(1).join(' ') : `${args.join(' ')}\n`);
  return 0;
};

export const head: Program = (process) =>
  slice(process, (count) => [0, count.startsWith('-') && Number(count) === 0 ? Infinity : Number(count)]);

export const tail: Program = (process) =>
  slice(process, (count) => {
    if (count.startsWith('+')) return [Math.max(Number(count) - 1, 0), Infinity];
    return [-Math.abs(Number(count)) || Infinity, Infinity];
  });

export const sha256sum: Program = (process) =>
  process.each(orStdin(process.options('').operands), '%', async (path) => {
    const hash = createHash('sha256');
    for await (const chunk of contents(process, path)) hash.update(chunk);
    process.print(`${hash.digest('hex')}  ${path}`);
  });

export const wc: Program = (process) => {
  const options = process.options('l,lines c,bytes');
  if (options.has('l') === options.has('c')) process.fail('the lab has only -l or -c');
  return process.each(orStdin(options.operands), '%', async (path) => {
    const data = await readAll(contents(process, path));
    const count = options.has('c') ? data.length : data.toString('latin1').split('\n').length - 1;
    process.print(path === '-' ? String(count) : `${count} ${path}`);
  });
};

export const grep: Program = async (process) => {
  const options = process.options('E F i v q c l h H o r,R e=');
  const patterns = options.has('e') ? options.values('e') : options.operands.splice(0, 1);
  if (patterns.length === 0) process.fail('a pattern is required', 2);
  const sources = patterns.map((pattern) => {
    if (options.has('F')) return escapeRegExp(pattern);
    // In a basic expression, these characters mean the opposite with and without a backslash.
    return options.has('E')
      ? pattern
      : pattern.replace(/(\\?)([|(){}+?])/g, (_, was, it) => `${was ? '' : '\\'}${it as string}`);
  });
  const pattern = new RegExp(sources.join('|').replaceAll('[:space:]', '\\s'), options.has('i') ? 'gi' : 'g');
  const showsNames = options.has('H') || (!options.has('h') && (options.has('r') || options.operands.length > 1));
  let matches = 0;
  const search = async (path: string): Promise<void> => {
    const all = linesOf(await readAll(contents(process, path))).map((line) => line.toString().replace(/\n$/, ''));
    const found = all.filter((line) => line.search(pattern) >= 0 !== options.has('v'));
    matches += found.length;
    if (options.has('q')) return;
    if (options.has('l')) {
      if (found.length > 0) process.print(path);
      return;
    }
    const shown = options.has('o') ? found.flatMap((line) => line.match(pattern) ?? []) : found;
    for (const line of options.has('c') ? [found.length] : shown)
      process.print(`${showsNames ? `${path}:` : ''}${line}`);
  };
  const failed = await process.each(orStdin(options.operands), '%', async (path) => {
    if (!options.has('r') || path === '-') return search(path);
    for (const entry of process.files.walk(path)) if (entry.stats.isFile()) await search(entry.path);
  });
  return failed ? 2 : Number(matches === 0);
};

/** A file's bytes, or stdin's. */
export function contents({ files, context }: Process, path: string): AsyncIterable<Buffer> {
  return path === '-' || path === '/dev/stdin' ? context.stdin : createReadStream(files.hostPath(path, 'read'));
}

function orStdin(operands: string[]): string[] {
  return operands.length > 0 ? operands : ['-'];
}

function slice(process: Process, rangeOf: (count: string) => [start: number, end: number]): Promise<number> {
  const args = process.args.map((word, index) => (index === 0 ? word.replace(/^-(\d+)$/, '-n$1') : word));
  const options = process.options('c,bytes= n,lines=', args);
  const count = options.value('c') ?? options.value('n') ?? '10';
  if (!/^[+-]?\d+$/.test(count)) process.fail(`invalid number of ${options.has('c') ? 'bytes' : 'lines'}: '${count}'`);
  const range = rangeOf(count);
  return process.each(orStdin(options.operands), "cannot open '%' for reading", async (path) => {
    const data = await readAll(contents(process, path));
    if (options.operands.length > 1) process.print(`${path === options.operands[0] ? '' : '\n'}==> ${path} <==`);
    await process.context.stdout(
      options.has('c') ? data.subarray(...range) : Buffer.concat(linesOf(data).slice(...range)),
    );
  });
}

/** Each line keeps its line end. */
function linesOf(data: Buffer): Buffer[] {
  const lines: Buffer[] = [];
  for (let start = 0, end; start < data.length; start = end) {
    end = data.indexOf('\n', start) + 1 || data.length;
    lines.push(data.subarray(start, end));
  }
  return lines;
}
