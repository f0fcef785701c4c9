import { describeError } from '../errors.js';
import { cachedPath, installIntoCache } from './cache.js';
import type { ProgramName } from './catalogue.js';
import { findConda, installWithConda } from './conda.js';
import { fetchByProxy, installFromMakers } from './download.js';
import { findInstalled } from './find.js';

export type { ProgramName } from './catalogue.js';

export interface EnsureOptions {
  /** Told before each installation, which can take a minute. */
  readonly onProgress?: (message: string) => void;
  readonly signal?: AbortSignal;
  /** Where the PATH, the cache and `K3S_RESCALE_PROGRAMS` are read from. By default, this process's environment. */
  readonly env?: NodeJS.ProcessEnv;
  /** Downloads the makers' releases. By default, through the proxy that the environment names. */
  readonly fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

/** The absolute path of each program. Those that this machine lacks are installed into the user's cache first. */
export async function ensurePrograms<Name extends ProgramName>(
  names: readonly Name[],
  options: EnsureOptions = {},
): Promise<Record<Name, string>> {
  const { env = process.env } = options;
  const found = await Promise.all(names.map((name) => findInstalled(name, env)));
  const missing = [...new Set(names.filter((_, index) => found[index] === undefined))];
  if (missing.length > 0) await install(missing, options);
  const paths = names.map((name, index) => [name, found[index] ?? cachedPath(name, env)]);
  return Object.fromEntries(paths) as Record<Name, string>;
}

async function install(names: readonly ProgramName[], options: EnsureOptions): Promise<void> {
  const { onProgress, signal, env = process.env, fetch = fetchByProxy } = options;
  const conda = findConda(env);
  const sources = new Map<string, (directory: string) => Promise<void>>();
  if (conda !== undefined) sources.set('conda-forge', (into) => installWithConda(conda, names, into, { env, signal }));
  sources.set("the makers' releases", (into) => installFromMakers(names, into, (url) => fetch(url, { signal })));

  const reasons: string[] = [];
  for (const [source, installInto] of sources) {
    onProgress?.(`Installing ${names.join(', ')} from ${source}. This is needed only once.`);
    try {
      await installIntoCache(names, env, installInto);
      return;
    } catch (error) {
      signal?.throwIfAborted();
      reasons.push(describeError(error));
    }
  }
  const remedy = conda === undefined ? 'Install micromamba and try again' : 'Try again';
  throw new Error(
    [
      `Could not install ${names.join(', ')}.`,
      ...reasons,
      `${remedy}, or put them into a directory and name it in K3S_RESCALE_PROGRAMS.`,
    ].join('\n'),
  );
}
