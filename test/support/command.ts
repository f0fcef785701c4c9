import { spawn } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

export const ROOT = join(import.meta.dirname, '../..');
export const CLI = join(ROOT, 'dist/scripts/cli/main.js');

export interface Options {
  cwd?: string;
  /** Laid over this process's environment; `undefined` unsets a variable. */
  env?: Record<string, string | undefined>;
  input?: string | Uint8Array;
}

export interface Result {
  code: number | null;
  stdout: string;
  stderr: string;
  /** Both streams, in the order they arrived. */
  output: string;
}

/** Starts a program in a process group of its own, as a shell would. */
export function start(program: string, args: string[], options: Options = {}) {
  const child = spawn(program, args, { cwd: options.cwd, env: { ...process.env, ...options.env }, detached: true });
  child.setMaxListeners(0);
  const seen: Result = { code: null, stdout: '', stderr: '', output: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      seen[stream] += text;
      seen.output += text;
      child.emit('output');
    });
  }
  child.stdin.on('error', () => {}).end(options.input);
  const finished = new Promise<Result>((resolve, reject) => {
    child.on('error', reject).on('close', (code) => resolve({ ...seen, code }));
  });
  const printed = (pattern: RegExp) =>
    new Promise<void>((resolve, reject) => {
      const look = () => pattern.test(seen.output) && resolve();
      child.on('output', look);
      look();
      finished.then(() => reject(new Error(`ended without printing ${pattern}:\n${seen.output}`)), reject);
    });
  /** Signals the whole group, as Ctrl-C at a terminal does. */
  const signal = (name: NodeJS.Signals) => process.kill(-child.pid!, name);
  return { finished, printed, signal, output: () => seen.output };
}

export const run = (program: string, args: string[], options?: Options) => start(program, args, options).finished;
export const startCli = (args: string[], options?: Options) => start(process.execPath, [CLI, ...args], options);
export const cli = (args: string[], options?: Options) => startCli(args, options).finished;

/** A directory that lasts as long as the current test. */
export function scratchDirectory(): string {
  const directory = mkdtempSync(join(tmpdir(), 'rescale-test-'));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** The processes whose command line or environment holds this text. Without /proc there are none. */
export function processesMentioning(text: string): { pid: string; argv: string; environment: string }[] {
  return (existsSync('/proc') ? readdirSync('/proc') : [])
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        const read = (file: string) => readFileSync(`/proc/${pid}/${file}`, 'utf8');
        const [argv, environment] = [read('cmdline'), read('environ')];
        return `${argv}${environment}`.includes(text) ? { pid, argv, environment } : [];
      } catch {
        // It has ended, or is another user's.
        return [];
      }
    });
}
