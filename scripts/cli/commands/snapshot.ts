import { type Command, InvalidArgumentError } from 'commander';
import { formatBytes } from '../../../model/util/quantity.js';
import { namePrefixProblem } from '../../../model/stored/snapshot.js';
import { takeSnapshot } from '../../../runbooks/procedures/snapshot.js';
import { addClusterOptions, type ClusterOptions, yesOption } from '../options.js';
import { runShortCommand } from '../run-session.js';

const EXAMPLES = `
Example:
  k3s-rescale snapshot --name pre-cax21 --yes`;

export function define(command: Command): void {
  command.option('--name <prefix>', "the start of the snapshot's name", prefix, 'on-demand').addOption(yesOption());
  addClusterOptions(command).addHelpText('after', EXAMPLES).action(snapshot);
}

async function snapshot(options: ClusterOptions & { readonly name: string }): Promise<void> {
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

function prefix(value: string): string {
  const problem = namePrefixProblem(value);
  if (problem !== undefined) throw new InvalidArgumentError(problem);
  return value;
}
