import { Fatal } from '../kubelet/fatal.js';
import { isOn, type K3sConfig, listOf, textOf } from '../kubelet/k3s-config.js';
import { Exit, type Process } from '../shell/process.js';
import { pathsOf, readConfig, usesEtcd } from './config.js';
import { logLine } from './journal.js';
import type { K3sService } from './service.js';
import { listSnapshots, renderSnapshots, saveSnapshot } from './snapshots.js';

const S3_OPTIONS = 'bucket endpoint endpoint-ca region folder access-key secret-key timeout config-secret'.split(' ');
/** The first name of each is also its key in config.yaml. */
const OPTIONS = [
  'debug config,c= data-dir,d= node-name= name= output,o= etcd-server,s= etcd-token,t=',
  'etcd-snapshot-dir,dir= etcd-snapshot-compress,snapshot-compress etcd-snapshot-retention,snapshot-retention=',
  'etcd-s3,s3',
  ...S3_OPTIONS.map((name) => `etcd-s3-${name},s3-${name}=`),
].join(' ');
const KEYS = OPTIONS.split(' ').map((option) => option.replace(/[,=].*/, ''));

/** The servers that are saving a snapshot now. */
const saving = new WeakSet<K3sService>();

/** `k3s etcd-snapshot`, which asks the running server to do the work. */
export async function etcdSnapshot(process: Process, service: K3sService, args: readonly string[]): Promise<number> {
  const { files } = process;
  const { command, operands, settings } = readRequest(process, args);
  if (command === 'save' && operands.length > 0) throw new Fatal('this command does not take any arguments');
  if (command === 'delete' && operands.length === 0) throw new Fatal('no snapshots given for removal');
  const output = textOf(settings.output) || 'table';
  if (!['json', 'yaml', 'table'].includes(output)) throw new Fatal(`invalid output format: ${output}`);
  checkServer(process, service, settings);

  // What the request leaves open, the server takes from the options that it was started with.
  const option = (key: string): unknown => settings[key] ?? service.config[key];
  const directory = files
    .as('root', '/')
    .resolve(textOf(option('etcd-snapshot-dir')) || `${pathsOf(service.config).db}/snapshots`);
  const node = textOf(service.config['node-name']) || process.system.machine.identity.name;
  const prefix = textOf(settings.name) || 'on-demand';
  if (!textOf(option('etcd-snapshot-dir'))) files.makeDirectories(directory, 0o700);
  if (!files.find(directory)?.isDirectory())
    throw internalError(service, `stat ${directory}: no such file or directory`);
  const remove = (name: string): void => {
    const exists = listSnapshots(files, directory).some((snapshot) => snapshot.name === name);
    if (exists) files.remove(`${directory}/${name}`);
    process.warn(
      exists ? logLine('info', `Snapshot ${name} deleted.`) : logLine('warning', `Snapshot ${name} not found.`),
    );
  };

  if (command === 'save') {
    if (saving.has(service)) throw internalError(service, 'snapshot save already in progress');
    const name = `${prefix}-${node}-${Math.floor(Date.now() / 1000)}`;
    saving.add(service);
    try {
      const saved = await saveSnapshot(
        process.system,
        service,
        directory,
        name,
        isOn(option('etcd-snapshot-compress')),
      );
      process.warn(logLine('info', `Snapshot ${saved} saved.`));
      // The lab has no S3, so this is the case of a failed upload: one line, and the local copy.
      if (isOn(option('etcd-s3'))) service.journal.k3s('warning', 'Unable to initialize S3 client: no route to host');
    } catch (error) {
      // The command still exits 0, and only the journal says why there is no snapshot.
      service.journal.k3s('error', `Failed to take etcd snapshot: ${(error as Error).message}`);
    } finally {
      saving.delete(service);
    }
  } else if (command === 'delete') operands.forEach(remove);
  else if (command === 'prune') {
    const kept = Number(textOf(option('etcd-snapshot-retention')) || 5);
    const names = listSnapshots(files, directory).map(({ name }) => name);
    if (kept >= 1)
      names
        .filter((name) => name.startsWith(prefix))
        .slice(0, -kept)
        .forEach(remove);
  } else process.print(renderSnapshots(listSnapshots(files, directory), node, output));
  return 0;
}

function readRequest(
  process: Process,
  args: readonly string[],
): { command: string; operands: string[]; settings: K3sConfig } {
  const options = process.options(OPTIONS, args);
  const [command = '', ...operands] = options.operands;
  if (!['save', 'ls', 'list', 'l', 'delete', 'prune'].includes(command))
    throw new Exit(`No help topic for '${command}'`, 3);
  const configArgs = options.values('config').map((path) => `--config=${path}`);
  const settings: K3sConfig = process.isRoot ? readConfig(process.files, configArgs, process.context.env) : {};
  for (const [key, value] of Object.entries(settings)) {
    const unknown = KEYS.includes(key) ? [] : listOf(value);
    unknown.forEach(() => process.warn(logLine('warning', `Unknown flag --${key} found in config.yaml, skipping\n`)));
  }
  for (const key of KEYS) settings[key] = options.value(key) ?? settings[key];
  return { command, operands, settings };
}

function checkServer({ files, isRoot }: Process, service: K3sService, settings: K3sConfig): void {
  const token = isRoot ? pathsOf(settings).token : `/home/${files.user}/.rancher/k3s/server/token`;
  if (!settings['etcd-token'] && !files.find(token)) throw new Fatal(`open ${token}: no such file or directory`);
  if (service.state !== 'running' || service.installation.role !== 'server') {
    throw new Fatal(
      'failed to get CA certs: Get "https://127.0.0.1:6443/cacerts": dial tcp 127.0.0.1:6443: connect: connection refused',
    );
  }
  if (!usesEtcd(files, service.config)) throw new Fatal('see server log for details: etcd datastore disabled');
}

function internalError(service: K3sService, cause: string): Fatal {
  const id = String(service.journal.entries.length).padStart(5, '0');
  service.journal.k3s('error', `etcd-snapshot error ID ${id}: ${cause}`);
  return new Fatal(`see server log for details: Internal error occurred: etcd-snapshot error ID ${id}`);
}
