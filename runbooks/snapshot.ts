import { join } from 'node:path';
import { takeBackup } from '../clients/guest/backup.js';
import { snapshotRoom } from '../clients/guest/snapshots.js';
import { type Concern, describeConcern, isRefusal, refusal } from '../model/consent/concern.js';
import { Failure } from '../model/util/errors.js';
import { formatBytes } from '../model/util/quantity.js';
import type { Backup } from '../model/stored/snapshot.js';
import { type Guest, type Guests, readGuests } from './guests.js';
import { takeInventory } from './inventory.js';
import { ask, type Session } from './engine/session.js';

/** Inside the project, private to the user and ignored by git. */
export const SNAPSHOT_DIRECTORY = join('.k3s-rescale', 'snapshots');

/** The `snapshot` command. */
export async function takeSnapshot(session: Session, namePrefix: string): Promise<Backup> {
  const { nodes } = await takeInventory(session);
  const guests = await readGuests(
    session,
    nodes.filter(({ role }) => role === 'control-plane'),
  );
  const [source] = snapshotSources(guests);
  const concerns = await ask(session, 'room for the snapshot', () => snapshotConcerns(source));
  const refusals = concerns.filter(isRefusal).map((concern) => describeConcern({ ...concern, risk: undefined }));
  if (!source || refusals.length > 0) {
    throw new Failure(['No snapshot was taken.', ...refusals, ...guests.silent.values()].join('\n'));
  }
  const cost = concerns.map((concern) => `${describeConcern(concern)} `).join('');
  await session.confirm(`${cost}Take snapshot ${namePrefix}-… on ${source.host.name}, and copy it here?`);
  return ask(session, 'snapshot', () => backUp(session, source, namePrefix), 'snapshot');
}

/** The nodes that hold the datastore and answered. */
export function snapshotSources({ answered }: Guests): Guest[] {
  return [...answered.values()]
    .filter(({ setup }) => setup.datastore === 'etcd' || setup.datastore === 'sqlite')
    .sort((a, b) => a.host.name.localeCompare(b.host.name));
}

export async function snapshotConcerns(source: Guest | undefined): Promise<Concern[]> {
  if (!source) {
    const message =
      "No snapshot can be taken: no control plane that holds the cluster's datastore is reached over SSH.";
    return [refusal('no-snapshot', message, 'Back the datastore up yourself.', 'no-snapshot')];
  }
  const { host, setup } = source;
  const { ok, directory, neededBytes, freeBytes } = await snapshotRoom(host, setup);
  if (!ok) {
    const message = `There is no room for the snapshot on ${host.name}: ${directory} has ${formatBytes(freeBytes)} free, and it needs ${formatBytes(neededBytes)}.`;
    return [
      refusal('no-room-for-snapshot', message, 'Delete old snapshots or unused images (k3s crictl rmi --prune).'),
    ];
  }
  const message = `${host.name} keeps the cluster in SQLite, which has no snapshots: k3s and its API stop there for as long as a copy takes.`;
  return setup.datastore === 'sqlite' ? [{ rule: 'sqlite-copy', severity: 'warning', message }] : [];
}

export async function backUp(session: Session, { host, setup }: Guest, namePrefix: string): Promise<Backup> {
  const localDirectory = join(session.directory, SNAPSHOT_DIRECTORY);
  const patienceMs = session.settings.timeouts.snapshot;
  const backup = await takeBackup(host, { namePrefix, localDirectory, setup, patienceMs });
  const { name, localPath: file, bytes, sha256 } = backup;
  session.emit({ type: 'snapshot', node: host.name, name, file, bytes, sha256 });
  return backup;
}
