import { execFile } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { promisify } from 'node:util';
import { cachedPath } from './cache.js';
import { PROGRAMS, type ProgramName } from './catalogue.js';

/** Looks in the directory that `K3S_RESCALE_PROGRAMS` names, in the cache, then on the PATH for a version that fits. */
export async function findInstalled(name: ProgramName, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  const chosen = env.K3S_RESCALE_PROGRAMS ? [resolve(env.K3S_RESCALE_PROGRAMS, name)] : [];
  const trusted = [...chosen, cachedPath(name, env)].find(isExecutable);
  if (trusted !== undefined) return trusted;
  for (const candidate of findOnPath(name, env)) {
    if (await hasAcceptableVersion(name, candidate, env)) return candidate;
  }
  return undefined;
}

export function findOnPath(name: string, env: NodeJS.ProcessEnv): string[] {
  const directories = (env.PATH ?? '').split(delimiter).filter((directory) => directory !== '');
  return directories.map((directory) => resolve(directory, name)).filter(isExecutable);
}

export function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

async function hasAcceptableVersion(name: ProgramName, path: string, env: NodeJS.ProcessEnv): Promise<boolean> {
  const { versionArguments, acceptable } = PROGRAMS[name];
  // This stops Terraform from checking online for a newer version.
  const options = { env: { ...env, CHECKPOINT_DISABLE: '1' }, timeout: 30_000 };
  return promisify(execFile)(path, versionArguments, options).then(
    ({ stdout }) => acceptable.test(stdout),
    () => false,
  );
}
