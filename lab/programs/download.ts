import { createHash } from 'node:crypto';
import { chmod, copyFile, mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { runProgram } from '../run-program.js';
import type { ProgramName } from './catalogue.js';
import { releaseOf, thisPlatform, type Release } from './releases.js';

type Get = (url: string) => Promise<Response>;

/** Puts each program into `directory`/bin from its maker's release. Nothing is unpacked before its checksum matches. */
export async function installFromMakers(names: readonly ProgramName[], directory: string, get: Get): Promise<void> {
  const platform = thisPlatform();
  const releases = names.map((name) => {
    const release = platform && releaseOf(name, platform);
    if (release === undefined) throw new Error(`${name} has no release for ${process.platform} on ${process.arch}.`);
    return { name, release };
  });
  const scratch = join(directory, 'downloads');
  await mkdir(join(directory, 'bin'));
  for (const { name, release } of releases) {
    await mkdir(scratch);
    const program = await unpack(name, basename(release.url), await downloadVerified(release, get), scratch);
    await copyFile(program, join(directory, 'bin', name));
    await chmod(join(directory, 'bin', name), 0o755);
    await rm(scratch, { recursive: true });
  }
}

/** Node's own `fetch` ignores HTTPS_PROXY. */
export async function fetchByProxy(url: string, { signal }: RequestInit): Promise<Response> {
  if (!process.env.HTTPS_PROXY && !process.env.https_proxy) return fetch(url, { signal });
  const undici = await import('undici');
  const dispatcher = new undici.EnvHttpProxyAgent();
  try {
    const reply = await undici.fetch(url, { signal, dispatcher });
    return new Response(await reply.arrayBuffer(), { status: reply.status });
  } finally {
    await dispatcher.destroy();
  }
}

async function downloadVerified({ url, checksumUrl }: Release, get: Get): Promise<Buffer> {
  const expected = publishedChecksum((await download(checksumUrl, get)).toString(), basename(url));
  if (expected === undefined) throw new Error(`${checksumUrl} has no checksum for ${basename(url)}.`);
  const bytes = await download(url, get);
  const actual = createHash('sha256').update(bytes).digest('hex');
  if (actual !== expected) throw new Error(`${url} has the SHA-256 ${actual}, but its maker publishes ${expected}.`);
  return bytes;
}

async function download(url: string, get: Get): Promise<Buffer> {
  try {
    const response = await get(url);
    if (!response.ok) throw new Error(`status ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  } catch (error) {
    // fetch itself only ever says "fetch failed".
    const { message, cause } = error as Error;
    throw new Error(`${url} could not be downloaded: ${cause instanceof Error ? cause.message : message}.`, {
      cause: error,
    });
  }
}

/** From a bare checksum, a list as sha256sum writes it, or GitHub's record of a release. */
function publishedChecksum(text: string, file: string): string | undefined {
  if (text.startsWith('{')) {
    const { assets = [] } = JSON.parse(text) as { assets?: { name?: string; digest?: string | null }[] };
    return /^sha256:([0-9a-f]{64})$/.exec(assets.find(({ name }) => name === file)?.digest ?? '')?.[1];
  }
  const lines = [...text.matchAll(/^([0-9a-f]{64})(?:[ \t]+\*?(\S+))?\r?$/gm)];
  return lines.find(([, , name = file]) => basename(name) === file)?.[1];
}

async function unpack(name: string, file: string, bytes: Buffer, scratch: string): Promise<string> {
  if (file.endsWith('.zip')) {
    const { unzipSync } = await import('fflate');
    const [content] = Object.values(unzipSync(bytes, { filter: (entry) => basename(entry.name) === name }));
    if (content !== undefined) await writeFile(join(scratch, name), content);
  } else {
    await writeFile(join(scratch, file), bytes);
    if (file !== name) await runProgram('tar', ['-xf', file], { cwd: scratch, env: process.env });
  }
  const entries = await readdir(scratch, { recursive: true, withFileTypes: true });
  const program = entries.find((entry) => entry.isFile() && entry.name === name);
  if (program === undefined) throw new Error(`${file} holds no ${name}.`);
  return join(program.parentPath, name);
}
