import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { z } from 'zod';
import { runProgram } from '../../clients/workstation/program.js';
import { askLab } from '../../lab/control.js';
import { isLabDirectory } from '../../lab/directory.js';
import { labDown } from '../../lab/down.js';
import type { Summary } from '../../lab/ledger/summary.js';
import type { LabSettings } from '../../lab/settings.js';
import { labUp, type UpOptions } from '../../lab/up.js';
import { Failure } from '../../model/util/errors.js';

/** A lab that lasts for one piece of work, such as the demo, the stress test or the benchmark. */
export interface TemporaryLab {
  readonly directory: string;
  /** The environment of a shell that has loaded lab.env. */
  readonly env: Readonly<Record<string, string>>;
  /** The stdout of a program that must succeed, run in the lab's project. */
  readonly outputOf: (program: string, args: readonly string[], input?: string) => Promise<string>;
  /** What the ledger has seen since this was last called. */
  readonly takeSummary: () => Promise<Summary>;
}

const REFERENCE = {
  layout: 'cdktf',
  controlPlanes: 1,
  workers: 3,
  datastore: 'etcd',
  terraform: 'tofu',
  provider: 'stand-in',
} as const;

interface TemporaryLabOptions extends Omit<UpOptions, 'daemonEnv'> {
  /** Nothing in the lab then gets this process's environment or home directory, where credentials may be. */
  readonly isolated?: boolean;
}

/** All that an isolated lab inherits. */
const INHERITED = ['PATH', 'LANG', 'LC_ALL', 'TZ', 'TERM', 'NO_COLOR'];

/**
 * Starts a lab in a temporary directory, and removes both however the work ends. If `settings` is a function, it gets
 * that directory, and may write files there for the settings to name.
 */
export async function withLab<T>(
  settings: Partial<LabSettings> | ((root: string) => Partial<LabSettings>),
  options: TemporaryLabOptions,
  work: (lab: TemporaryLab) => Promise<T>,
): Promise<T> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'k3s-rescale-lab-')));
  const directory = join(root, 'project');
  const remove = (): void => rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  // After a second Ctrl-C no `finally` runs. The lab ends by itself when its owner does.
  process.once('exit', remove);
  try {
    const outside = options.isolated ? isolatedEnvironment(root) : process.env;
    const chosen = typeof settings === 'function' ? settings(root) : settings;
    await labUp({ ...REFERENCE, ...chosen, directory, owner: process.pid }, { ...options, daemonEnv: outside });
    const script = '. ./lab.env && exec "$0" -p "JSON.stringify(process.env)"';
    const loaded = await mustSucceed('/bin/sh', ['-c', script, process.execPath], {
      cwd: directory,
      env: only(outside),
    });
    const env = z.record(z.string(), z.string()).parse(JSON.parse(loaded));
    return await work({
      directory,
      env,
      outputOf: (program, args, input) => mustSucceed(program, args, { cwd: directory, env: only(env), input }),
      takeSummary: async () => (await askLab(directory, 'ledger', { reset: true })).summary,
    });
  } finally {
    if (isLabDirectory(directory)) await labDown(directory);
    remove();
    process.off('exit', remove);
  }
}

function isolatedEnvironment(root: string): NodeJS.ProcessEnv {
  return { ...Object.fromEntries(INHERITED.map((name) => [name, process.env[name]])), HOME: root, TMPDIR: root };
}

/** `runProgram` adds to this process's environment, so every other variable has to be unset. */
function only(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return { ...Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined])), ...env };
}

/** The invariants that a ledger's summary breaks, after a run that should have changed each of these types once. */
export function brokenInvariants(summary: Summary, typeChanges: number, mayBeOut = 1): string[] {
  const { serversOff, nodesCordoned, maxNodesOut, minReadyPostgres } = summary;
  const mustBeZero = [
    'hardPowerCuts',
    'podsAtShutdown',
    'volumesAtShutdown',
    'shutdownsWithoutCordon',
    'uncordonsWithStaleCapacity',
    'serversCreated',
    'serversDeleted',
    'volumesCreated',
    'volumesDeleted',
  ] as const;
  return [
    ...mustBeZero.map((figure) => summary[figure] > 0 && `${figure} is ${summary[figure]}`),
    maxNodesOut > mayBeOut && `${maxNodesOut} nodes were out at once`,
    minReadyPostgres === 0 && 'Postgres had no ready instance',
    summary.typeChanges !== typeChanges && `${summary.typeChanges} types changed, not ${typeChanges}`,
    serversOff.length > 0 && `left off: ${serversOff.join(', ')}`,
    nodesCordoned.length > 0 && `left cordoned: ${nodesCordoned.join(', ')}`,
  ].filter((broken) => broken !== false);
}

async function mustSucceed(...call: Parameters<typeof runProgram>): Promise<string> {
  const { code, stdout, stderr } = await runProgram(...call);
  if (code !== 0) throw new Failure(`${[call[0], ...call[1]].join(' ')} failed:\n${stderr.trim()}`);
  return stdout;
}
