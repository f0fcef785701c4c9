// Telling a server that has taken a lost one's place from a server of another cluster.
import { basename } from 'node:path';
import type { HetznerServer } from '../../../model/hetzner/objects.js';
import { takenAt } from '../../../model/stored/snapshot.js';
import { HOUR } from '../../../model/util/duration.js';

/** Whether a server of this name took the snapshot before this one existed. k3s names a snapshot `PREFIX-NODE-SECONDS`. */
export function isRebuiltSince(snapshot: string, { name, created }: Pick<HetznerServer, 'name' | 'created'>): boolean {
  const file = basename(snapshot);
  const taken = takenAt(file);
  const stem = file.replace(/-\d+(\.zip)?$/, '').toLowerCase();
  return taken !== undefined && stem.endsWith(`-${name.toLowerCase()}`) && Date.parse(created ?? '') >= taken.getTime();
}

/**
 * A changed host key is attributed to the rebuild only if that is recent, because the server is about to get every
 * secret.
 */
export function isYoung({ created }: Pick<HetznerServer, 'created'>, now: number): boolean {
  return now - Date.parse(created ?? '') < 24 * HOUR;
}
