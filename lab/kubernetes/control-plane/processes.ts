import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/**
 * The watchdog's input ends when this process ends, for any reason. The watchdog then kills the children listed last.
 */
const WATCHDOG = 'while read -r line; do pids=$line; done; [ -z "$pids" ] || kill -9 $pids';

/** Collecting garbage less often takes a good part off the start of each Go program. */
const ENVIRONMENT = { GOGC: '400' };

/** The cluster's child processes. Each logs to `NAME.log`, and `pids.json` lists those that run. */
export class Processes {
  private readonly children = new Map<Child, string>();
  private readonly watchdog = spawn('/bin/sh', ['-c', WATCHDOG], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  private closed = false;

  constructor(private readonly directory: string) {
    this.watchdog.stdin.on('error', () => undefined);
  }

  start(name: string, program: string, flags: Flags): Child {
    if (this.closed) throw new Error(`${name} was not started: the cluster is closed`);
    const child = new Child(program, flags, join(this.directory, `${name}.log`));
    this.children.set(child, name);
    this.record();
    void child.ended.then(() => {
      this.children.delete(child);
      this.record();
    });
    return child;
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.children.keys()].map((child) => child.kill()));
    this.watchdog.stdin.end();
  }

  private record(): void {
    const pids = Object.fromEntries([...this.children].map(([child, name]) => [name, child.pid]));
    this.watchdog.stdin.write(`${Object.values(pids).join(' ')}\n`);
    try {
      writeFileSync(join(this.directory, 'pids.json'), JSON.stringify(pids));
    } catch {
      // The directory may be removed before the lab is closed, and closing must still work.
    }
  }
}

export type Flags = Readonly<Record<string, string | number | boolean>>;

export function toArguments(flags: Flags): string[] {
  return Object.entries(flags).map(([name, value]) => `--${name}=${String(value)}`);
}

export class Child {
  readonly ended: Promise<void>;
  running = true;
  private readonly process: ChildProcess;

  constructor(
    private readonly program: string,
    flags: Flags,
    private readonly logFile: string,
  ) {
    const log = openSync(logFile, 'a');
    this.process = spawn(program, toArguments(flags), { stdio: ['ignore', log, log], env: ENVIRONMENT });
    closeSync(log);
    this.ended = new Promise((resolve) => {
      const end = (): void => {
        this.running = false;
        resolve();
      };
      this.process.on('exit', end).on('error', end);
    });
  }

  get pid(): number | undefined {
    return this.process.pid;
  }

  assertRunning(): void {
    if (this.running) return;
    const lastLines = readFileSync(this.logFile, 'utf8').trimEnd().split('\n').slice(-5).join('\n');
    throw new Error(`${this.program} ended early. The end of ${this.logFile}:\n${lastLines}`);
  }

  async terminate(): Promise<void> {
    this.process.kill('SIGTERM');
    const deadline = setTimeout(() => this.process.kill('SIGKILL'), 3000);
    await this.ended;
    clearTimeout(deadline);
  }

  async kill(): Promise<void> {
    this.process.kill('SIGKILL');
    await this.ended;
  }
}
