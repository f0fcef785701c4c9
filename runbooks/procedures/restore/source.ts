import { basename, join, posix } from 'node:path';
import { entriesIn } from '../../../clients/guest/replies.js';
import { snapshotDirectory } from '../../../clients/guest/snapshots.js';
import type { SnapshotFiles } from '../../../clients/project/port.js';
import { Failure, messageOf, UsageError } from '../../../model/util/errors.js';
import { type SnapshotCheck, takenAt } from '../../../model/stored/snapshot.js';
import { didYouMean } from '../../../model/util/suggest.js';
import type { K3sServer } from './servers.js';

/** A snapshot that has been checked, as an uncompressed file on this machine. */
export interface Source extends SnapshotCheck {
  readonly name: string;
  /** A local path, or `SERVER:PATH`. */
  readonly origin: string;
  readonly path: string;
  /** The token that was saved with a local copy. */
  readonly token: string | undefined;
}

const SHOWN_NAMES = 10;

/** The local file that SNAPSHOT names, if any. A path that does not exist is a `UsageError`. */
export function localFileOf(given: string, copies: SnapshotFiles): string | undefined {
  const isPath = given !== basename(given);
  const candidates = isPath ? [given] : [given, join(copies.directory, given.replace(/\.zip$/, ''))];
  const found = candidates.map((path) => copies.fileAt(path)).find((path) => path !== undefined);
  if (found === undefined && isPath) {
    throw new UsageError(`${given} is not a file on this machine. For a snapshot on a server, give its name alone.`);
  }
  if (found?.endsWith('.tar')) {
    throw new UsageError(
      `${found} is a copy of a SQLite datastore, and restore is for etcd. docs/snapshots.md has the four commands for it.`,
    );
  }
  return found;
}

/** Finds the snapshot, here or else on a server, and verifies its checksum. */
export async function fetchSource(
  given: string,
  copies: SnapshotFiles,
  servers: readonly K3sServer[],
): Promise<Source> {
  const local = localFileOf(given, copies);
  if (local !== undefined) {
    return {
      ...(await check(copies, local, local)),
      name: basename(local),
      origin: local,
      token: copies.tokenOf(local),
    };
  }

  const listings = await Promise.all(
    servers.map(async ({ host, setup }) =>
      (await entriesIn(host, snapshotDirectory(setup))).map((path) => ({ host, path })),
    ),
  );
  const found = listings.flat().find(({ path }) => [given, `${given}.zip`].includes(posix.basename(path)));
  if (!found) {
    throw noSuchSnapshot(given, [...copies.names(), ...listings.flat().map(({ path }) => posix.basename(path))]);
  }
  const file = copies.scratchFile('download');
  const origin = `${found.host.name}:${found.path}`;
  await found.host.download(found.path, file);
  return { ...(await check(copies, file, origin)), name: posix.basename(found.path), origin, token: undefined };
}

async function check(copies: SnapshotFiles, file: string, origin: string): Promise<SnapshotCheck & { path: string }> {
  const checked = await copies.verify(file).catch((error: unknown) => {
    throw new UsageError(`Cannot read ${origin}: ${messageOf(error)}`);
  });
  if (checked.defect === undefined) return checked;
  throw new Failure(
    `${origin} cannot be restored: ${checked.defect}. Nothing was changed.\nTake another copy of it, or another snapshot.`,
  );
}

function noSuchSnapshot(given: string, files: readonly string[]): UsageError {
  const time = (name: string): number => takenAt(name)?.getTime() ?? 0;
  const names = [...new Set(files.filter(time).map((name) => name.replace(/\.zip$/, '')))].sort(
    (a, b) => time(b) - time(a),
  );
  const newest = names
    .slice(0, SHOWN_NAMES)
    .map((name) => `\n  ${name}  ${new Date(time(name)).toISOString().replace('.000', '')}`);
  return new UsageError(
    `There is no snapshot ${given}, here or on a server that answers.${didYouMean(given, names)} ` +
      `One that is only in S3 has to be downloaded first.${names.length > 0 ? ` The newest are:${newest.join('')}` : ''}`,
  );
}
