import { formatDuration, MINUTE } from '../../model/util/duration.js';
import { Failure, messageOf, UsageError } from '../../model/util/errors.js';
import type { Shells } from './shells.js';

/** Settings by keyword, in lower case. Only the keywords that name files have more than one value. */
export type Values = ReadonlyMap<string, readonly string[]>;

/** The program cannot read the configuration. */
export class ConfigRejected extends Failure {}

/** A `Match exec` may fetch a certificate, after a login in the browser. */
const LIMIT = 2 * MINUTE;

/** What `ssh -G` prints. It connects to nothing, but runs the commands of `Match exec`. */
export async function dumpOf(
  shells: Shells,
  program: string,
  args: readonly string[],
  limitMs = LIMIT,
): Promise<Values> {
  const limit = AbortSignal.timeout(limitMs);
  const { code, stdout, stderr } = await shells.run([program, '-G', '-T', ...args], limit).catch((error: unknown) => {
    if (!limit.aborted) throw new ConfigRejected(messageOf(error));
    throw new UsageError(
      `\`ssh -G ${args.at(-1) ?? ''}\` did not finish within ${formatDuration(limitMs)}. ` +
        'Look for a Match exec in the SSH config that waits for something.',
    );
  });
  const values = parseDump(stdout);
  if (code === 0 && values.has('hostname')) return values;
  throw new ConfigRejected(stderr.trim().split(/\r?\n/)[0]?.replace(/^$/, 'it printed no settings'));
}

function parseDump(output: string): Values {
  const values = new Map<string, string[]>();
  for (const [, keyword = '', value = ''] of output.matchAll(/^(\w+) (.*)$/gm)) {
    values.set(keyword.toLowerCase(), [...(values.get(keyword.toLowerCase()) ?? []), value]);
  }
  return values;
}
