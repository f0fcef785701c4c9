import { accessSync, closeSync, constants, openSync, readFileSync, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { $ } from 'zx/core';
import { UsageError } from '../../model/util/errors.js';

export interface ProgramOptions {
  readonly cwd?: string;
  /** Laid over this process's environment; `undefined` unsets a variable. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  readonly input?: string;
  /** After this long the program and its children are ended, and the result says `timedOut`. */
  readonly timeoutMs?: number;
  /** Ends the program and its children, then throws the signal's reason. */
  readonly signal?: AbortSignal;
  /** Output goes through files with this prefix, not pipes, so that the program can finish even if we are killed. */
  readonly outputFiles?: string;
  readonly onCommand?: (argv: readonly string[]) => void;
  /** Called with each line of either stream as it comes. */
  readonly onLine?: (line: string) => void;
}

export interface ProgramResult {
  /** Null when a signal ended the program. */
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
  readonly timedOut: boolean;
}

const KILL_AFTER_MS = 5000;

/** Runs a program in a process group of its own, which a Ctrl-C meant for us does not reach. Any exit code is a result. */
export async function runProgram(
  program: string,
  args: readonly string[],
  options: ProgramOptions = {},
): Promise<ProgramResult> {
  const { cwd, input, signal, outputFiles, onLine } = options;
  const env = { ...process.env, ...options.env };
  const path = findProgram(program, env.PATH, cwd);
  if (path === undefined) throw new UsageError(`${program} was not found. Install it, or add its directory to PATH.`);
  signal?.throwIfAborted();
  options.onCommand?.([program, ...args]);

  const files = outputFiles === undefined ? [] : [`${outputFiles}.out`, `${outputFiles}.err`];
  const descriptors = files.map((file) => openSync(file, 'w', 0o600));
  const running = $({
    // Not bash: with a socket for stdin, as Node gives it, bash reads ~/.bashrc.
    shell: '/bin/sh',
    prefix: 'exec ',
    quote: shellQuote,
    stdio: [input === undefined ? 'ignore' : 'pipe', descriptors[0] ?? 'pipe', descriptors[1] ?? 'pipe'],
    detached: true,
    nothrow: true,
    quiet: true,
    cwd: cwd ?? process.cwd(),
    env,
    input,
  })`${[path, ...args]}`.run();
  for (const stream of [running.child?.stdout, running.child?.stderr]) {
    if (stream && onLine) createInterface({ input: stream }).on('line', onLine);
  }

  const limit = options.timeoutMs === undefined ? undefined : AbortSignal.timeout(Math.ceil(options.timeoutMs));
  let escalation: NodeJS.Timeout | undefined;
  const end = (): void => {
    signalGroup(running.child?.pid, 'SIGTERM');
    escalation ??= setTimeout(() => signalGroup(running.child?.pid, 'SIGKILL'), KILL_AFTER_MS);
  };
  for (const reason of [signal, limit]) reason?.addEventListener('abort', end);
  try {
    const output = await running;
    signal?.throwIfAborted();
    const [stdout = output.stdout, stderr = output.stderr] = files.map((file) => readFileSync(file, 'utf8'));
    return { code: output.exitCode, stdout, stderr, timedOut: escalation !== undefined };
  } finally {
    for (const reason of [signal, limit]) reason?.removeEventListener('abort', end);
    clearTimeout(escalation);
    descriptors.forEach((descriptor) => closeSync(descriptor));
  }
}

export function findProgram(program: string, searchPath = process.env.PATH ?? '', cwd = '.'): string | undefined {
  const directories = program.includes('/') ? [cwd] : searchPath.split(delimiter).filter(Boolean);
  return directories.map((directory) => resolve(directory, program)).find(isExecutable);
}

/** One word for a POSIX shell, whatever it holds. */
export function shellQuote(word: string): string {
  return /^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

function signalGroup(pid: number | undefined, signal: NodeJS.Signals): void {
  try {
    if (pid !== undefined) process.kill(-pid, signal);
  } catch {
    // It has ended by itself.
  }
}
