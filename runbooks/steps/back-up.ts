import type { Backup } from '../../model/stored/snapshot.js';
import type { ServerRef } from '../engine/node.js';
import type { Run } from '../engine/procedure.js';
import type { Guest } from '../fleet/guests.js';

/** Saves the datastore on `source`, and keeps a verified copy in the project. `subject` is the node that it is taken for. */
export async function backUp(
  { session, guard }: Pick<Run, 'session' | 'guard'>,
  subject: ServerRef,
  { host, setup }: Guest,
  namePrefix: string,
): Promise<Backup> {
  const options = { namePrefix, setup, localDirectory: session.project.snapshots.directory };
  const backup = await guard.backUp(subject, host, { ...options, patienceMs: session.settings.timeouts.snapshot });
  const { name, localPath: file, bytes, sha256 } = backup;
  session.emit({ type: 'snapshot', node: host.name, name, file, bytes, sha256 });
  if (backup.warning !== undefined) session.emit({ type: 'notice', message: `Warning: ${backup.warning}` });
  return backup;
}
