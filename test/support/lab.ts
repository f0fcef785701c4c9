import { cpSync, existsSync, mkdtempSync, readdirSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import type { Stock } from '../../lab/cloud/events.js';
import { askLab } from '../../lab/control.js';
import type { FaultName } from '../../lab/faults.js';
import type { LedgerReport } from '../../lab/ledger/ledger.js';
import type { Summary } from '../../lab/ledger/summary.js';
import type { LabSettings } from '../../lab/settings.js';
import { cli, run, startCli, type Options, type Result } from './command.js';

export type { LedgerReport };

export interface LabOptions extends Partial<Omit<LabSettings, 'directory' | 'owner'>> {
  /** The project directory's own name. By default, `lab`. */
  name?: string;
}

export type Lab = Awaited<ReturnType<typeof startLab>>;
export type Checkout = ReturnType<typeof checkout>;

/**
 * Starts a lab with the built command, as a user would. End it with `down`; if that is missed, it ends with this process.
 * `cli`, `startCli`, `run` and `ssh` give the result whatever the exit code. The rest throw if their command fails.
 */
export async function startLab({ name = 'lab', ...settings }: LabOptions = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'rescale-lab-')));
  const dir = join(root, name);
  const flags = Object.entries({ ...settings, owner: process.pid })
    .filter(([, value]) => value !== undefined)
    .flatMap(([key, value]) => [`--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`, String(value)]);
  const lab = async (command: string, ...args: string[]) => stdoutOf(await cli(['lab', command, dir, ...args]));
  const down = async () => {
    await lab('down');
    rmSync(root, { recursive: true, force: true });
  };

  const started = await lab('up', ...flags, '--format', 'json').catch(async (error) => {
    await down();
    throw error;
  });
  const env = await loadEnvironment(dir);
  const project = checkout(dir, env);

  return {
    ...project,
    /** Control planes, then workers, then any other server. `node` is `POOL/KEY`. */
    servers: JSON.parse(started).servers as { name: string; id: number; node?: string; role?: string }[],
    down,
    /** Returns stdout. */
    kubectl: async (args: string[], options?: Options) => stdoutOf(await project.run('kubectl', args, options)),
    /** Returns the parsed body, of an error too. These calls show in the ledger like any others. */
    async hetzner(path: string, init: RequestInit = {}) {
      const headers = { authorization: `Bearer ${env.HCLOUD_TOKEN}`, 'content-type': 'application/json' };
      const response = await fetch(`${env.HCLOUD_ENDPOINT}${path}`, { headers, ...init });
      return JSON.parse((await response.text()) || '{}');
    },
    ssh: (node: string, command: string, options?: Options) => cli(['lab', 'ssh', dir, node, '--', command], options),
    ledger: async (): Promise<LedgerReport> => JSON.parse(await lab('ledger')),
    resetLedger: async () => void (await lab('ledger', '--reset')),
    fault: async (fault: FaultName, node?: string) => void (await lab('fault', fault, ...(node ? [node] : []))),
    clearFaults: async () => void (await lab('fault', '--clear')),
    stock: (type: string, stock: Stock) => askLab(dir, 'stock', { type, stock }),
    quota: (limits: { servers: number | undefined }) => askLab(dir, 'quota', limits),
    /** A colleague's directory: copies of the project's files as they are now, and the same Terraform state. */
    secondCheckout: () => checkout(copyProject(dir, mkdtempSync(join(root, 'checkout-'))), env),
  };
}

/** A lab that ends with the current test. */
export async function startOwnLab(options?: LabOptions): Promise<Lab> {
  const lab = await startLab(options);
  onTestFinished(() => lab.down());
  return lab;
}

/** Holds a run to all that the ledger can see of the invariants. `expected` overrides any figure. */
export function expectCleanLedger(
  { summary }: LedgerReport,
  expected: Pick<Summary, 'typeChanges'> & Partial<Summary>,
): void {
  expect(summary).toMatchObject({
    hardPowerCuts: 0,
    podsAtShutdown: 0,
    volumesAtShutdown: 0,
    shutdownsWithoutCordon: 0,
    uncordonsWithStaleCapacity: 0,
    serversCreated: 0,
    serversDeleted: 0,
    volumesCreated: 0,
    volumesDeleted: 0,
    serversOff: [],
    nodesCordoned: [],
    ...expected,
  });
  if (expected.maxNodesOut === undefined) expect(summary.maxNodesOut, 'nodes out at once').toBeLessThanOrEqual(1);
  if (expected.minReadyPostgres === undefined) expect(summary.minReadyPostgres, 'ready Postgres').toBeGreaterThan(0);
  if (expected.typeChangesByServer === undefined) {
    expect(Object.keys(summary.typeChangesByServer), 'each type changes once').toHaveLength(summary.typeChanges);
  }
}

/** The processes whose command line names a lab's directory, as `ps` sees them. */
export async function processesOf(dir: string): Promise<{ pid: number; command: string }[]> {
  const lines = stdoutOf(await run('ps', ['-A', '-ww', '-o', 'pid=,args='])).split('\n');
  return lines.filter((line) => line.includes(dir)).map((line) => ({ pid: parseInt(line), command: line.trim() }));
}

function checkout(dir: string, env: Record<string, string>) {
  const inside = (options: Options = {}): Options => ({ cwd: dir, ...options, env: { ...env, ...options.env } });
  return {
    dir,
    /** The whole environment of a shell that has loaded lab.env. */
    env,
    cli: (args: string[], options?: Options) => cli(args, inside(options)),
    startCli: (args: string[], options?: Options) => startCli(args, inside(options)),
    run: (program: string, args: string[], options?: Options) => run(program, args, inside(options)),
    /** Runs in Terraform's own directory, after a synthesis if the project has a stack. Gives the result, whatever the exit code. */
    async terraform(args: string[], options?: Options): Promise<Result> {
      const binary = env.TERRAFORM_BINARY_NAME!;
      if (!existsSync(join(dir, 'cdktf.json'))) return run(binary, args, inside(options));
      const cwd = join(dir, 'cdktf.out/stacks/lab');
      stdoutOf(await run(process.execPath, [join(import.meta.dirname, '../../dist/main.js')], inside()));
      if (!existsSync(join(cwd, '.terraform'))) stdoutOf(await run(binary, ['init', '-input=false'], inside({ cwd })));
      return run(binary, args, inside({ cwd, ...options }));
    },
  };
}

async function loadEnvironment(dir: string): Promise<Record<string, string>> {
  const script = '. ./lab.env && exec "$0" -p "JSON.stringify(process.env)"';
  const env = JSON.parse(stdoutOf(await run('sh', ['-c', script, process.execPath], { cwd: dir })));
  delete env.PWD;
  return env;
}

function copyProject(from: string, to: string): string {
  for (const entry of readdirSync(from)) {
    if (entry === '.lab' || entry.endsWith('.tfstate')) symlinkSync(join(from, entry), join(to, entry));
    else if (!/^(cdktf\.out|\.k3s-rescale|\.git)$|\.tfstate\./.test(entry)) {
      cpSync(join(from, entry), join(to, entry), { recursive: true });
    }
  }
  return to;
}

function stdoutOf({ code, stdout, output }: Result): string {
  if (code !== 0) throw new Error(`A command exited with ${code}:\n${output}`);
  return stdout;
}
