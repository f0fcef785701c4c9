import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { startCloud, type Cloud } from './cloud/cloud.js';
import { writeEnvironment } from './environment.js';
import { describeError } from './errors.js';
import { Faults } from './faults.js';
import { generateKeyPair } from './guest/ssh/keys.js';
import { startCluster } from './kubernetes/cluster.js';
import type { CloudVolumes, LabCluster } from './kubernetes/lab-cluster.js';
import type { Layout } from './layouts/layout.js';
import { LedgerRecorder } from './ledger/recorder.js';
import type { Ledger } from './ledger/ledger.js';
import { labPaths } from './paths.js';
import { startProvider } from './provider/provider.js';
import { runProgram } from './run-program.js';
import { Servers } from './servers.js';
import type { LabSettings } from './settings.js';
import { SshAccess } from './ssh-access.js';
import { startTraffic } from './traffic/traffic.js';
import { lastConsoleLines } from './vm/qemu.js';
import { virtualNodes } from './vm/virtual-nodes.js';
import type { LabPrograms } from './daemon-messages.js';

export interface RunningLab {
  readonly cloud: Cloud;
  readonly cluster: LabCluster;
  readonly faults: Faults;
  readonly servers: Servers;
  readonly ssh: SshAccess;
  readonly ledger: Ledger;
}

interface StartOptions {
  readonly settings: LabSettings;
  readonly programs: LabPrograms;
  readonly layout: Layout;
  /** Resolves to Terraform's directory once the project's files are written. */
  readonly project: Promise<string>;
  readonly onProgress: (message: string) => void;
}

const GITIGNORE = ['.lab', 'lab.env', '.k3s-rescale/', 'cdktf.out/', '.terraform/', '*.tfstate', '*.tfstate.*'];
const HEALTH_LIMIT_MS = 5 * 60_000;

const SIMULATED_TIMEOUTS = {
  ...{ poll: '100ms', stockPoll: '1s', settle: '200ms', staysUp: '1s', answer: '30s', drain: '45s' },
  ...{ detach: '30s', shutdown: '20s', boot: '1m', health: '90s', unattended: '3s' },
};
/** Emulation is slow, so the other limits stay at their defaults. */
const VIRTUAL_TIMEOUTS = { poll: '1s', settle: '2s', staysUp: '10s', answer: '2m', unattended: '30s' };

/** Starts the stand-ins, lets Terraform create the servers in them, and waits for the cluster on those servers. */
export async function startLab({ settings, programs, layout, project, onProgress }: StartOptions): Promise<RunningLab> {
  const { directory } = settings;
  const paths = labPaths(directory);
  const faults = new Faults().setMaxListeners(0);
  const key = generateKeyPair();
  const token = randomBytes(32).toString('hex');
  const podVolumes = new Set<number>();
  const { image } = programs;
  const { copy } = layout;
  const isVirtual = image !== undefined;

  const cloud = await startCloud({ token, faults, types: copy?.serverTypes });
  const volumes = volumesForPods(cloud, podVolumes);
  const [cluster, provider] = await Promise.all([
    startCluster({ directory: paths.cluster, programs, faults, volumes, hasRealNodes: isVirtual, copy }),
    settings.provider === 'stand-in' ? startProvider({ endpoint: cloud.endpoint, token }) : undefined,
  ]);
  const workers = isVirtual
    ? await virtualNodes({ cloud, cluster, faults, image, volumeDirectory: paths.volumes })
    : undefined;
  const servers = new Servers({ cloud, cluster, faults, directory: paths.guests, nodeOf: layout.nodeOf, workers });
  const ssh = await SshAccess.open(directory, key, servers, layout.jumpHost ?? false);
  const env = writeEnvironment(settings, programs, {
    endpoint: cloud.endpoint,
    hcloudToken: token,
    k3sToken: randomBytes(24).toString('hex'),
    sshPublicKey: key.publicKey,
    reattach: provider?.reattach,
  });

  const terraformDirectory = await project;
  onProgress(`Creating the servers with ${settings.terraform}.`);
  await createServers(join(paths.bin, settings.terraform), terraformDirectory, env);
  await layout.afterFirstApply?.(settings);
  await servers.whenListening();

  onProgress(`Waiting for ${isVirtual ? 'the virtual machines to boot, and for ' : ''}Kubernetes to start on them.`);
  await cluster.whenHealthy(HEALTH_LIMIT_MS * 2).catch((error: unknown) => {
    // The consoles are deleted with a lab that does not start.
    throw isVirtual ? new Error([describeError(error), ...lastConsoleLines(paths.guests)].join('\n')) : error;
  });
  onProgress('Starting the workloads.');
  await cluster.deployWorkloads(layout.workloads);
  await cluster.whenHealthy(HEALTH_LIMIT_MS);

  const timeouts = { ...(isVirtual ? VIRTUAL_TIMEOUTS : SIMULATED_TIMEOUTS), ...layout.timeouts };
  writeKubeconfig(cluster.kubeconfig, paths.kubeconfig, layout.kubeContext);
  writeFileSync(join(directory, '.gitignore'), `${GITIGNORE.join('\n')}\n`);
  writeFileSync(join(directory, 'rescale.yaml'), rescaleYaml(ssh, timeouts));
  ssh.writeFiles();
  servers.on('added', () => ssh.writeFiles());
  cloud.on('network-changed', () => ssh.writeFiles());

  const { ledger } = new LedgerRecorder({ cloud, cluster, servers, isPodVolume: (id) => podVolumes.has(id) });
  if (isVirtual) onProgress(`Sending steady requests to ${await startTraffic(cluster, ledger)}`);
  return { cloud, cluster, faults, servers, ssh, ledger };
}

function volumesForPods(cloud: Cloud, created: Set<number>): CloudVolumes {
  return {
    createVolume(volume) {
      const id = cloud.createVolume(volume);
      created.add(id);
      return id;
    },
    attachVolume: (volumeId, serverId) => cloud.attachVolume(volumeId, serverId),
    detachVolume: (volumeId) => cloud.detachVolume(volumeId),
  };
}

async function createServers(terraform: string, cwd: string, env: NodeJS.ProcessEnv): Promise<void> {
  const quiet = ['-input=false', '-no-color'];
  await runProgram(terraform, ['init', ...quiet], { cwd, env });
  const firstApply = { cwd, env: { ...env, LAB_FIRST_APPLY: '1' } };
  await runProgram(terraform, ['apply', ...quiet, '-auto-approve', '-parallelism=50'], firstApply);
}

function writeKubeconfig(source: string, destination: string, context: string | undefined): void {
  const kubeconfig = parse(readFileSync(source, 'utf8')) as object;
  const current = context === undefined ? {} : { 'current-context': context };
  writeFileSync(destination, stringify({ ...kubeconfig, ...current }), { mode: 0o600 });
}

function rescaleYaml(ssh: SshAccess, timeouts: object): string {
  const settings = {
    version: 1,
    kubernetes: { kubeconfig: '.lab/run/kubeconfig' },
    ssh: ssh.settings(),
    timeouts,
  };
  return `# How to reach the lab. It is quicker than Hetzner, hence the short intervals.\n${stringify(settings)}`;
}
