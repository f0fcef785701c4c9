import { createReadStream, createWriteStream } from 'node:fs';
import { mkdir, open, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createInflateRaw } from 'node:zlib';
import { Failure, messageOf } from '../../model/util/errors.js';
import { checkSnapshot, type SnapshotCheck } from '../../model/stored/snapshot.js';

const ZIP_SIGNATURE = 0x04034b50;
const ZIP_HEADER_BYTES = 30;

/** Makes a directory for copies that hold every Secret of the cluster. One that exists is the user's, and keeps its mode. */
export async function preparePrivateDirectory(directory: string): Promise<void> {
  try {
    const made = await mkdir(directory, { recursive: true, mode: 0o700 });
    if (made !== undefined) await writeFile(join(directory, '.gitignore'), '*\n');
  } catch (error) {
    throw new Failure(`Cannot keep snapshots in ${directory}: ${messageOf(error)}`);
  }
}

/** Has git ignore one file, whatever directory it is in. */
export async function keepFromGit(directory: string, name: string): Promise<void> {
  const file = await open(join(directory, '.gitignore'), 'a+');
  try {
    const lines = (await file.readFile('utf8')).split(/\r?\n/);
    if (!lines.includes('*')) await file.appendFile(`${lines.at(-1) === '' ? '' : '\n'}/${name}\n`);
  } finally {
    await file.close();
  }
}

/** Checks a snapshot file. If it is a zip, what is in it is written to `unzipped`, and that is checked. */
export async function verifyCopy(file: string, unzipped: string): Promise<SnapshotCheck & { readonly path: string }> {
  const start = await startOfZipEntry(file);
  if (start === undefined) return { ...(await checkSnapshot(createReadStream(file))), path: file };
  try {
    await pipeline(createReadStream(file, { start }), createInflateRaw(), createWriteStream(unzipped, { mode: 0o600 }));
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).code?.startsWith('Z_')) throw error;
    return {
      bytes: 0,
      sha256: '',
      tokenHashes: [],
      defect: `it cannot be unzipped (${messageOf(error)})`,
      path: unzipped,
    };
  }
  return { ...(await checkSnapshot(createReadStream(unzipped))), path: unzipped };
}

/** k3s's zips hold one deflated entry, whose length is not in its header: the stream itself says where it ends. */
async function startOfZipEntry(path: string): Promise<number | undefined> {
  const file = await open(path);
  try {
    const { buffer } = await file.read(Buffer.alloc(ZIP_HEADER_BYTES), 0, ZIP_HEADER_BYTES, 0);
    if (buffer.readUInt32LE(0) !== ZIP_SIGNATURE) return undefined;
    return ZIP_HEADER_BYTES + buffer.readUInt16LE(26) + buffer.readUInt16LE(28);
  } finally {
    await file.close();
  }
}
