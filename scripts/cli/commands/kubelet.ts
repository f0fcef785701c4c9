import { type Command, InvalidArgumentError, Option } from 'commander';
import { formatDuration, parseDuration, SECOND } from '../../../model/util/duration.js';
import type { Role } from '../../../model/kube/objects.js';
import { counted } from '../../../model/util/text.js';
import { perform } from '../../../runbooks/procedures/perform.js';
import { kubeletApply, kubeletResults } from '../../../runbooks/procedures/kubelet/apply.js';
import { requireSsh } from '../../../runbooks/procedures/kubelet/review.js';
import { verifyKubelets } from '../../../runbooks/procedures/kubelet/verify.js';
import { addControlOptions } from '../control-options.js';
import { acceptOption, addClusterOptions, type ClusterOptions, yesOption } from '../options.js';
import { describeKubeletResults, describeVerification } from '../output/kubelet.js';
import { withVerdict } from '../output/results.js';
import { runQuery, runRunbook } from '../run-session.js';
import { check } from './kubelet-check.js';

interface KubeletOptions extends ClusterOptions {
  readonly role?: Role;
  readonly watch?: number;
  readonly interval: number;
}

const EXAMPLES = `
The settings are the kubelet: section of cluster.yaml or rescale.yaml, or else kube-hetzner's lists.

Examples:
  k3s-rescale kubelet check
  k3s-rescale kubelet apply --accept api-downtime
  k3s-rescale kubelet verify --watch 24h`;

const CHECK_EXAMPLES = `
Examples:
  k3s-rescale kubelet check                    each key now and after, allocatable, and whether the pods fit
  k3s-rescale kubelet check --print hcl        the settings as kube-hetzner's list
  k3s-rescale kubelet check --args 'eviction-hard=memory.available<150Mi' 'max-pods=150'

Exits 1 if the settings, or the nodes, would be refused.`;

const APPLY_EXAMPLES = `
Examples:
  k3s-rescale kubelet apply worker-nbg1/0          one node first
  k3s-rescale kubelet apply --accept api-downtime  every node, with a single control plane

After any failure or interruption, run the same command again.`;

const VERIFY_EXAMPLES = `
Examples:
  k3s-rescale kubelet verify
  k3s-rescale kubelet verify --watch 24h

Exits 1 if a setting is not in force, or at the first regression.`;

export function define(command: Command): void {
  command.addHelpText('after', EXAMPLES);
  const subcommand = (name: string, summary: string): Command =>
    command
      .command(name)
      .description(summary)
      .argument('[node|pool...]', "servers' names, POOL/KEY or pools; all by default")
      .addOption(new Option('--role <role>', 'only nodes of this role').choices(['worker', 'control-plane']));

  addClusterOptions(
    subcommand('check', 'Show what the settings would change, lose and refuse; changes nothing')
      .option('--args [argument...]', 'judge these kubelet arguments instead, with no cluster')
      .addOption(new Option('--print <as>', "only print the settings, or one pool's").choices(['yaml', 'hcl']))
      .addOption(acceptOption()),
  )
    .addHelpText('after', CHECK_EXAMPLES)
    .action(check);

  addClusterOptions(
    addControlOptions(
      subcommand('apply', 'Roll the settings out one node at a time, and back if k3s does not stay up')
        .addOption(acceptOption())
        .addOption(yesOption()),
      ['interactive', 'soak', 'window', 'nodeEstimate', 'check', 'webhookEnv'],
    ),
  )
    .addHelpText('after', APPLY_EXAMPLES)
    .action(apply);

  const interval = 30 * SECOND;
  addClusterOptions(
    subcommand('verify', 'Prove that the settings are in force, and that nothing has suffered since')
      .option('--watch <duration>', 'keep looking for this long, such as 24h', duration)
      .addOption(
        new Option('--interval <duration>', 'between looks')
          .argParser(duration)
          .default(interval, formatDuration(interval)),
      ),
  )
    .addHelpText('after', VERIFY_EXAMPLES)
    .action(verify);
}

async function apply(names: string[], options: KubeletOptions): Promise<void> {
  await runRunbook(options, async (session) => {
    requireSsh(session);
    const { finished, verdict } = await perform(session, kubeletApply, { names, role: options.role });
    const nodes = kubeletResults(finished);
    const text =
      nodes.length === 0
        ? 'Nothing to do: the settings are in force already, and no node was restarted.'
        : `${describeKubeletResults(nodes)}\nDone: the settings are verified on ${counted(nodes.length, 'node')}. Keep an eye on them with: k3s-rescale kubelet verify --watch 24h`;
    return withVerdict(verdict, text, { nodes });
  });
}

async function verify(names: string[], options: KubeletOptions): Promise<void> {
  const { role, watch: lengthMs = 0, interval: intervalMs } = options;
  await runQuery(options, async (session) => {
    const verification = await verifyKubelets(session, { names, role }, { lengthMs, intervalMs });
    return { text: describeVerification(verification), json: verification, exitCode: verification.passed ? 0 : 1 };
  });
}

function duration(text: string): number {
  const milliseconds = parseDuration(text);
  if (milliseconds) return milliseconds;
  throw new InvalidArgumentError('Give a duration, such as 90s, 10m or 24h.');
}
