import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { formatDuration, MINUTE } from '../../model/util/duration.js';
import { Failure, messageOf, UsageError } from '../../model/util/errors.js';
import { startTethered } from './tether.js';

/** Settings by keyword, in lower case. Only the keywords that name files have more than one value. */
export type Values = ReadonlyMap<string, readonly string[]>;

/** The program cannot read the configuration. */
export class ConfigRejected extends Failure {}

/** A `Match exec` may fetch a certificate, after a login in the browser. */
const LIMIT = 2 * MINUTE;

/** What `ssh -G` prints. It connects to nothing, but runs the commands of `Match exec`. */
export async function dumpOf(program: string, args: readonly string[], limitMs = LIMIT): Promise<Values> {
  const ssh = startTethered([program, '-G', '-T', ...args]);
  const { stdin, stdout, stderr } = ssh.child;
  const limit = AbortSignal.timeout(limitMs);
  let said = '';
  stderr.setEncoding('utf8').on('data', (chunk: string) => (said += chunk));
  stdin.end();
  try {
    // This does not wait for stderr to close, because a daemon that a `Match exec` has started may keep it open.
    const [output] = await Promise.all([text(stdout), once(ssh.child, 'exit', { signal: limit })]);
    ssh.release();
    await nextTurn();
    const values = parseDump(output);
    if (ssh.child.exitCode === 0 && values.has('hostname')) return values;
  } catch (error) {
    ssh.end();
    if (!limit.aborted) throw new ConfigRejected(messageOf(error));
    throw new UsageError(
      `\`ssh -G ${args.at(-1) ?? ''}\` did not finish within ${formatDuration(limitMs)}. ` +
        'Look for a Match exec in the SSH config that waits for something.',
    );
  } finally {
    stderr.destroy();
  }
  throw new ConfigRejected(said.trim().split(/\r?\n/)[0]?.replace(/^$/, 'it printed no settings'));
}

function parseDump(output: string): Values {
  const values = new Map<string, string[]>();
  for (const [, keyword = '', value = ''] of output.matchAll(/^(\w+) (.*)$/gm)) {
    values.set(keyword.toLowerCase(), [...(values.get(keyword.toLowerCase()) ?? []), value]);
  }
  return values;
}
