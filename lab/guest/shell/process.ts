import { parseArgs } from 'node:util';
import { type GuestFiles, reason } from '../files.js';
import type { System } from '../system.js';

/** Resolves when the data has been taken, and rejects with EPIPE when nobody is reading any more. */
export type Sink = (data: string | Uint8Array) => Promise<void>;

/** What a program inherits from the one that starts it. */
export interface Context {
  readonly system: System;
  /** As this process's user sees them, from its working directory. */
  readonly files: GuestFiles;
  readonly env: Readonly<Record<string, string>>;
  readonly stdin: AsyncIterable<Buffer>;
  readonly stdout: Sink;
  readonly stderr: Sink;
  /** Runs one of the guest's programs. `caller` is the program that reports it if there is none of that name. */
  readonly run: (argv: readonly string[], context: Context, caller: string) => Promise<number>;
}

/** Returns its exit code, or throws `Exit`. */
export type Program = (process: Process) => number | Promise<number>;

/** Ends a program with a line on stderr, unless the message is empty. */
export class Exit extends Error {
  constructor(
    message: string,
    readonly code = 1,
  ) {
    super(message);
  }
}

export interface Options {
  readonly operands: string[];
  has(name: string): boolean;
  /** The last value given. */
  value(name: string): string | undefined;
  values(name: string): string[];
}

/** One running program. */
export class Process {
  readonly system: System;
  readonly files: GuestFiles;

  constructor(
    readonly name: string,
    readonly args: readonly string[],
    readonly context: Context,
  ) {
    this.system = context.system;
    this.files = context.files;
  }

  get isRoot(): boolean {
    return this.files.user === 'root';
  }

  /** Prints lines, and returns the exit code of success. */
  print(...lines: string[]): 0 {
    if (lines.length > 0) this.context.stdout(`${lines.join('\n')}\n`).catch(() => undefined);
    return 0;
  }

  warn(line: string): void {
    this.context.stderr(`${line}\n`).catch(() => undefined);
  }

  fail(message: string, code = 1): never {
    throw new Exit(`${this.name}: ${message}`, code);
  }

  /**
   * Reads options as getopt does. In `known`, such as `f,force n,lines=`, commas join the names of one option, and `=`
   * means that it takes a value. Ask for an option by its first name.
   */
  options(known: string, args: readonly string[] = this.args): Options {
    const options: Record<string, { type: 'string' | 'boolean' }> = {};
    const firstNames = new Map<string, string>();
    for (const option of known.split(/\s+/).filter(Boolean)) {
      const names = option.replace(/=$/, '').split(',');
      for (const name of names) {
        options[name] = { type: option.endsWith('=') ? 'string' : 'boolean' };
        firstNames.set(name, names[0] ?? name);
      }
    }
    const given = new Map<string, string[]>();
    const { tokens, positionals } = parseArgs({ args: [...args], options, strict: false, tokens: true });
    for (const token of tokens) {
      if (token.kind !== 'option') continue;
      const name = firstNames.get(token.name) ?? this.fail(`unrecognized option '${token.rawName}'`);
      if (options[name]?.type === 'string' && token.value === undefined) {
        this.fail(`option '${token.rawName}' requires an argument`);
      }
      given.set(name, [...(given.get(name) ?? []), token.value ?? 'true']);
    }
    return {
      operands: positionals,
      has: (name) => given.has(name),
      value: (name) => given.get(name)?.at(-1),
      values: (name) => given.get(name) ?? [],
    };
  }

  /** Acts on each path. A file error is reported after `subject`, with the path for `%`, and makes the result 1. */
  async each(paths: readonly string[], subject: string, act: (path: string) => unknown): Promise<number> {
    if (paths.length === 0) this.fail('missing operand');
    let code = 0;
    for (const path of paths) {
      try {
        await act(path);
      } catch (error) {
        this.warn(`${this.name}: ${subject.replace('%', () => path)}: ${reason(error)}`);
        code = 1;
      }
    }
    return code;
  }
}
