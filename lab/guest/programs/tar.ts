import type { Stats } from 'node:fs';
import { posix } from 'node:path';
import { gzipSync } from 'node:zlib';
import type { Program } from '../shell/process.js';
import { matcherOf } from '../shell/words.js';

const BLOCK = 512;
const RECORD = 20 * BLOCK;

/** Only creates archives. */
export const tar: Program = async (process) => {
  const args = process.args.map((word, index) => (index === 0 && !word.startsWith('-') ? `-${word}` : word));
  const options = process.options('c,create z,gzip f,file= C,directory= exclude=', args);
  if (!options.has('c')) process.fail('the lab has only -c', 2);
  if (options.operands.length === 0) process.fail('Cowardly refusing to create an empty archive', 2);
  const files = process.files.as(process.files.user, process.files.resolve(options.value('C') ?? '.'));
  const excluded = options.values('exclude').flatMap((glob) => [glob, `${glob}/*`, `*/${glob}`, `*/${glob}/*`]);
  const parts: Buffer[] = [];
  const failed = await process.each(options.operands, '%: Cannot stat', (root) => {
    if (root.startsWith('/')) process.warn("tar: Removing leading `/' from member names");
    for (const { path, stats } of files.walk(root)) {
      if (excluded.some((glob) => matcherOf(glob).test(path))) continue;
      const name = path.replace(/^\/+/, '') || '.';
      if (stats.isDirectory()) parts.push(...member(posix.join(name, '/'), '5', Buffer.alloc(0), stats));
      else if (stats.isFile()) parts.push(...member(name, '0', files.read(path), stats));
    }
  });
  const length = parts.reduce((sum, part) => sum + part.length, 2 * BLOCK);
  const archive = Buffer.concat(parts, Math.ceil(length / RECORD) * RECORD);
  const data = options.has('z') ? gzipSync(archive, { level: 1 }) : archive;
  const file = options.value('f') ?? '-';
  if (file === '-') await process.context.stdout(data);
  else if (await process.each([file], '%: Cannot open', () => process.files.overwrite(file, data))) return 2;
  return failed ? process.fail('Exiting with failure status due to previous errors', 2) : 0;
};

/** In GNU's format, where a long name goes in a member of its own. */
function member(name: string, type: string, data: Buffer, stats: Stats): Buffer[] {
  const longName = Buffer.byteLength(name) > 100 ? member('././@LongLink', 'L', Buffer.from(`${name}\0`), stats) : [];
  const octal = (value: number, width: number): string => `${value.toString(8).padStart(width - 1, '0')}\0`;
  const header = Buffer.alloc(BLOCK);
  header.write(name, 0, 100);
  header.write(octal(stats.mode & 0o777, 8) + octal(0, 8) + octal(0, 8), 100);
  header.write(`${octal(data.length, 12)}${octal(Math.floor(stats.mtimeMs / 1000), 12)}        ${type}`, 124);
  header.write('ustar  \0', 257);
  const checksum = header.reduce((sum, byte) => sum + byte, 0);
  header.write(octal(checksum, 7), 148);
  return [...longName, header, data, Buffer.alloc((BLOCK - (data.length % BLOCK)) % BLOCK)];
}
