import { cachedPath, installIntoCache } from './cache.js';
import type { ProgramName } from './catalogue.js';
import { findConda, installWithConda } from './conda.js';
import { findInstalled } from './find.js';

export type { ProgramName } from './catalogue.js';

export interface EnsureOptions {
  /** Told before each installation, which can take a minute. */
  readonly onProgress?: (message: string) => void;
  /** Where the PATH, the cache and `K3S_RESCALE_PROGRAMS` are read from. By default, this process's environment. */
  readonly env?: NodeJS.ProcessEnv;
}

/** The absolute path of each program. Those that this machine lacks are installed into the user's cache first. */
export async function ensurePrograms<Name extends ProgramName>(
  names: readonly Name[],
  { onProgress, env = process.env }: EnsureOptions = {},
): Promise<Record<Name, string>> {
  const found = await Promise.all(names.map((name) => findInstalled(name, env)));
  const missing = names.filter((_, index) => found[index] === undefined);
  if (missing.length > 0) {
    const conda = findConda(env);
    if (conda === undefined) throw new Error(`Install micromamba, or put ${missing.join(', ')} on the PATH.`);
    onProgress?.(`Installing ${missing.join(', ')} from conda-forge. This happens once.`);
    await installIntoCache(missing, env, (directory) => installWithConda(conda, missing, directory, env));
  }
  const paths = names.map((name, index) => [name, found[index] ?? cachedPath(name, env)]);
  return Object.fromEntries(paths) as Record<Name, string>;
}
