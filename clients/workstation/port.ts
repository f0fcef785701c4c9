import type { Fate, ProcessId } from './process.js';
import type { ProgramOptions, ProgramResult } from './program.js';

/** All times are in milliseconds. */
export interface Clock {
  /** For lengths of time. It cannot be set, and it stands still while this process is suspended or the machine sleeps. */
  now(): number;
  /** Since 1970. It always goes on. */
  date(): number;
  /** Sleeps, or throws the signal's reason. */
  sleep(milliseconds: number, signal?: AbortSignal): Promise<void>;
}

type ShellOptions = Pick<ProgramOptions, 'cwd' | 'env' | 'timeoutMs' | 'signal'>;

/** The machine that the command runs on. */
export interface Workstation {
  /** `USER@HOST`, for the lock, the marker and the record. */
  readonly operator: string;
  readonly hostname: string;
  /** A container shares it with its host. Linux only. */
  readonly bootId: string | undefined;
  readonly process: ProcessId;
  /** A process of another machine is `unknown`. */
  fateOf(process: ProcessId): Fate;
  uniqueId(): string;
  /** The addresses of a host name; none if it does not resolve. */
  resolve(host: string): Promise<string[]>;
  /** Runs one of the operator's checks or hooks. */
  runShell(line: string, options: ShellOptions): Promise<ProgramResult>;
  /** What a program prints when it is asked for its version. */
  versionOutput(program: string, args: readonly string[]): Promise<string>;
  /** Whether a killed run has left an apply for this server running on this machine. It needs no Terraform. */
  hasOrphanedApply(serverId: number): Promise<boolean>;
}
