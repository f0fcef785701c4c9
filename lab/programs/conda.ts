import { execFile } from 'node:child_process';
import { rm, symlink } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { PROGRAMS, type ProgramName } from './catalogue.js';
import { findOnPath, isExecutable } from './find.js';

/** Installs the programs from conda-forge so that they are in `directory`/bin. */
export async function installWithConda(
  conda: string,
  names: readonly ProgramName[],
  directory: string,
  { env, signal }: { readonly env: NodeJS.ProcessEnv; readonly signal: AbortSignal | undefined },
): Promise<void> {
  const packages = new Set(names.map((name) => `${PROGRAMS[name].condaPackage}=${PROGRAMS[name].version}`));
  const prefix = join(directory, 'conda');
  // conda gets its own download directory, so that an interrupted or concurrent run cannot damage the user's package
  // cache.
  const downloads = join(directory, 'downloads');
  const args = ['create', '--yes', '--quiet', '--prefix', prefix, '--override-channels', '-c', 'conda-forge'];
  try {
    await promisify(execFile)(conda, [...args, ...packages], {
      env: { ...env, CONDA_PKGS_DIRS: downloads },
      signal,
      maxBuffer: Infinity,
    });
  } catch (error) {
    const { stderr = '' } = error as { stderr?: string };
    throw new Error(`${basename(conda)} failed: ${stderr.trim().split('\n').slice(-8).join('\n')}`, { cause: error });
  }
  await rm(downloads, { recursive: true, force: true });
  await symlink(join('conda', 'bin'), join(directory, 'bin'));
}

/** Finds the user's conda or mamba. A shell often has it only as a function, with its path in a variable. */
export function findConda(env: NodeJS.ProcessEnv): string | undefined {
  const onPath = ['micromamba', 'mamba', 'conda'].flatMap((name) => findOnPath(name, env));
  return [...onPath, env.MAMBA_EXE ?? '', env.CONDA_EXE ?? ''].find(isExecutable);
}
