import type { PullRequest } from '../../../clients/git/pull-request.js';
import type { Summary, TypeChange } from '../../../model/cluster/proposal.js';
import { findServerType } from '../../../model/hetzner/server-types.js';
import { counted } from '../../../model/util/text.js';

/** What is shown before the question: the diff, each node's change, and anything to know. */
export function describeProposal({ changes, concerns }: Summary, diff: string): string {
  const remarks = concerns.map(({ severity, message, remedy }) => `${severity}: ${message}. ${remedy ?? ''}`.trimEnd());
  return [diff, changes.map(describeChange).join('\n'), remarks.join('\n')].filter(Boolean).join('\n\n');
}

/** `pending` counts the resizes that a plan has after the edit. */
export function describeResult(
  path: string,
  { changes }: Summary,
  pullRequest: PullRequest | undefined,
  pending = changes.length,
): string {
  if (!pullRequest) {
    const next =
      pending === 0
        ? 'No resize is pending.'
        : `No server has changed yet: see "k3s-rescale plan", then run "k3s-rescale apply".\nThis leaves ${counted(pending, 'resize')} pending. Do not run a plain Terraform apply, which would cut the power with no drain.`;
    return `Saved ${path}. ${changes.length > 0 ? next : 'It describes the same servers as before.'}`;
  }
  const { branch, url, commands } = pullRequest;
  const outcome =
    commands.length > 0
      ? `Committed on the branch ${branch}. To open the pull request:\n  ${commands.join('\n  ')}`
      : `Opened ${url ?? 'a pull request'} from the branch ${branch}.`;
  return `${outcome}\nYour checkout is as it was. Once this is merged, pull, and go on to the next node.`;
}

export function pullRequestBody({ changes }: Summary): string {
  if (changes.length === 0) return 'This describes the same servers as before, so the plan should be a no-op.';
  return changes.map(describeChange).join('\n');
}

function describeChange({ node, from, to, keepDisk, diskGb }: TypeChange): string {
  if (from === to) return `${node} is ${to} already, and the configuration then says so too.`;
  const [before, after] = [findServerType(from), findServerType(to)];
  const change = `${node}: ${from} to ${to}`;
  if (!before || !after) return `${change}.`;
  const sizes = `${before.cores} to ${after.cores} cores, ${before.memoryGb} to ${after.memoryGb} GB of memory`;
  const grows = !keepDisk && after.diskGb > (diskGb ?? before.diskGb);
  return `${change}, ${sizes}. The disk ${grows ? `grows to ${after.diskGb} GB, which cannot be undone` : 'stays as it is'}.`;
}
