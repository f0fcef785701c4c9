import { type Command, InvalidArgumentError, Option } from 'commander';
import { formatDuration, parseDuration, SECOND } from '../../../model/util/duration.js';
import type { Role } from '../../../model/kube/objects.js';
import { counted } from '../../../model/util/text.js';
import { perform } from '../../../runbooks/procedures/perform.js';
import { kubeletApply, kubeletResults } from '../../../runbooks/procedures/kubelet/apply.js';
import { requireSsh } from '../../../runbooks/procedures/kubelet/review.js';
import { verifyKubelets } from '../../../runbooks/procedures/kubelet/verify.js';
import { addControlOptions } from '../control-options.js';
import {
  acceptOption,
  addClusterOptions,
  type ClusterOptions,
  nodesArgument,
  roleOption,
  yesOption,
} from '../options.js';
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
The settings come from the kubelet: section of cluster.yaml or rescale.yaml. Without that section,
they come from kube-hetzner's kubelet_args variables.

Examples:
  k3s-rescale kubelet check
  k3s-rescale kubelet apply --accept api-downtime
  k3s-rescale kubelet verify --watch 24h`;

const CHECK_EXAMPLES = `
Examples:
  k3s-rescale kubelet check                    show what changes, and whether the pods still fit
  k3s-rescale kubelet check --print hcl        print the settings as kubelet_args for kube-hetzner
  k3s-rescale kubelet check --args 'eviction-hard=memory.available<150Mi' 'max-pods=150'

Exits 1 if "kubelet apply" would refuse the settings or a node.`;

const APPLY_EXAMPLES = `
Examples:
  k3s-rescale kubelet apply worker-nbg1/0          try the settings on one node first
  k3s-rescale kubelet apply --accept api-downtime  every node, in a cluster with one control plane

After any failure or interruption, run the same command again.`;

const VERIFY_EXAMPLES = `
Examples:
  k3s-rescale kubelet verify
  k3s-rescale kubelet verify --watch 24h

Exits 1 if a kubelet does not use the settings, or at the first new OOM kill, eviction,
node pressure or unschedulable pod.`;

export function define(command: Command): void {
  command.addHelpText('after', EXAMPLES);
  const subcommand = (name: string, summary: string): Command =>
    command.command(name).description(summary).addArgument(nodesArgument()).addOption(roleOption());

  addClusterOptions(
    subcommand('check', 'Show what the kubelet settings would change, without changing anything')
      .option('--args [argument...]', 'check these kubelet arguments instead; needs no cluster')
      .addOption(
        new Option('--print <as>', 'only print the settings of the cluster, or of the named pool').choices([
          'yaml',
          'hcl',
        ]),
      )
      .addOption(acceptOption()),
  )
    .addHelpText('after', CHECK_EXAMPLES)
    .action(check);

  addClusterOptions(
    addControlOptions(
      subcommand('apply', 'Apply the settings one node at a time, and roll a node back if its k3s crashes')
        .addOption(acceptOption())
        .addOption(yesOption()),
      ['interactive', 'soak', 'window', 'nodeEstimate', 'check', 'webhookEnv'],
    ),
  )
    .addHelpText('after', APPLY_EXAMPLES)
    .action(apply);

  const interval = 30 * SECOND;
  addClusterOptions(
    subcommand('verify', 'Check that the kubelets use the settings, and that no pod was OOM-killed or evicted since')
      .option('--watch <duration>', 'keep checking for this long, such as 24h', duration)
      .addOption(
        new Option('--interval <duration>', 'the time between two checks of --watch')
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
