import { type Command, InvalidArgumentError, Option } from 'commander';
import { formatBytes } from '../../../model/util/quantity.js';
import { namePrefixProblem } from '../../../model/stored/snapshot.js';
import { takeSnapshot } from '../../../runbooks/procedures/snapshot.js';
import { listSnapshots } from '../../../runbooks/queries/snapshots.js';
import { addClusterOptions, type ClusterOptions, yesOption } from '../options.js';
import { describeSnapshots } from '../output/snapshots.js';
import { runQuery, runShortCommand } from '../run-session.js';

const EXAMPLES = `
Examples:
  k3s-rescale snapshot --name pre-cax21 --yes
  k3s-rescale snapshot --list`;

export function define(command: Command): void {
  command
    .option('--name <prefix>', "the prefix of the snapshot's name", prefix, 'on-demand')
    .addOption(new Option('--list', 'only list the snapshots in this project and on the servers').conflicts('name'))
    .addOption(yesOption());
  addClusterOptions(command).addHelpText('after', EXAMPLES).action(snapshot);
}

async function snapshot(options: ClusterOptions & { readonly name: string; readonly list?: boolean }): Promise<void> {
  if (options.list) return list(options);
  await runShortCommand(options, async (session) => {
    const backup = await takeSnapshot(session, options.name);
    const text = [
      `${backup.name} (${formatBytes(backup.bytes)}) is verified by its checksum, and kept.`,
      `On the server: ${backup.remotePath}`,
      `Here:          ${backup.localPath}`,
      `Server token:  ${backup.tokenPath}`,
    ].join('\n');
    return { text, json: backup };
  });
}

function list(options: ClusterOptions): Promise<void> {
  return runQuery({ ...options, tokenOptional: true }, async (session) => {
    const found = await listSnapshots(session);
    return { text: describeSnapshots(found), json: found };
  });
}

function prefix(value: string): string {
  const problem = namePrefixProblem(value);
  if (problem !== undefined) throw new InvalidArgumentError(problem);
  return value;
}
