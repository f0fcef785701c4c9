import { MINUTE } from '../../model/util/duration.js';
import { Failure } from '../../model/util/errors.js';
import { type BranchPoint, commitOnBranch } from './git.js';
import { findProgram, runProgram, shellQuote } from '../workstation/program.js';

interface PullRequestDraft {
  readonly branch: string;
  readonly title: string;
  readonly body: string;
}

export interface PullRequest {
  readonly branch: string;
  readonly url?: string;
  /** What is left for the operator to run, when there is no `gh` or no remote. */
  readonly commands: readonly string[];
}

/** Commits the files on a new branch, pushes that, and opens the pull request with GitHub's `gh`. */
export async function openPullRequest(point: BranchPoint, draft: PullRequestDraft): Promise<PullRequest> {
  const { branch, title, body } = draft;
  await commitOnBranch(point, { branch, message: `${title}\n\n${body}` });

  const steps: readonly (readonly [string, ...string[]])[] = [
    ['git', 'push', '--set-upstream', point.remote ?? 'origin', branch],
    ['gh', 'pr', 'create', '--base', point.base, '--head', branch, '--title', title, '--body', body],
  ];
  const commands = steps.map((step) => step.map(shellQuote).join(' '));
  if (point.remote === undefined || findProgram('gh') === undefined) return { branch, commands };

  let output = '';
  for (const [index, [program, ...args]] of steps.entries()) {
    const { code, stdout, stderr, timedOut } = await runProgram(program, args, {
      cwd: point.root,
      timeoutMs: 2 * MINUTE,
    });
    if (code !== 0) {
      throw new Failure(
        `${program} failed: ${timedOut ? 'it did not end in time' : stderr.trim()}\n` +
          `The change is committed on the branch ${branch}. To finish:\n  ${commands.slice(index).join('\n  ')}`,
      );
    }
    output = stdout;
  }
  return { branch, url: /^https?:\/\/\S+$/m.exec(output)?.[0], commands: [] };
}
