import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { Fatal } from '../kubelet/fatal.js';
import { isOn, type K3sConfig, textOf } from '../kubelet/k3s-config.js';
import type { Process } from '../shell/process.js';
import { DIGEST_BYTES } from './bootstrap-data.js';
import { configuredPassword, passwordOf, pathsOf, readConfig, usesEtcd } from './config.js';
import { logLine } from './journal.js';
import { logOf } from './log-file.js';
import type { K3sService } from './service.js';

const RESET_DONE =
  'Managed etcd cluster membership has been reset, restart without --cluster-reset flag now. Backup and delete ' +
  '${datadir}/server/db on each peer etcd server and rejoin the nodes';

/** A runtime throws this if its reset is cut short by a failure in the background or, with no message, by SIGTERM. */
export class ShutdownRequest extends Error {}

/** `k3s server --cluster-reset`. It reads the config files and its own arguments, and nothing in the unit. */
export async function clusterReset(process: Process, service: K3sService, args: readonly string[]): Promise<number> {
  const { files } = process;
  if (!process.isRoot) throw new Fatal('server must run as root, or with --rootless and/or --disable-agent');
  const config = readConfig(files, args, process.context.env);
  const paths = pathsOf(config);
  const restorePath = textOf(config['cluster-reset-restore-path']);
  if (!isOn(config['cluster-reset'])) {
    throw new Fatal(
      restorePath
        ? 'invalid flag use; --cluster-reset required with --cluster-reset-restore-path'
        : 'the lab runs a server only as a unit: use systemctl',
    );
  }
  if (textOf(config.server)) {
    throw new Fatal(
      'cannot perform cluster-reset while server URL is set - remove server from configuration before resetting',
    );
  }
  const password = configuredPassword(files, config) || passwordOf(files.text(paths.token) ?? '');
  if (restorePath && !password)
    throw new Fatal(`${paths.token} does not exist, please pass --token to complete the restoration`);
  if (service.state !== 'dead') throw new Fatal('starting kubernetes: listen tcp :6443: bind: address already in use');
  if (service.installation.role !== 'server' || (!restorePath && !usesEtcd(files, config)))
    throw new Fatal('etcd datastore disabled');
  if (!restorePath && files.find(paths.resetFlag)) {
    throw new Fatal(
      'cluster-reset was successfully performed, please remove the cluster-reset flag and start k3s normally, if you ' +
        `need to perform another cluster reset, you must first manually delete the ${paths.resetFlag} file`,
    );
  }

  const log = logOf(process, config);
  log(logLine('info', `Starting k3s ${service.installation.version}`));
  const snapshot = restorePath ? checkedSnapshot(process, config, restorePath) : undefined;
  const { bootstrapData } = process.system;
  const bootstrap =
    (snapshot === undefined ? undefined : bootstrapData.inSnapshot(readFileSync(snapshot))) ?? service.bootstrap;
  if (password !== bootstrap?.password)
    throw new Fatal('bootstrap data already found and encrypted with different token');
  // k3s writes the flag before etcd starts, and from then on exits 0, whatever causes its shutdown.
  const reason = await service.runtime.resetCluster(files.hostPath(paths.data), snapshot).then(
    () => RESET_DONE,
    (error: unknown) => {
      if (error instanceof ShutdownRequest) return error.message;
      throw error;
    },
  );
  service.bootstrap = bootstrap;
  bootstrapData.noteRestore(bootstrap);
  files.write(paths.resetFlag, '', 0o600);
  if (reason) log(logLine('error', `Shutdown request received: ${JSON.stringify(reason)}`));
  return 0;
}

/** The snapshot's host path. */
function checkedSnapshot({ files }: Process, config: K3sConfig, given: string): string {
  if (isOn(config['etcd-s3']))
    throw new Fatal(`failed to download snapshot from S3: ${given}: The specified key does not exist.`);
  // k3s has changed to its own directory by now, so a relative path does not mean what it seems to.
  const path = files.as('root', `${pathsOf(config).data}/server`).resolve(given);
  if (!files.find(path)?.isFile()) throw new Fatal(`etcd: snapshot path does not exist: ${given}`);
  if (path.endsWith('.zip')) throw new Fatal(`open ${pathsOf(config).db}/snapshots${path}: no such file or directory`);

  const data = files.read(path);
  if (data.length % 512 !== DIGEST_BYTES) throw new Fatal('snapshot missing hash but --skip-hash-check=false');
  const expected = data.subarray(-DIGEST_BYTES);
  const actual = createHash('sha256').update(data.subarray(0, -DIGEST_BYTES)).digest();
  if (!actual.equals(expected)) throw new Fatal(`expected sha256 [${expected.join(' ')}], got [${actual.join(' ')}]`);
  return files.hostPath(path);
}
