import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { rename, rm, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { MINUTE } from '../../model/util/duration.js';
import { Failure } from '../../model/util/errors.js';
import type { Backup, Snapshot } from '../../model/stored/snapshot.js';
import { outputOf, type RemoteHost, shellLine, succeeds } from '../ssh/remote-host.js';
import { K3sService } from './k3s-service.js';
import { readK3sSetup, type K3sSetup } from './k3s-setup.js';
import { keepFromGit, preparePrivateDirectory, verifyCopy } from './local-copies.js';
import { fieldOf } from './replies.js';
import { requireNamePrefix, saveSnapshot, type SaveOptions, sqliteCopyDirectory } from './snapshots.js';

export interface BackupOptions extends SaveOptions {
  readonly namePrefix: string;
  readonly localDirectory: string;
}

/**
 * Backs up a server's datastore, and keeps a verified copy on this machine. For SQLite that stops k3s, and so the
 * Kubernetes API, for as long as the database takes to copy.
 */
export async function takeBackup(host: RemoteHost, options: BackupOptions): Promise<Backup> {
  const { namePrefix, localDirectory } = options;
  requireNamePrefix(namePrefix);
  const setup = options.setup ?? (await readK3sSetup(host));
  if (setup.datastore !== 'etcd' && setup.datastore !== 'sqlite') {
    throw new Failure(`${host.name} does not hold the cluster's datastore, so there is nothing on it to back up.`);
  }
  await preparePrivateDirectory(localDirectory);
  if (setup.datastore === 'sqlite') return copySqlite(host, setup, namePrefix, localDirectory);
  return fetchSnapshot(host, await saveSnapshot(host, namePrefix, { ...options, setup }), localDirectory, setup);
}

/** Copies a snapshot and the server token off the node. The copy gets its name only once it is verified. */
async function fetchSnapshot(
  host: RemoteHost,
  snapshot: Omit<Snapshot, 'bytes'>,
  localDirectory: string,
  setup: K3sSetup,
): Promise<Backup> {
  const localName = snapshot.name.replace(/\.zip$/, '');
  const copy = await keepCopy(host, setup, localDirectory, localName, async (partial) => {
    await host.download(snapshot.path, partial);
    const { defect, ...checked } = await verifyCopy(partial, `${partial}-unzipped`);
    if (defect === undefined) return checked;
    throw new Failure(
      `The etcd snapshot ${snapshot.name} from ${host.name} is damaged: ${defect}. It could not be restored, and no ` +
        `copy was kept. Check the node's disk and \`journalctl -u ${setup.unit}\`, and delete ${snapshot.path} there.`,
    );
  });
  return { kind: 'etcd', name: snapshot.name, remotePath: snapshot.path, warning: snapshot.warning, ...copy };
}

async function copySqlite(
  host: RemoteHost,
  setup: K3sSetup,
  namePrefix: string,
  localDirectory: string,
): Promise<Backup> {
  const name = `${namePrefix}-${host.name}-${Math.floor(Date.now() / 1000)}.tar`;
  const server = `${setup.dataDir}/server`;
  const remotePath = `${sqliteCopyDirectory(setup)}/${name}`;
  await outputOf(host, ['mkdir', '-p', '-m', '700', sqliteCopyDirectory(setup)]);

  // One command, which the node carries through even if we are killed: k3s must not be left stopped.
  const unfinished = `${remotePath}.partial`;
  const copyWhileStopped = [
    ['systemctl', 'stop', setup.unit],
    ['tar', '-cf', unfinished, '-C', server, 'db'],
    ['mv', unfinished, remotePath],
  ];
  const start = shellLine(['systemctl', 'start', '--no-block', setup.unit]);
  const script = `${copyWhileStopped.map(shellLine).join(' && ')}; ${start}`;
  try {
    const { stderr } = await host.run(['sh', '-c', script], { timeoutMs: 10 * MINUTE });
    if (!(await succeeds(host, ['test', '-e', remotePath]))) {
      // Half an archive may be what fills the disk.
      await host.run(['rm', '-f', unfinished], { repeatable: true });
      throw new Failure(`The database of ${host.name} could not be copied: ${stderr.trim()}`);
    }
  } finally {
    await new K3sService(host, 'server').start();
  }

  const expected = await fieldOf(host, ['sha256sum', remotePath], /^\\?([0-9a-f]{64})/m);
  const copy = await keepCopy(host, setup, localDirectory, name, async (partial) => {
    await host.download(remotePath, partial);
    const hash = createHash('sha256');
    await pipeline(createReadStream(partial), hash);
    if (hash.digest('hex') === expected) return { path: partial, sha256: expected, bytes: (await stat(partial)).size };
    throw new Failure(
      `The copy of ${remotePath} from ${host.name} differs from the original, and was not kept. Run this again.`,
    );
  });
  return { kind: 'sqlite', name, remotePath, ...copy };
}

async function keepCopy(
  host: RemoteHost,
  { dataDir }: K3sSetup,
  directory: string,
  name: string,
  fetchVerified: (partial: string) => Promise<{ path: string; bytes: number; sha256: string }>,
): Promise<Pick<Backup, 'localPath' | 'tokenPath' | 'bytes' | 'sha256'>> {
  await preparePrivateDirectory(directory);
  await keepFromGit(directory, `${name}*`);
  const localPath = resolve(join(directory, name));
  const tokenPath = `${localPath}.token`;
  const partial = `${localPath}.partial`;
  try {
    const { path, bytes, sha256 } = await fetchVerified(partial);
    await host.download(`${dataDir}/server/token`, tokenPath);
    await rename(path, localPath);
    return { localPath, tokenPath, bytes, sha256 };
  } finally {
    await Promise.all([partial, `${partial}-unzipped`].map((file) => rm(file, { force: true })));
  }
}
