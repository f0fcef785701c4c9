import { mkdtemp, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join, relative, sep } from 'node:path';
import { MINUTE } from '../../model/util/duration.js';
import { Failure, UsageError } from '../../model/util/errors.js';
import { listed } from '../../model/util/text.js';
import { type ProgramOptions, runProgram } from '../workstation/program.js';

export interface FileContent {
  readonly path: string;
  /** Its new bytes. */
  readonly content: Uint8Array;
}

/** Where a branch for a change of some files starts. */
export interface BranchPoint {
  /** The top of the work tree. */
  readonly root: string;
  /** Each path is relative to the root, with forward slashes. */
  readonly files: readonly FileContent[];
  /** The checked-out branch, by its name on the remote. */
  readonly base: string;
  readonly commit: string;
  readonly remote?: string;
}

interface Commit {
  readonly branch: string;
  readonly message: string;
}

/**
 * The tip of the current branch: on the remote if it is there, so that no unpushed commit is included. Each file must
 * be the same there as here, or the pull request would differ from the diff that was shown. So must the files of
 * `restsOn` that belong to this repository, or the same diff would mean something else there.
 */
export async function findBranchPoint(
  changes: readonly FileContent[],
  restsOn: readonly string[] = [],
): Promise<BranchPoint> {
  const located = await Promise.all(changes.map(locate));
  const root = located[0]?.root ?? '';
  const files = located.map(({ file }) => file);
  if (located.some((each) => each.root !== root)) {
    throw new UsageError(
      `The edit is in more than one repository (${listed(changes.map(({ path }) => path))}). Use --write, and commit each.`,
    );
  }
  const branch = await ask(root, ['symbolic-ref', '--short', 'HEAD']);
  if (!branch) throw new UsageError('No branch is checked out. Switch to the one that the pull request is for.');

  const differsFrom = async (commit: string, file: string): Promise<boolean> =>
    (await git(root, ['hash-object', '--', file])) !==
    (await ask(root, ['rev-parse', '--verify', `${commit}:${file}`]));
  const compared = new Set([...files.map(({ path }) => path), ...(await belongingTo(root, restsOn))]);
  for (const file of compared) {
    if (!(await differsFrom('HEAD', file))) continue;
    if (await ask(root, ['check-ignore', '--', file])) {
      throw new Failure(
        `git ignores ${file}, so no pull request can change it, and nothing was done. Use --write, or move the value into a file that is committed.`,
      );
    }
    throw new Failure(`${file} has changes that are not committed, so nothing was done. Commit or stash them first.`);
  }
  const { remote, base } = await upstreamOf(root, branch);
  const tip = remote === undefined ? undefined : await remoteTip(root, remote, base);
  for (const file of compared) {
    if (!tip || !(await differsFrom(tip, file))) continue;
    throw new Failure(
      `${file} differs from the one on ${remote ?? ''}/${base}, so nothing was done. Pull or push first.`,
    );
  }
  return { root, files, base, remote, commit: tip ?? (await git(root, ['rev-parse', 'HEAD'])) };
}

async function locate({ path, content }: FileContent): Promise<{ root: string; file: FileContent }> {
  const real = await realpath(path);
  const root = await git(dirname(real), ['rev-parse', '--show-toplevel']).catch((error: unknown) => {
    throw error instanceof Failure ? new UsageError(`--pr needs ${path} in a git repository. ${error.message}`) : error;
  });
  return { root, file: { path: relative(root, real).replaceAll(sep, '/'), content } };
}

/**
 * The paths relative to the root, without those that git ignores or that are in a submodule or outside the repository.
 */
async function belongingTo(root: string, paths: readonly string[]): Promise<string[]> {
  const reals = await Promise.all(paths.map((path) => realpath(path)));
  const inside = reals.filter((real) => real.startsWith(root + sep));
  if (inside.length === 0) return [];
  const list = ['--literal-pathspecs', 'ls-files', '-z', '--cached', '--others', '--exclude-standard', '--'];
  return (await git(root, [...list, ...inside])).split('\0').filter((file) => inside.includes(join(root, file)));
}

/** Makes the branch without touching the work tree, the index or HEAD. One that already holds this change is kept. */
export async function commitOnBranch(point: BranchPoint, { branch, message }: Commit): Promise<void> {
  const { root } = point;
  const tree = await treeWith(point);
  const existing = await ask(root, ['rev-parse', '--verify', `refs/heads/${branch}^{tree}`]);
  if (existing === tree) return;
  if (existing) {
    throw new Failure(
      `The branch ${branch} exists and has other changes. If you no longer need it: git branch -D ${branch}`,
    );
  }
  const sign = (await ask(root, ['config', '--bool', 'commit.gpgSign'])) === 'true' ? ['-S'] : [];
  const commit = await git(root, ['commit-tree', ...sign, '-p', point.commit, tree], { input: `${message}\n` });
  await git(root, ['branch', branch, commit]);
}

async function upstreamOf(root: string, branch: string): Promise<Pick<BranchPoint, 'remote' | 'base'>> {
  const remotes = (await git(root, ['remote'])).split('\n').filter(Boolean);
  const tracked = await ask(root, ['config', `branch.${branch}.remote`]);
  const merge = await ask(root, ['config', `branch.${branch}.merge`]);
  if (tracked && merge && remotes.includes(tracked)) return { remote: tracked, base: merge.replace('refs/heads/', '') };
  return { remote: remotes.includes('origin') ? 'origin' : remotes[0], base: branch };
}

async function remoteTip(root: string, remote: string, branch: string): Promise<string | undefined> {
  // If the remote cannot be reached, what was last fetched will do, and the push will say why.
  await ask(root, ['fetch', '--quiet', remote, branch]);
  return ask(root, ['rev-parse', '--verify', `refs/remotes/${remote}/${branch}`]);
}

async function treeWith({ root, files, commit }: BranchPoint): Promise<string> {
  const scratch = await mkdtemp(join(tmpdir(), 'k3s-rescale-'));
  try {
    const ownIndex = { env: { GIT_INDEX_FILE: join(scratch, 'index') } };
    await git(root, ['read-tree', commit], ownIndex);
    for (const { path: file, content } of files) {
      await writeFile(join(scratch, 'content'), content);
      // With --path, git converts line endings as it would for the file itself.
      const blob = await git(root, ['hash-object', '-w', '--path', file, join(scratch, 'content')]);
      const [mode = ''] = (await git(root, ['ls-tree', commit, '--', file])).split(' ');
      await git(root, ['update-index', '--cacheinfo', mode, blob, file], ownIndex);
    }
    return await git(root, ['write-tree'], ownIndex);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function git(cwd: string, args: readonly string[], options?: ProgramOptions): Promise<string> {
  const { code, stdout, stderr } = await runProgram('git', args, { cwd, timeoutMs: MINUTE, ...options });
  if (code !== 0) throw new Failure(`git ${args[0] ?? ''} failed: ${stderr.trim()}`);
  return stdout.trim();
}

/** For questions that git answers with "no" by failing. */
async function ask(cwd: string, args: readonly string[]): Promise<string | undefined> {
  const { code, stdout } = await runProgram('git', args, { cwd, timeoutMs: MINUTE });
  return code === 0 ? stdout.trim() : undefined;
}
