// The etcd data that a restore replaces is kept, by k3s or by us. Only the first such directory of a restore has the
// original data.
import { z } from 'zod';
import { entriesIn, readIfPresent } from '../../../clients/guest/replies.js';
import { parseJson } from '../../../model/util/json.js';
import { pathsOn } from './paths.js';
import type { K3sServer } from './servers.js';

const keptSchema = z.object({ server: z.string(), path: z.string() });

/** Where a server keeps the etcd data that was replaced. */
export type KeptData = z.infer<typeof keptSchema>;

/** The directories that were there before this restore, whose first attempt may have been another run's. */
export async function oldDataBeforeRestore(members: readonly K3sServer[]): Promise<KeptData[]> {
  const notes = await Promise.all(members.map((server) => readIfPresent(server.host, pathsOn(server).oldData)));
  const noted = notes.map((text) => parseJson(text, z.array(keptSchema))).find((list) => list !== undefined);
  return noted ?? (await Promise.all(members.map(oldDataOn))).flat();
}

/** On each server, the oldest directory that is not in `before`. Any later one holds what an attempt had restored. */
export async function replacedData(members: readonly K3sServer[], before: readonly KeptData[]): Promise<KeptData[]> {
  const isNew = (now: KeptData): boolean =>
    !before.some(({ server, path }) => server === now.server && path === now.path);
  return (await Promise.all(members.map(oldDataOn))).flatMap((kept) => kept.find(isNew) ?? []);
}

/** Oldest first: each name ends in the time in seconds. */
async function oldDataOn(server: K3sServer): Promise<KeptData[]> {
  const { db, etcd } = pathsOn(server);
  const paths = (await entriesIn(server.host, db)).filter((path) => path.startsWith(`${etcd}-old-`));
  return paths.map((path) => ({ server: server.name, path }));
}
