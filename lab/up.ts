import { fork, type ChildProcess } from 'node:child_process';
import { closeSync, existsSync, openSync, readFileSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import type { DaemonMessage, DaemonOrder, LabPrograms } from './daemon-messages.js';
import { claimDirectory } from './directory.js';
import { labDown } from './down.js';
import { LabUsageError } from './errors.js';
import { CLUSTER_PROGRAMS } from './kubernetes/lab-cluster.js';
import { labPaths, PACKAGE_ROOT } from './paths.js';
import { inspectProcess, recordProcess } from './processes.js';
import { findInstalled, isExecutable } from './programs/find.js';
import { ensurePrograms } from './programs/programs.js';
import type { LabSettings } from './settings.js';

/** Each virtual machine takes about a core while it boots. */
const MOST_VIRTUAL_WORKERS = 5;

export interface UpOptions {
  readonly onProgress?: (message: string) => void;
  /** Gives up the start, and removes what there is of the lab. */
  readonly signal?: AbortSignal;
  /** The environment of the lab's processes. Without it, this process's. */
  readonly daemonEnv?: NodeJS.ProcessEnv;
}

/** Starts a lab in the background and returns when its cluster is healthy. If that fails, nothing of it is left. */
export async function labUp(settings: LabSettings, options: UpOptions = {}): Promise<void> {
  refuseContradictions(settings);
  if (settings.from !== undefined) (await import('./copy/file.js')).readCopy(settings.from);
  const release = claimDirectory(settings.directory);
  const paths = labPaths(settings.directory);
  try {
    const programs = await findPrograms(settings, options);
    options.signal?.throwIfAborted();
    const daemon = startDaemon(settings.directory, options.daemonEnv);
    daemon.send({ settings, programs } satisfies DaemonOrder);
    await whenReady(daemon, paths.log, options);
    daemon.disconnect();
    daemon.unref();
  } catch (error) {
    await labDown(settings.directory);
    release();
    throw options.signal?.aborted ? new Error('Interrupted. Nothing of the lab is left.') : error;
  }
}

function refuseContradictions({
  directory,
  layout,
  nodes,
  workers,
  module,
  datastore,
  controlPlanes,
  provider,
  providerBinary,
  owner,
  workerType,
}: LabSettings): void {
  if (datastore === 'sqlite' && (layout !== 'hcl' || controlPlanes !== 1)) {
    throw new LabUsageError('--datastore sqlite needs --layout hcl and a single control plane.');
  }
  if (nodes === 'vm' && (layout !== 'cdktf' || workers < 1 || workers > MOST_VIRTUAL_WORKERS)) {
    throw new LabUsageError(`--nodes vm needs --layout cdktf, and 1 to ${MOST_VIRTUAL_WORKERS} workers.`);
  }
  if (workerType !== undefined && (nodes === 'vm' || module !== undefined)) {
    throw new LabUsageError('--worker-type cannot be combined with --nodes vm or --module.');
  }
  if (module !== undefined && layout !== 'hcl') throw new LabUsageError('--module needs --layout hcl.');
  if (module !== undefined && !statSync(module, { throwIfNoEntry: false })?.isDirectory()) {
    throw new LabUsageError(`${module} is not a directory. Give --module the directory of a Terraform root module.`);
  }
  if (
    module !== undefined &&
    [relative(module, directory), relative(directory, module)].some((way) => !way.startsWith('..'))
  ) {
    throw new LabUsageError(`${module} is copied into ${directory}, so neither can be inside the other.`);
  }
  if (providerBinary !== undefined && provider !== 'real') {
    throw new LabUsageError('--provider-binary needs --provider real.');
  }
  if (providerBinary !== undefined && !isExecutable(providerBinary)) {
    throw new LabUsageError(`${providerBinary} is not a program. Name the hcloud provider's binary.`);
  }
  if (owner !== undefined && inspectProcess(owner) === undefined) {
    throw new LabUsageError(`There is no process ${owner} to own the lab.`);
  }
}

async function findPrograms({ terraform, nodes }: LabSettings, options: UpOptions): Promise<LabPrograms> {
  const image = nodes === 'vm' ? await (await import('./vm/image.js')).ensureImage(options) : undefined;
  const other = terraform === 'tofu' ? 'terraform' : 'tofu';
  const needed = await ensurePrograms([terraform, 'kubectl', ...CLUSTER_PROGRAMS], options);
  return { ...needed, image, [other]: await findInstalled(other, process.env) };
}

function startDaemon(directory: string, env = process.env): ChildProcess {
  const paths = labPaths(directory);
  const log = openSync(paths.log, 'a');
  const daemon = fork(join(PACKAGE_ROOT, 'dist/lab/daemon.js'), [directory], {
    cwd: directory,
    detached: true,
    execArgv: [],
    stdio: ['ignore', log, log, 'ipc'],
    // This shell may have credentials for a real cloud or cluster, and nothing that the lab runs may get them.
    env: Object.fromEntries(Object.entries(env).filter(([name]) => !isOutsideSetting(name))),
  });
  closeSync(log);
  if (daemon.pid !== undefined) recordProcess(paths.processes, daemon.pid);
  return daemon;
}

function isOutsideSetting(name: string): boolean {
  return /^(HCLOUD_|TF_(?!CLI_CONFIG_FILE$)|TERRAFORM_|CDKTF_|ETCD|KUBE|SSH_AUTH_SOCK$)/.test(name);
}

function whenReady(daemon: ChildProcess, log: string, { onProgress, signal }: UpOptions): Promise<void> {
  return new Promise((resolve, reject) => {
    const fail = (reason: string): void =>
      reject(new Error(`The lab did not start, and nothing of it is left.\n${reason}`));
    signal?.addEventListener('abort', () => fail('It was interrupted.'));
    daemon.on('error', (error) => fail(error.message));
    // The log is gone if the start has been given up already.
    daemon.once('exit', () =>
      fail(existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n').slice(-20).join('\n') : ''),
    );
    daemon.on('message', (message: DaemonMessage) => {
      if (message.kind === 'progress') onProgress?.(message.text);
      else if (message.kind === 'ready') resolve();
      else fail(message.text);
    });
  });
}
