import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join, posix, resolve } from 'node:path';
import { verifyCopy } from '../../../clients/guest/local-copies.js';
import { entriesIn } from '../../../clients/guest/replies.js';
import { snapshotDirectory } from '../../../clients/guest/snapshots.js';
import { decodeText } from '../../../model/util/decode.js';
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

export interface Places {
  /** Where `snapshot` and `apply` keep their copies. */
  readonly copies: string;
  readonly servers: readonly K3sServer[];
  /** Private, and removed after the run. */
  readonly scratch: string;
}

const SHOWN_NAMES = 10;

/** The file that SNAPSHOT means on this machine, if any. A path that leads nowhere is a `UsageError`. */
export function localFileOf(given: string, copies: string): string | undefined {
  const isPath = given !== basename(given);
  const candidates = isPath ? [given] : [given, join(copies, given.replace(/\.zip$/, ''))];
  const found = candidates.find((path) => statSync(path, { throwIfNoEntry: false })?.isFile());
  if (found === undefined && isPath) {
    throw new UsageError(`${given} is not a file on this machine. For a snapshot on a server, give its name alone.`);
  }
  if (found?.endsWith('.tar')) {
    throw new UsageError(
      `${found} is a copy of a SQLite datastore, and restore is for etcd. docs/snapshots.md has the four commands for it.`,
    );
  }
  return found === undefined ? undefined : resolve(found);
}

/** Finds the snapshot, here or else on a server, and proves it whole. */
export async function fetchSource(given: string, { copies, servers, scratch }: Places): Promise<Source> {
  const local = localFileOf(given, copies);
  if (local !== undefined) {
    const tokenFile = `${local}.token`;
    const token = existsSync(tokenFile) ? decodeText(readFileSync(tokenFile)).text.trim() : '';
    return { ...(await check(local, local, scratch)), name: basename(local), origin: local, token: token || undefined };
  }

  const listings = await Promise.all(
    servers.map(async ({ host, setup }) =>
      (await entriesIn(host, snapshotDirectory(setup))).map((path) => ({ host, path })),
    ),
  );
  const found = listings.flat().find(({ path }) => [given, `${given}.zip`].includes(posix.basename(path)));
  if (!found) {
    const here = existsSync(copies) ? readdirSync(copies) : [];
    throw noSuchSnapshot(given, [...here, ...listings.flat().map(({ path }) => posix.basename(path))]);
  }
  const file = join(scratch, 'download');
  const origin = `${found.host.name}:${found.path}`;
  await found.host.download(found.path, file);
  return { ...(await check(file, origin, scratch)), name: posix.basename(found.path), origin, token: undefined };
}

async function check(file: string, origin: string, scratch: string): Promise<SnapshotCheck & { path: string }> {
  const checked = await verifyCopy(file, join(scratch, 'unzipped')).catch((error: unknown) => {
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
