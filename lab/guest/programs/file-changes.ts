import { closeSync, utimesSync, writeFileSync } from 'node:fs';
import { posix } from 'node:path';
import { fileError } from '../files.js';
import type { Options, Process, Program } from '../shell/process.js';
import { readAll } from '../shell/streams.js';
import { contents } from './text.js';

export const tee: Program = async (process) => {
  const options = process.options('a,append');
  const descriptors: number[] = [];
  const open = (path: string): number => descriptors.push(process.files.open(path, options.has('a')));
  const code = options.operands.length > 0 ? await process.each(options.operands, '%', open) : 0;
  try {
    for await (const chunk of process.context.stdin) {
      for (const descriptor of descriptors) writeFileSync(descriptor, chunk);
      await process.context.stdout(chunk);
    }
  } finally {
    for (const descriptor of descriptors) closeSync(descriptor);
  }
  return code;
};

export const touch: Program = (process) =>
  process.each(process.options('').operands, "cannot touch '%'", (path) => {
    if (!process.files.find(path)) closeSync(process.files.open(path, true));
    utimesSync(process.files.hostPath(path, 'write'), new Date(), new Date());
  });

export const mkdir: Program = (process) => {
  const options = process.options('p,parents m,mode=');
  const mode = modeAfter(process, options.value('m') ?? '755', 0o777);
  return process.each(options.operands, "cannot create directory '%'", (path) => {
    if (options.has('p')) process.files.makeDirectories(path, mode);
    else process.files.makeDirectory(path, mode);
  });
};

export const chmod: Program = (process) => {
  const { files } = process;
  const options = process.options('R,recursive');
  const [mode = '', ...paths] = options.operands;
  return process.each(paths, "cannot access '%'", (root) => {
    for (const { path, stats } of options.has('R') ? files.walk(root) : [{ path: root, stats: files.stat(root) }]) {
      files.chmod(path, modeAfter(process, mode, stats.mode));
    }
  });
};

export const rm: Program = (process) => {
  const { files } = process;
  const options = process.options('f,force r,R,recursive');
  if (options.has('f') && options.operands.length === 0) return 0;
  return process.each(options.operands, "cannot remove '%'", (path) => {
    if (path !== '' && files.resolve(path) === '/') process.fail("it is dangerous to operate recursively on '/'");
    try {
      if (files.stat(path).isDirectory() && !options.has('r')) throw fileError('EISDIR');
    } catch (error) {
      if (options.has('f') && (error as NodeJS.ErrnoException).code === 'ENOENT') return;
      throw error;
    }
    files.remove(path);
  });
};

export const mv: Program = (process) => {
  const options = process.options('f,force n,no-clobber T,no-target-directory');
  return transfer(process, options, 'move', (from, to) => process.files.rename(from, to));
};

export const cp: Program = (process) => {
  const { files } = process;
  const options = process.options('f,force n,no-clobber T,no-target-directory p a,archive r,R,recursive');
  return transfer(process, options, 'copy', async (from, to) => {
    const isStdin = from === '/dev/stdin';
    if (!isStdin && files.stat(from).isDirectory() && !options.has('r') && !options.has('a')) {
      process.fail(`-r not specified; omitting directory '${from}'`);
    }
    for (const { path, stats } of isStdin ? [{ path: from, stats: undefined }] : [...files.walk(from)]) {
      const copy = posix.join(to, path.slice(from.length));
      const keepsMode = options.has('p') || options.has('a');
      const isNew = !files.find(copy);
      if (!stats?.isDirectory()) files.overwrite(copy, await readAll(contents(process, path)));
      else if (isNew) files.makeDirectory(copy);
      if (isNew || keepsMode) files.chmod(copy, (stats?.mode ?? 0o600) & (keepsMode ? 0o777 : 0o755));
    }
  });
};

/** Nothing is buffered, so only the paths are checked. */
export const sync: Program = (process) => {
  const { operands } = process.options('d,data f,file-system');
  return operands.length === 0 ? 0 : process.each(operands, "error opening '%'", (path) => process.files.stat(path));
};

async function transfer(
  process: Process,
  options: Options,
  verb: string,
  act: (from: string, to: string) => unknown,
): Promise<number> {
  const { files } = process;
  const sources = options.operands.slice(0, -1);
  const target = options.operands.at(-1) ?? '';
  const isInto = !options.has('T') && files.find(target)?.isDirectory();
  if (sources.length === 0) process.fail(`missing destination file operand after '${target}'`);
  if (sources.length > 1 && !isInto) process.fail(`target '${target}': Not a directory`);
  let code = 0;
  for (const from of sources) {
    const to = isInto ? posix.join(target, posix.basename(from)) : target;
    if (options.has('n') && files.find(to)) continue;
    const isMissing = from !== '/dev/stdin' && !files.find(from);
    const failed = isMissing
      ? await process.each([from], "cannot stat '%'", () => files.stat(from))
      : await process.each([from], `cannot ${verb} '%' to '${to}'`, () => act(from, to));
    code ||= failed;
  }
  return code;
}

/** Applies a mode such as `600` or `go-rwx,u+x`. */
function modeAfter(process: Process, change: string, before: number): number {
  if (/^[0-7]{1,5}$/.test(change)) return parseInt(change, 8);
  return change.split(',').reduce((mode, clause) => {
    const [, who = '', how, what = ''] =
      /^([ugoa]*)([-+=])([rwx]*)$/.exec(clause) ?? process.fail(`invalid mode: '${change}'`);
    const bits = (letters: string, table: Record<string, number>): number =>
      Object.entries(table).reduce((sum, [letter, mask]) => (letters.includes(letter) ? sum | mask : sum), 0);
    const whose = bits(who || 'a', { u: 0o700, g: 0o070, o: 0o007, a: 0o777 });
    const rights = whose & bits(what, { r: 0o444, w: 0o222, x: 0o111 });
    return how === '-' ? mode & ~rights : (how === '=' ? mode & ~whose : mode) | rights;
  }, before);
}
