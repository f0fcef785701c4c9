// This installation of k3s-rescale, as the source of a new project's files.
import { existsSync, readFileSync } from 'node:fs';
import { cp, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { z } from 'zod';
import { MINUTE } from '../../model/util/duration.js';
import { Failure } from '../../model/util/errors.js';
import { runProgram } from '../workstation/program.js';

const words = z.record(z.string(), z.string());
const manifestSchema = z.looseObject({
  name: z.string(),
  version: z.string(),
  files: z.array(z.string()),
  dependencies: words,
  bin: words,
  engines: words,
});

export function packageRoot(directory = import.meta.dirname): string {
  return existsSync(join(directory, 'package.json')) ? directory : packageRoot(dirname(directory));
}

export function readOwnFile(path: string): string {
  return readFileSync(join(packageRoot(), path), 'utf8');
}

export function ownManifest(): z.infer<typeof manifestSchema> {
  return manifestSchema.parse(JSON.parse(readOwnFile('package.json')));
}

/** The name that npm gives the tarball. */
export function tarballName(): string {
  const { name, version } = ownManifest();
  return `${name}-${version}.tgz`;
}

/** Packs this installation into a tarball that npm can install. It needs no network. */
export async function packOwnPackage(): Promise<Buffer> {
  const scratch = await mkdtemp(join(tmpdir(), 'k3s-rescale-'));
  try {
    const copy = join(scratch, 'package');
    await copyWithoutScripts(copy);
    const args = ['pack', '--offline', '--loglevel=error', '--cache', join(scratch, 'cache')];
    const env = { PATH: [process.env.PATH, dirname(process.execPath)].filter(Boolean).join(delimiter) };
    const { code, stderr } = await runProgram('npm', [...args, '--pack-destination', scratch], {
      cwd: copy,
      env,
      timeoutMs: 5 * MINUTE,
    });
    if (code !== 0) throw new Failure(`npm could not pack k3s-rescale, so nothing was written:\n${stderr.trim()}`);
    return await readFile(join(scratch, tarballName()));
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** npm 10 runs `prepare` even with --ignore-scripts, and an installed package has no sources to build. */
async function copyWithoutScripts(copy: string): Promise<void> {
  const manifest = ownManifest();
  const listed = manifest.files.filter((pattern) => !pattern.startsWith('!')).map((each) => each.replace(/\/.*/, ''));
  for (const name of new Set(['LICENSE', 'README.md', ...listed])) {
    await cp(join(packageRoot(), name), join(copy, name), { recursive: true });
  }
  const published = { ...manifest, scripts: undefined, devDependencies: undefined };
  await writeFile(join(copy, 'package.json'), `${JSON.stringify(published, null, 2)}\n`);
}
