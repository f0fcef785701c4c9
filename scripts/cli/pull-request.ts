import { type FileContent, findBranchPoint } from '../../clients/git/git.js';
import { openPullRequest, type PullRequest } from '../../clients/git/pull-request.js';
import type { Summary } from '../../model/cluster/proposal.js';
import { printProgress } from './output/print.js';
import { pullRequestBody } from './output/proposal.js';

/** `ask` returns only if the operator agrees. `restsOn` lists the unedited files that the edit's effect depends on. */
export async function proposeAsPullRequest(
  files: readonly FileContent[],
  summary: Summary,
  ask: (question: string) => Promise<void>,
  restsOn: readonly string[] = [],
): Promise<PullRequest> {
  const { title, changes } = summary;
  const point = await findBranchPoint(files, restsOn);
  const branch = `rescale/${title.toLowerCase().replaceAll(/[^a-z0-9]+/g, '-')}`;
  if (changes.length > 1) {
    printProgress(`warning: this resizes ${changes.length} nodes, and the plan gate allows only one per pull request.`);
  }
  await ask(`Commit this on the new branch ${branch}, for a pull request into ${point.base}?`);
  return openPullRequest(point, { branch, title, body: pullRequestBody(summary) });
}
