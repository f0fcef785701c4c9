import type { z } from 'zod';
import { Failure } from '../../model/util/errors.js';
import { parseJson } from '../../model/util/json.js';
import { outputOf, shellLine, type RemoteHost } from '../ssh/remote-host.js';
import type { Read } from './read-ahead.js';

/** Runs a read whose output is JSON of a known shape. */
export async function jsonOf<T>(host: RemoteHost, argv: readonly string[], schema: z.ZodType<T>): Promise<T> {
  const output = await outputOf(host, argv);
  const value = parseJson(output, schema);
  if (value === undefined) throw unexpectedOutput(host, argv, output);
  return value;
}

/** Runs a read, and returns the first group of a pattern in its output. */
export async function fieldOf(host: RemoteHost, argv: readonly string[], pattern: RegExp): Promise<string> {
  const output = await outputOf(host, argv);
  const field = pattern.exec(output)?.[1];
  if (field === undefined) throw unexpectedOutput(host, argv, output);
  return field;
}

/** A file's text, or `undefined` if there is no such file. */
export async function readIfPresent(host: RemoteHost, path: string): Promise<string | undefined> {
  const { code, stdout } = await host.run(['cat', path], { repeatable: true });
  if (code === 0) return stdout;
  // The message of `cat` depends on the locale, so its reason is asked for separately.
  const exists = await host.run(['test', '-e', path], { repeatable: true });
  return exists.code === 1 ? undefined : outputOf(host, ['cat', path]);
}

/** The paths of what is directly in a directory, in name order; none if there is no such directory. */
export async function entriesIn(host: RemoteHost, directory: string): Promise<string[]> {
  const argv = ['ls', '-1', directory];
  const { code, stdout } = await host.run(argv, { repeatable: true });
  if (code !== 0 && (await host.run(['test', '-e', directory], { repeatable: true })).code === 1) return [];
  const names = (code === 0 ? stdout : await outputOf(host, argv)).split('\n').filter(Boolean);
  return names.sort().map((name) => `${directory}/${name}`);
}

export const READ_BOOT_ID: Read = ['cat', '/proc/sys/kernel/random/boot_id'];

export function readBootId(host: RemoteHost): Promise<string> {
  return fieldOf(host, READ_BOOT_ID, /^([0-9a-f-]{36})$/m);
}

function unexpectedOutput(host: RemoteHost, argv: readonly string[], output: string): Failure {
  return new Failure(
    `${host.name}: cannot understand the output of \`${shellLine(argv)}\`: ${JSON.stringify(output.slice(0, 200))}. ` +
      'If the login shell prints a greeting, make it do so only for terminals.',
  );
}
