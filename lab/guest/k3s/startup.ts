import { randomBytes } from 'node:crypto';
import { memoryKiB } from '../image.js';
import type { HostFacts } from '../k3s-runtime.js';
import { Fatal } from '../kubelet/fatal.js';
import type { KubeletConfig } from '../kubelet/flags.js';
import { type K3sConfig, listOf, type NamedText, textOf } from '../kubelet/k3s-config.js';
import { commandLine, hasConfigDirectory, K3S_DEFAULTS, kubeletSettings } from '../kubelet/kubelet.js';
import type { Host } from '../host.js';
import type { Bootstrap } from './bootstrap-data.js';
import { configuredPassword, filesIn, passwordOf, pathsOf, usesEtcd } from './config.js';
import { writePackagedManifests } from './manifests.js';
import type { Installation } from './unit.js';

const KUBELET_DIR = '/var/lib/kubelet';

/** Writes what a server keeps on its disk, and returns its bootstrap data. `known` is what it has from before. */
export function prepareServer(
  { files, machine, bootstrapData }: Host,
  config: K3sConfig,
  known: Bootstrap | undefined,
): Bootstrap {
  const paths = pathsOf(config);
  files.makeDirectories(`${paths.data}/server`, 0o700);
  files.makeDirectories(paths.db, 0o700);
  files.remove(paths.resetFlag);
  writePackagedManifests(files, config);
  // k3s names an etcd member before it decides on a datastore.
  files.makeDirectories(paths.etcd, 0o700);
  if (!files.find(`${paths.etcd}/name`))
    files.write(`${paths.etcd}/name`, `${machine.identity.name}-${randomBytes(4).toString('hex')}`, 0o600);
  if (usesEtcd(files, config)) {
    files.makeDirectories(`${paths.db}/snapshots`, 0o700);
  } else if (!textOf(config['datastore-endpoint']) && !files.find(paths.sqlite)) {
    files.write(paths.sqlite, Buffer.concat([Buffer.from('SQLite format 3\0'), randomBytes(4080)]));
  }
  const password =
    configuredPassword(files, config) || passwordOf(files.text(paths.token) ?? randomBytes(16).toString('hex'));
  if (known && known.password !== password)
    throw new Fatal('bootstrap data already found and encrypted with different token');
  const bootstrap = known ?? (textOf(config.server) ? bootstrapData.join(password) : bootstrapData.found(password));
  files.write(paths.token, `K10${bootstrap.authority}::server:${password}\n`, 0o600);
  return bootstrap;
}

/** Starts the kubelet, as far as the guest is concerned. Throws `Fatal` where a real one would exit. */
export function prepareKubelet(host: Host, { role, version }: Installation, config: K3sConfig): HostFacts {
  const nic = textOf(config['flannel-iface']);
  if (!['', 'eth0', host.image.privateNic].includes(nic)) {
    throw new Fatal(`flannel exited: failed to find the interface ${nic}: route ip+net: no such network interface`);
  }
  const capacity = {
    cores: host.machine.hardware.cores,
    memoryKiB: memoryKiB(host.machine.hardware.memoryGb),
    storageBytes: host.disk.mountOf(KUBELET_DIR).size,
  };
  try {
    const args = listOf(config['kubelet-arg']);
    const kubeletConfig = kubeletSettings({ version, args, dropIns: dropIns(host, version, config), capacity });
    keepManagerState(host, kubeletConfig);
    return { role, bootId: host.bootId, ...capacity, config, kubeletConfig };
  } catch (error) {
    throw error instanceof Fatal ? new Fatal(`kubelet exited: ${error.message}`) : error;
  }
}

function dropIns({ files }: Host, version: string, config: K3sConfig): NamedText[] {
  const flags = new Map(commandLine(version, listOf(config['kubelet-arg'])));
  const named = flags.get('config');
  const text = named === undefined ? undefined : files.text(named);
  if (named !== undefined && text === undefined) {
    throw new Fatal(`failed to load kubelet config file, path: ${named}, error: no such file or directory`);
  }
  if (!hasConfigDirectory(version)) return text === undefined ? [] : [{ name: 'config.conf', text }];

  // These copies outlive the arguments that made them, as they do in k3s.
  const directory = `${pathsOf(config).data}/agent/etc/kubelet.conf.d`;
  const nested = '20-cli-config-dir';
  files.write(`${directory}/${K3S_DEFAULTS.name}`, K3S_DEFAULTS.text, 0o600);
  if (text !== undefined) files.write(`${directory}/10-cli-config.conf`, text, 0o600);
  for (const file of filesIn(files, flags.get('config-dir') ?? '')) {
    files.write(`${directory}/${nested}/${file.name}`, file.text, 0o600);
  }
  return [
    ...filesIn(files, directory).filter(({ name }) => name !== K3S_DEFAULTS.name),
    ...filesIn(files, `${directory}/${nested}`).map((file) => ({ ...file, name: `${nested}/${file.name}` })),
  ];
}

/** A static CPU manager's checkpoint names the cores, so the kubelet refuses it once their number has changed. */
function keepManagerState({ files, machine }: Host, kubelet: KubeletConfig): void {
  const path = `${KUBELET_DIR}/cpu_manager_state`;
  const policyName = String(kubelet.cpuManagerPolicy);
  const defaultCpuSet = policyName === 'static' ? `0-${machine.hardware.cores - 1}` : '';
  const state = JSON.stringify({ policyName, defaultCpuSet, checksum: 1353318690 });
  const earlier = files.text(path);
  if (earlier !== undefined && !earlier.startsWith(state.replace(/,"checksum.*/, ''))) {
    throw new Fatal(
      'start cpu manager error: could not restore state from checkpoint, please drain this node and delete the CPU ' +
        `manager checkpoint file "${path}" before restarting Kubelet`,
    );
  }
  files.write(path, state, 0o600);
  const memory = { policyName: kubelet.memoryManagerPolicy, machineState: {}, checksum: 4236770233 };
  files.write(`${KUBELET_DIR}/memory_manager_state`, JSON.stringify(memory), 0o600);
}
