import type { Command } from 'commander';
import { ClusterFile } from '../../../clients/project/cluster-file.js';
import { CLUSTER_FILE } from '../../../model/cluster/config.js';
import { UsageError } from '../../../model/util/errors.js';
import { proposeInClusterFile } from '../../../runbooks/queries/set.js';
import { confirm } from '../confirm.js';
import { addClusterOptions, allowAttributeOption } from '../options.js';
import { unifiedDiff } from '../output/diff.js';
import { printJson, printProgress, printResult } from '../output/print.js';
import { describeProposal, describeResult } from '../output/proposal.js';
import { proposeAsPullRequest } from '../pull-request.js';
import type { SetOptions } from '../set-hcl.js';

const EXAMPLES = `
Examples:
  k3s-rescale set worker-nbg1/0 cax21         one node
  k3s-rescale set worker-nbg1/0 cax21 --pr    the same, as a pull request
  k3s-rescale set worker/0 cax21 --write      one node, in your own Terraform files
  k3s-rescale set worker-nbg1 cax21           a whole pool; apply then resizes it node by node
  k3s-rescale set worker-nbg1 --expand        only rewrite the pool's count as a nodes map

With a cluster.yaml, set edits that file and needs no credentials. Otherwise it prints the HCL to write.
With --write or --pr it writes that HCL, after a plan has shown that nothing else changes.`;

export function define(command: Command): void {
  command
    .argument('<node|pool>', "a server's name, POOL/KEY, or a pool")
    .argument('[type]', 'a Hetzner server type, such as cax21')
    .option('--expand', "rewrite the pool's count as an equivalent nodes map; no server changes")
    .option('--write', 'edit your Terraform files; not needed for cluster.yaml')
    .option('--pr', 'commit the edit on a new branch and open a pull request; your checkout stays as it is')
    .addOption(allowAttributeOption())
    .option('-y, --yes', 'do not ask for confirmation');
  addClusterOptions(command).addHelpText('after', EXAMPLES).action(set);
}

async function set(selector: string, type: string | undefined, options: SetOptions): Promise<void> {
  if ((type === undefined) !== Boolean(options.expand)) {
    throw new UsageError('Give either a type or --expand, as in "set worker/0 cax21" or "set worker --expand".');
  }
  const file = await ClusterFile.open(options.dir);
  if (!file) return (await import('../set-hcl.js')).setInHcl(selector, type?.toLowerCase(), options);
  const proposal = proposeInClusterFile(file, selector, type);
  const diff = unifiedDiff(CLUSTER_FILE, file.text, proposal.text);
  const description = describeProposal(proposal, diff);
  if (description !== '') printProgress(description);

  const changed = diff !== '';
  const ask = (question: string): Promise<void> => confirm(question, options);
  const pullRequest =
    changed && options.pr
      ? await proposeAsPullRequest([{ path: file.path, content: file.encode(proposal.text) }], proposal, ask)
      : undefined;
  if (changed && !options.pr) {
    await ask(`Save ${file.path}?`);
    await file.save(proposal.text);
  }
  const { changes, concerns } = proposal;
  if (options.format === 'json') printJson({ file: file.path, changed, changes, concerns, diff, pullRequest });
  else printResult(changed ? describeResult(file.path, proposal, pullRequest) : `${file.path} already says that.`);
}
