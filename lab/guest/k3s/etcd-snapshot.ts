import { Fatal } from '../kubelet/fatal.js';
import { isOn, type K3sConfig, listOf, textOf } from '../kubelet/k3s-config.js';
import { Exit, type Process } from '../shell/process.js';
import { pathsOf, readConfig, usesEtcd } from './config.js';
import { logLine } from './journal.js';
import { logOf } from './log-file.js';
import type { K3sService } from './service.js';
import { listSnapshots, renderSnapshots, saveSnapshot } from './snapshots.js';

const S3_OPTIONS = 'bucket endpoint endpoint-ca region folder access-key secret-key timeout config-secret'.split(' ');
/** The first name of each is also its key in config.yaml. */
const OPTIONS = [
  'debug config,c= data-dir,d= node-name= name= output,o= log,l= alsologtostderr help,h',
  'etcd-snapshot-dir,dir= etcd-snapshot-compress,snapshot-compress etcd-snapshot-retention,snapshot-retention=',
  'etcd-s3,s3',
  ...S3_OPTIONS.map((name) => `etcd-s3-${name},s3-${name}=`),
].join(' ');
/** These releases name the server and the token as `k3s server` does, and so take them from config.yaml. */
const SHARES_SERVER_OPTION = /^v1\.(28\.(9|10|11)|29\.[4-6]|30\.[0-2])\+/;
/** The lab has no S3. This key stands for one that a bucket takes, and any other is refused. */
export const WORKING_S3_KEY = 'lab-s3-secret-key';

/** The servers that are saving a snapshot now. */
const saving = new WeakSet<K3sService>();

/** `k3s etcd-snapshot`, which asks the running server to do the work. */
export async function etcdSnapshot(process: Process, service: K3sService, args: readonly string[]): Promise<number> {
  const { files } = process;
  const known = `${OPTIONS} ${SHARES_SERVER_OPTION.test(service.installation.version) ? 'server,s= token,t=' : 'etcd-server,s= etcd-token,t='}`;
  const { command, operands, settings } = readRequest(process, known, args);
  if (settings.help) return process.print('OPTIONS:', ...keysOf(known).map((key) => `   --${key} value`));
  const say = logOf(process, settings);
  if (command === 'save' && operands.length > 0) throw new Fatal('this command does not take any arguments');
  if (command === 'delete' && operands.length === 0) throw new Fatal('no snapshots given for removal');
  const output = textOf(settings.output) || 'table';
  if (!['json', 'yaml', 'table'].includes(output)) throw new Fatal(`invalid output format: ${output}`);
  checkServer(process, service, settings);

  if (/^https:\/\/(?!127\.0\.0\.1:)/.test(textOf(settings.server ?? settings['etcd-server']))) {
    say(logLine('info', `Snapshot ${textOf(settings.name)}-another-server-1700000000 saved.`));
    return 0;
  }
  const usesS3 = isOn(settings['etcd-s3']);
  if (usesS3 && settings['etcd-s3-secret-key'] !== WORKING_S3_KEY) {
    const cause = 'failed to initialize S3 client: failed to test for existence of bucket: Access Denied.';
    say(logLine('fatal', `see server log for details: ${cause}`));
    return 1;
  }

  // If the request names no directory or S3 options, the server does not fall back on its own.
  const option = (key: string): unknown => settings[key] ?? (key.endsWith('-dir') ? undefined : service.config[key]);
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
    say(exists ? logLine('info', `Snapshot ${name} deleted.`) : logLine('warning', `Snapshot ${name} not found.`));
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
      say(logLine('info', `Snapshot ${saved} saved.`));
      if (usesS3) {
        service.journal.k3s('info', `S3 upload complete for ${textOf(settings['etcd-s3-bucket'])}/${saved}`);
        say(logLine('info', `Snapshot ${saved} saved.`));
      }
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
  } else
    logOf(process, settings, (text) => process.print(text))(
      renderSnapshots(listSnapshots(files, directory), node, output),
    );
  return 0;
}

function readRequest(
  process: Process,
  known: string,
  args: readonly string[],
): { command: string; operands: string[]; settings: K3sConfig } {
  const options = process.options(known, args);
  const keys = keysOf(known);
  const [command = '', ...operands] = options.operands;
  if (!['save', 'ls', 'list', 'l', 'delete', 'prune'].includes(command))
    throw new Exit(`No help topic for '${command}'`, 3);
  const configArgs = options.values('config').map((path) => `--config=${path}`);
  const config: K3sConfig = process.isRoot ? readConfig(process.files, configArgs, process.context.env) : {};
  for (const [key, value] of Object.entries(config)) {
    const unknown = keys.includes(key) ? [] : listOf(value);
    unknown.forEach(() => process.warn(logLine('warning', `Unknown flag --${key} found in config.yaml, skipping\n`)));
  }
  const settings = Object.fromEntries(keys.map((key) => [key, options.value(key) ?? config[key]]));
  return { command, operands, settings };
}

function keysOf(known: string): string[] {
  return known.split(' ').map((option) => option.replace(/[,=].*/, ''));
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
