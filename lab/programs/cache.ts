import { mkdir, mkdtemp, readdir, readlink, rename, rm, stat, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { PROGRAMS, type ProgramName } from './catalogue.js';

/**
 * Runs `install`, which fills `bin/` of the directory it is given, and then publishes each program as a link.
 * A link appears in one step and only when all is there, so neither an interruption nor a second installer can harm.
 */
export async function installIntoCache(
  names: readonly ProgramName[],
  env: NodeJS.ProcessEnv,
  install: (directory: string) => Promise<void>,
): Promise<void> {
  const cache = cacheDirectory(env);
  await mkdir(cache, { recursive: true });
  await removeAbandoned(cache);
  const directory = await mkdtemp(join(cache, `install-${process.pid}-`));
  try {
    await install(directory);
    await Promise.all(names.map((name) => stat(join(directory, 'bin', name))));
  } catch (error) {
    await rm(directory, { recursive: true, force: true, maxRetries: 5 });
    throw error;
  }
  for (const name of names) {
    const link = join(directory, `${name}.link`);
    await symlink(join('..', basename(directory), 'bin', name), link);
    await mkdir(dirname(cachedPath(name, env)), { recursive: true });
    await rename(link, cachedPath(name, env));
  }
}

export function cachedPath(name: ProgramName, env: NodeJS.ProcessEnv): string {
  return join(cacheDirectory(env), `${name}-${PROGRAMS[name].version}`, name);
}

export function cacheDirectory({ XDG_CACHE_HOME = '', HOME }: NodeJS.ProcessEnv, part = 'programs'): string {
  // The XDG specification says to ignore a relative path.
  const base = isAbsolute(XDG_CACHE_HOME) ? XDG_CACHE_HOME : join(HOME ?? homedir(), '.cache');
  return join(base, 'k3s-rescale', part);
}

/** Removes installations whose installer has gone and to which no link leads. */
async function removeAbandoned(cache: string): Promise<void> {
  // Links are read after this, so an installer that finishes in between is seen as either alive or linked.
  const orphans = (await readdir(cache)).filter((entry) => {
    const pid = /^install-(\d+)-/.exec(entry)?.[1];
    return pid !== undefined && !isAlive(Number(pid));
  });
  const targets = await Promise.all(
    (await readdir(cache)).map((entry) => readlink(join(cache, entry, entry.replace(/-[\d.]+$/, ''))).catch(() => '')),
  );
  for (const orphan of orphans.filter((entry) => !targets.some((target) => target.includes(`/${entry}/`)))) {
    await rm(join(cache, orphan), { recursive: true, force: true });
  }
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}
