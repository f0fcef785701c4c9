import type { Command } from 'commander';
import { ClusterFile } from '../../../clients/project/cluster-file.js';
import { findBranchPoint } from '../../../clients/git/git.js';
import { openPullRequest, type PullRequest } from '../../../clients/git/pull-request.js';
import { CLUSTER_FILE } from '../../../model/cluster/config.js';
import { type Proposal, proposeExpansion, proposeType } from '../../../model/cluster/proposal.js';
import { findTarget } from '../../../model/cluster/select.js';
import { UsageError } from '../../../model/util/errors.js';
import { confirm } from '../confirm.js';
import { addClusterOptions, type ClusterOptions } from '../options.js';
import { unifiedDiff } from '../output/diff.js';
import { printJson, printProgress, printResult } from '../output/print.js';
import { describeProposal, describeResult, pullRequestBody } from '../output/proposal.js';

interface SetOptions extends ClusterOptions {
  readonly expand?: boolean;
  readonly pr?: boolean;
}

const EXAMPLES = `
Examples:
  k3s-rescale set worker-nbg1/0 cax21         one node
  k3s-rescale set worker-nbg1/0 cax21 --pr    the same, as a pull request
  k3s-rescale set worker-nbg1 cax21           a pool, which apply then rolls node by node
  k3s-rescale set worker-nbg1 --expand        only turn its count into a nodes map

With a cluster.yaml it reaches nothing. Without one it changes no file, and prints the HCL to write.`;

export function define(command: Command): void {
  command
    .argument('<node|pool>', "a server's name, POOL/KEY, or a pool")
    .argument('[type]', 'a Hetzner server type, such as cax21')
    .option('--expand', "turn the pool's count into the equal nodes map, and change nothing else")
    .option('--pr', 'commit the edit on a new branch and open a pull request; your checkout stays as it is')
    .option('-y, --yes', 'do not ask');
  addClusterOptions(command).addHelpText('after', EXAMPLES).action(set);
}

async function set(selector: string, type: string | undefined, options: SetOptions): Promise<void> {
  if ((type === undefined) !== Boolean(options.expand)) {
    throw new UsageError('Give either a type or --expand, as in "set worker/0 cax21" or "set worker --expand".');
  }
  const file = await ClusterFile.open(options.dir);
  if (!file) {
    if (options.pr) throw new UsageError(`--pr commits an edit of ${CLUSTER_FILE}, and ${options.dir} has none.`);
    return (await import('../print-hcl.js')).printHcl(selector, type?.toLowerCase(), options);
  }
  const proposal = propose(file, selector, type);
  const diff = unifiedDiff(CLUSTER_FILE, file.text, proposal.text);
  const description = describeProposal(proposal, diff);
  if (description !== '') printProgress(description);

  const changed = diff !== '';
  const pullRequest = changed && options.pr ? await openAsPullRequest(file, proposal, options) : undefined;
  if (changed && !options.pr) {
    await confirm(`Save ${file.path}?`, options);
    await file.save(proposal.text);
  }
  const { changes, concerns } = proposal;
  if (options.format === 'json') printJson({ file: file.path, changed, changes, concerns, diff, pullRequest });
  else printResult(changed ? describeResult(file.path, proposal, pullRequest) : `${file.path} already says that.`);
}

function propose({ config, text }: ClusterFile, selector: string, type: string | undefined): Proposal {
  const target = findTarget(config, selector);
  if (type !== undefined) return proposeType(text, target, type);
  if (target.key !== undefined) throw new UsageError(`--expand takes a pool: "set ${target.pool} --expand".`);
  return proposeExpansion(text, target.pool);
}

async function openAsPullRequest(file: ClusterFile, proposal: Proposal, options: SetOptions): Promise<PullRequest> {
  const { title, text, changes } = proposal;
  const content = file.encode(text);
  const point = await findBranchPoint(file.path);
  const branch = `rescale/${title.toLowerCase().replaceAll(/[^a-z0-9]+/g, '-')}`;
  if (changes.length > 1) {
    printProgress(`warning: this resizes ${changes.length} nodes, and the plan gate passes only one a pull request.`);
  }
  await confirm(`Commit this on the new branch ${branch}, for a pull request into ${point.base}?`, options);
  return openPullRequest(point, { branch, title, body: pullRequestBody(proposal), content });
}
