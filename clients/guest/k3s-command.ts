import type { CommandResult, RemoteHost, RunOptions } from '../ssh/remote-host.js';
import { hideTokens } from './k3s-service.js';
import type { K3sSetup } from './k3s-setup.js';

const NOT_FOUND = 127;

/** Runs the k3s program. sudo's PATH often lacks its directory, which the unit knows. */
export async function runK3s(
  host: RemoteHost,
  setup: K3sSetup,
  args: readonly string[],
  options: RunOptions,
): Promise<CommandResult> {
  const result = await host.run(['k3s', ...args], options);
  return result.code === NOT_FOUND ? host.run([setup.program, ...args], options) : result;
}

/** What k3s gave as its reason for failing, without the warnings that it always prints. */
export function complaintOf({ code, stderr }: CommandResult): string {
  const lines = stderr.split('\n').filter((line) => line.trim() !== '' && !line.includes('Unknown flag'));
  const line = lines.findLast((text) => /level=(fatal|error)|^FATA/.test(text)) ?? lines.at(-1);
  if (line === undefined) return `it exited with ${code} and said nothing`;
  return hideTokens(/msg="(.*)"/.exec(line)?.[1] ?? line);
}
