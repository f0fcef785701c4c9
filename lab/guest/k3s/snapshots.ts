import { zipSync } from 'fflate';
import { stringify } from 'yaml';
import type { GuestFiles } from '../files.js';
import { columns } from '../programs/format.js';
import type { Host } from '../host.js';
import { timestamp } from '../../timestamp.js';
import type { K3sService } from './service.js';

export interface Snapshot {
  readonly name: string;
  readonly location: string;
  readonly bytes: number;
  readonly created: Date;
}

/** Saves etcd's data, and returns the file's name. */
export async function saveSnapshot(
  host: Host,
  service: K3sService,
  directory: string,
  name: string,
  compress: boolean,
): Promise<string> {
  const { files } = host;
  if (host.hasFault('snapshot-missing'))
    throw new Error('rpc error: code = Unavailable desc = error reading from server');
  if (host.hasFault('disk-full')) throw new Error(`write ${directory}/${name}.part: no space left on device`);
  // It is listed only once it is whole.
  const partial = `/run/k3s/${name}.part`;
  files.makeDirectories('/run/k3s', 0o700);
  try {
    await service.runtime.saveSnapshot(files.hostPath(partial, 'write'));
    const data = files.read(partial);
    if (service.bootstrap) host.bootstrapData.noteSnapshot(data, service.bootstrap);
    const middle = data.length >> 1;
    if (host.hasFault('snapshot-corrupt')) data.writeUInt8(data.readUInt8(middle) ^ 0xff, middle);
    const saved = compress ? `${name}.zip` : name;
    files.write(`${directory}/${saved}`, compress ? zipSync({ [name]: data }, { level: 1 }) : data, 0o600);
    return saved;
  } finally {
    files.remove(partial);
  }
}

/** Every file in the directory, unexamined, oldest first. */
export function listSnapshots(files: GuestFiles, directory: string): Snapshot[] {
  return files
    .list(directory)
    .flatMap((name) => {
      const stats = files.stat(`${directory}/${name}`);
      const seconds = /-(\d{1,10})(\.zip)?$/.exec(name)?.[1];
      const created = seconds ? new Date(Number(seconds) * 1000) : stats.mtime;
      return stats.isFile() ? [{ name, location: `file://${directory}/${name}`, bytes: stats.size, created }] : [];
    })
    .sort((a, b) => a.created.getTime() - b.created.getTime());
}

export function renderSnapshots(snapshots: readonly Snapshot[], nodeName: string, output: string): string {
  if (output === 'table') {
    const rows = snapshots.map(({ name, location, bytes, created }) => [
      name,
      location,
      String(bytes),
      timestamp(created),
    ]);
    return columns([['Name', 'Location', 'Size', 'Created'], ...rows]).join('\n');
  }
  const items = snapshots.map(({ name, location, bytes, created }) => ({
    kind: 'ETCDSnapshotFile',
    apiVersion: 'k3s.cattle.io/v1',
    metadata: { name: `local-${name}`, labels: { 'etcd.k3s.cattle.io/snapshot-storage-node': nodeName } },
    spec: { snapshotName: name, nodeName, location },
    status: {
      size: String(bytes)
        .replace(/000000$/, 'M')
        .replace(/000$/, 'k'),
      creationTime: timestamp(created),
      readyToUse: true,
    },
  }));
  const list = { kind: 'List', apiVersion: 'v1', metadata: {}, items: items.length > 0 ? items : null };
  return output === 'json' ? JSON.stringify(list, null, 4) : stringify(list).trimEnd();
}
