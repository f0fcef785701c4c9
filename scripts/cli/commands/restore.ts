import type { Command } from 'commander';
import { isRefusal } from '../../../model/consent/concern.js';
import { formatBytes } from '../../../model/util/quantity.js';
import type { RestorePlan } from '../../../runbooks/procedures/restore/plan.js';
import { type RestoreResult, restoreSnapshot } from '../../../runbooks/procedures/restore/restore.js';
import { acceptOption, addClusterOptions, type ClusterOptions, collect, yesOption } from '../options.js';
import { printProgress } from '../output/print.js';
import { describeConcerns } from '../output/run-plan.js';
import { widthOf } from '../output/wrap.js';
import { type Outcome, runQuery, runRunbook } from '../run-session.js';

interface RestoreFlags extends ClusterOptions {
  readonly dryRun?: boolean;
  readonly without?: string[];
}

const EXAMPLES = `
Examples:
  k3s-rescale restore pre-cax21-prod-control-plane-0-1753178523 --dry-run
  k3s-rescale restore pre-cax21-prod-control-plane-0-1753178523 --accept rewind
  k3s-rescale restore ./copy-from-s3.zip --without prod-control-plane-2 --accept rewind`;

export function define(command: Command): void {
  command
    .argument('<snapshot>', 'the name of a snapshot in this project or on a server, or the path of a local file')
    .option('--dry-run', 'check everything and print the commands, but change nothing')
    .option('--without <server>', 'skip this server, because it is lost; repeatable', collect)
    .addOption(acceptOption())
    .addOption(yesOption());
  addClusterOptions(command).addHelpText('after', EXAMPLES).action(restore);
}

async function restore(snapshot: string, flags: RestoreFlags): Promise<void> {
  const { dryRun = false, without = [] } = flags;
  const onPlan = (plan: RestorePlan): void => printProgress(`\n${describePlan(plan)}\n`);
  await (dryRun ? runQuery : runRunbook)(flags, async (session): Promise<Outcome> => {
    const result = await restoreSnapshot(session, { snapshot, without, dryRun, onPlan });
    if (dryRun) return { text: describeCommands(result), json: result };
    return { text: describeResult(result), json: result, exitCode: result.stillMarked.length > 0 ? 1 : 0 };
  });
}

function describePlan({ snapshot, servers: [first = '', ...others], concerns }: RestorePlan): string {
  return [
    `Snapshot: ${snapshot.origin}`,
    `          ${formatBytes(snapshot.bytes)}${snapshot.takenAt ? `, taken ${snapshot.takenAt}` : ''}, verified by its checksum`,
    `Servers:  restored on ${first}${others.length > 0 ? `, then joined by ${others.join(', ')}` : ''}`,
    describeConcerns(
      concerns.filter((concern) => !isRefusal(concern)),
      widthOf(process.stderr),
    ),
  ]
    .filter(Boolean)
    .join('\n');
}

function describeCommands({ commands }: RestorePlan): string {
  const lines = commands.flatMap(({ server, line, input }, index) => [
    ...(server === commands[index - 1]?.server ? [] : [`# on ${server}, as root`]),
    input === undefined ? line : `${line}  # reads ${input}`,
  ]);
  return [...lines, '# This was a dry run: nothing was changed.'].join('\n');
}

function describeResult(result: RestoreResult): string {
  const { snapshot, servers, kept, stillMarked, notRestarted, prepared, remarks, stillToDo = [] } = result;
  return [
    `Restored ${snapshot.name} on ${servers.join(', ')}.`,
    ...kept.map(({ server, path }) => `The data that it replaced is in ${server}:${path}`),
    ...remarks,
    ...stillMarked
      .filter((node) => !notRestarted.includes(node))
      .map((node) =>
        prepared?.includes(node)
          ? `${node} was prepared for a deploy, so leave it off. Deploy, then run: k3s-rescale finish ${node}`
          : `${node} could not be verified. Once its server and k3s are running, check it with: k3s-rescale abort ${node}`,
      ),
    ...stillToDo,
  ].join('\n');
}
