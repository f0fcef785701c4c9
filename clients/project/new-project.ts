import { existsSync, lstatSync, readdirSync } from 'node:fs';
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { parseCluster } from '../../model/cluster/config.js';
import { type ProjectFile, starterFiles } from '../../model/cluster/starter.js';
import { Failure, messageOf, UsageError } from '../../model/util/errors.js';
import { packageRoot } from './own-package.js';
import { tarballPath } from './team-files.js';

const PACKAGE = 'k3s-rescale';

export interface WrittenProject {
  readonly written: readonly string[];
  /** Files that were there already, and what to check in each. */
  readonly kept: readonly { readonly name: string; readonly check: string }[];
}

/** Throws unless a project can be written there without replacing a file or hiding another project. */
export function requireRoom(directory: string): void {
  const ours = projectFiles('', '').flatMap(({ name, ifPresent }) => (ifPresent === undefined ? [name] : []));
  const taken = entriesOf(directory).filter(
    (name) => ours.includes(name) || /\.(tf|tofu|tf\.json|tfstate)$/.test(name),
  );
  if (taken.length === 0) return;
  throw new UsageError(
    `${resolve(directory)} has a project already (${taken.join(', ')}), so nothing was written. Name a new directory with --dir.`,
  );
}

/** Writes a project. Until its first `npm ci`, a link in node_modules lets it run on this installation of the package. */
export async function writeProject(
  directory: string,
  clusterText: string,
  more: readonly ProjectFile[] = [],
): Promise<WrittenProject> {
  requireRoom(directory);
  const files = [...projectFiles(parseCluster(clusterText).name, clusterText), ...more];
  const kept = files.filter(({ name }) => isTaken(join(directory, name)));
  const fresh = files.filter((file) => !kept.includes(file));
  try {
    for (const { name, content } of fresh) {
      await mkdir(dirname(join(directory, name)), { recursive: true });
      await writeFile(join(directory, name), content, { flag: 'wx' });
    }
    const link = join(directory, 'node_modules', PACKAGE);
    if (!isTaken(link)) {
      await mkdir(dirname(link), { recursive: true });
      await symlink(packageRoot(), link, 'junction');
    }
  } catch (error) {
    throw new Failure(`Cannot write the project in ${directory}: ${messageOf(error)}.`);
  }
  return {
    written: fresh.map(({ name }) => name),
    kept: kept.map(({ name, ifPresent = '' }) => ({ name, check: ifPresent })),
  };
}

function projectFiles(name: string, clusterText: string): ProjectFile[] {
  return starterFiles(name, clusterText, tarballPath());
}

function entriesOf(directory: string): string[] {
  try {
    return existsSync(directory) ? readdirSync(directory) : [];
  } catch (error) {
    throw new UsageError(`Cannot use ${directory} as a directory: ${messageOf(error)}.`);
  }
}

/** A broken symbolic link counts too. */
function isTaken(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch (error) {
    throw new UsageError(`Cannot write ${path}: ${messageOf(error)}.`);
  }
}
