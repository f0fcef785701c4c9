import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../paths.js';
import { inspectProcess } from '../processes.js';
import { cacheDirectory } from '../programs/cache.js';
import { type EnsureOptions, ensurePrograms } from '../programs/programs.js';
import { runProgram } from '../run-program.js';
import { requireHostPrograms, withSystemPath } from './programs.js';

const IMAGE_SOURCES = join(PACKAGE_ROOT, 'lab/vm/image');

/**
 * The directory with `disk.img`, `vmlinuz` and `initrd`, which is built if the cache has none for these inputs.
 * Debian's packages are cached apart, because they take most of the time and change least often.
 */
export async function ensureImage(options: EnsureOptions = {}): Promise<string> {
  const { onProgress, signal } = options;
  const env = withSystemPath(options.env ?? process.env);
  const cache = cacheDirectory(env, 'images');
  const packages = join(cache, `packages-${fingerprint([join(IMAGE_SOURCES, 'packages.sh')])}`);
  requireHostPrograms(env, !existsSync(packages));
  const { kubelet } = await ensurePrograms(['kubelet'], options);
  const image = join(cache, `image-${fingerprint([IMAGE_SOURCES, kubelet])}`);
  if (existsSync(image)) return image;

  requireHostPrograms(env, true);
  await mkdir(cache, { recursive: true });
  await removeAbandoned(cache);
  if (!existsSync(packages)) {
    onProgress?.("Installing Debian's packages for the virtual machines. This takes some minutes, and only once.");
    const script = join(IMAGE_SOURCES, 'packages.sh');
    await publish(packages, (cwd) => runProgram('sh', [script, 'root.tar'], { cwd, env, signal }));
  }
  onProgress?.("Building the virtual machines' disk image.");
  const command = ['sh', join(IMAGE_SOURCES, 'disk.sh'), join(packages, 'root.tar'), kubelet];
  await publish(image, (cwd) => runProgram('fakeroot', command, { cwd, env, signal }));
  return image;
}

/** A hash of the names and contents of these files, and of all the files under these directories. */
export function fingerprint(paths: readonly string[]): string {
  const hash = createHash('sha256');
  for (const path of paths) {
    const names = statSync(path).isDirectory() ? readdirSync(path, { recursive: true, encoding: 'utf8' }) : [''];
    for (const name of names.sort().filter((each) => statSync(join(path, each)).isFile())) {
      hash.update(`\0${name}\0`).update(readFileSync(join(path, name)));
    }
  }
  return hash.digest('hex').slice(0, 16);
}

/** The directory appears in one step, once it is complete, so an interruption or a second builder does no harm. */
async function publish(directory: string, build: (cwd: string) => Promise<void>): Promise<void> {
  const draft = await mkdtemp(`${directory}.draft-${process.pid}-`);
  try {
    await build(draft);
    await rename(draft, directory);
  } catch (error) {
    if (!existsSync(directory)) throw error;
  } finally {
    await rm(draft, { recursive: true, force: true, maxRetries: 5 });
  }
}

async function removeAbandoned(cache: string): Promise<void> {
  for (const entry of await readdir(cache)) {
    const builder = /\.draft-(\d+)-/.exec(entry)?.[1];
    if (builder && !inspectProcess(Number(builder))) await rm(join(cache, entry), { recursive: true, force: true });
  }
}
