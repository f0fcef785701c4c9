import { posix } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { formatDuration, MINUTE, SECOND } from '../../model/util/duration.js';
import { Failure, UsageError } from '../../model/util/errors.js';
import { parseJson } from '../../model/util/json.js';
import { mapInParallel } from '../../model/util/parallel.js';
import { textOf } from '../../model/guest/k3s-options.js';
import { namePrefixProblem, type Snapshot, type SnapshotRoom, snapshotsAmong } from '../../model/stored/snapshot.js';
import { CommandTimedOut, ConnectionLost, type CommandResult, type RemoteHost, succeeds } from '../ssh/remote-host.js';
import { complaintOf } from './k3s-command.js';
import { readK3sSetup, type K3sSetup } from './k3s-setup.js';
import { filesystemUnder } from './measure.js';
import { entriesIn, fieldOf } from './replies.js';
import { SnapshotCommand } from './snapshot-command.js';

export interface SaveOptions {
  /** Read from the node if not given. */
  readonly setup?: K3sSetup | undefined;
  /** How long to look for a snapshot if k3s did not report the outcome. Five minutes by default. */
  readonly patienceMs?: number | undefined;
}

/** sshd allows ten sessions on one connection. */
const FILES_AT_ONCE = 4;
const MARGIN_BYTES = 64 * 2 ** 20;
/** The server may still be saving: its client timed out, or found another save under way. */
const UNSETTLED = /deadline exceeded|Client\.Timeout|timed out|already in progress|\bEOF\b/i;
/** The server tests the bucket before it saves anything. */
const NO_S3 = /failed to initialize S3 client/i;

const listSchema = z.object({ items: z.array(z.object({ spec: z.object({ location: z.string() }) })).nullable() });

/** Whether a snapshot fits: twice the database, since compression keeps both files for a moment. */
export async function snapshotRoom(host: RemoteHost, known?: K3sSetup): Promise<SnapshotRoom> {
  const setup = known ?? (await readK3sSetup(host));
  const db = `${setup.dataDir}/server/db`;
  const isEtcd = setup.datastore === 'etcd';
  const directory = (isEtcd ? textOf(setup.config['etcd-snapshot-dir']) : undefined) ?? db;
  const data = isEtcd ? `${db}/etcd/member/snap` : db;
  const [used, { freeBytes }] = await Promise.all([
    // A member that has yet to join has no data.
    succeeds(host, ['test', '-e', data]).then((exists) =>
      exists ? fieldOf(host, ['du', '-sb', data], /^(\d+)/) : '0',
    ),
    filesystemUnder(host, directory),
  ]);
  const neededBytes = 2 * Number(used) + MARGIN_BYTES;
  return { directory, neededBytes, freeBytes, ok: freeBytes >= neededBytes };
}

export function snapshotDirectory({ config, dataDir }: K3sSetup): string {
  return textOf(config['etcd-snapshot-dir'])?.replace(/\/+$/, '') ?? `${dataDir}/server/db/snapshots`;
}

export function sqliteCopyDirectory({ dataDir }: K3sSetup): string {
  return `${dataDir}/server/db-backups`;
}

/** Reads the directories, because k3s lists nothing while it is down. */
export async function savedSnapshots(host: RemoteHost, setup: K3sSetup): Promise<Snapshot[]> {
  const listings = await Promise.all(
    [snapshotDirectory(setup), sqliteCopyDirectory(setup)].map((each) => entriesIn(host, each)),
  );
  return mapInParallel(snapshotsAmong(listings.flat()), FILES_AT_ONCE, (path) => describe(host, path));
}

/** Has k3s save an etcd snapshot, and finds the file again: k3s exits with 0 also when it saved nothing. */
export async function saveSnapshot(host: RemoteHost, namePrefix: string, options: SaveOptions = {}): Promise<Snapshot> {
  requireNamePrefix(namePrefix);
  const setup = options.setup ?? (await readK3sSetup(host));
  const patienceMs = options.patienceMs ?? 5 * MINUTE;
  const command = await SnapshotCommand.on(host, setup);
  const before = await listSnapshots(host, setup, command);
  const findNew = async (reported?: string): Promise<Snapshot | undefined> => {
    const paths = await listSnapshots(host, setup, command);
    const isNew = (path: string): boolean =>
      !before.includes(path) && posix.basename(path).startsWith(`${namePrefix}-`);
    const found = paths.find((path) => posix.basename(path) === reported) ?? paths.findLast(isNew);
    return found === undefined ? undefined : describe(host, found);
  };

  const deadline = Date.now() + patienceMs;
  let unheard = false;
  let seen: Snapshot | undefined;
  let s3Problem: string | undefined;
  const request = async (): Promise<CommandResult> => {
    if (command.usesS3 && s3Problem === undefined) {
      const result = await command.saveAndUpload(namePrefix);
      // k3s prints "saved" once for the file, and once more for the upload.
      if (result.stderr.match(/Snapshot \S+ saved\./g)?.length === 1)
        s3Problem = `see \`journalctl -u ${setup.unit}\` there`;
      if (!NO_S3.test(result.stderr) || result.code === 0) return result;
      s3Problem = complaintOf(result);
    }
    return command.saveLocally(namePrefix);
  };
  const withWarning = (snapshot: Snapshot): Snapshot =>
    s3Problem === undefined
      ? snapshot
      : { ...snapshot, warning: `${snapshot.name} is saved on ${host.name}, but was not uploaded to S3: ${s3Problem}` };
  for (let pause = SECOND / 4; ; pause = Math.min(2 * pause, 15 * SECOND)) {
    const appeared = unheard ? await findNew() : undefined;
    if (appeared) {
      // Nothing has confirmed that it is finished, and k3s lists a zip while it is still writing it.
      if (appeared.path === seen?.path && appeared.bytes === seen.bytes) return withWarning(appeared);
      seen = appeared;
    } else {
      const result = await request().catch(unlessUnheard);
      const saved = result?.code === 0 && (await findNew(/Snapshot (\S+) saved\./.exec(result.stderr)?.[1]));
      if (saved) return withWarning(saved);
      // While an earlier save is still running, k3s refuses another without saying why.
      unheard ||= !result || UNSETTLED.test(result.stderr);
      if (result && (result.code === 0 || !unheard)) throw notSaved(host, setup, result);
    }
    if (Date.now() > deadline) {
      throw new Failure(
        `No etcd snapshot appeared on ${host.name} within ${formatDuration(patienceMs)}. ` +
          `See \`journalctl -u ${setup.unit}\` there, then run this again.`,
      );
    }
    await sleep(pause);
  }
}

export function requireNamePrefix(namePrefix: string): void {
  const problem = namePrefixProblem(namePrefix);
  if (problem !== undefined) throw new UsageError(`"${namePrefix}" cannot name a snapshot: ${problem}.`);
}

function unlessUnheard(error: unknown): undefined {
  if (error instanceof ConnectionLost || error instanceof CommandTimedOut) return undefined;
  throw error;
}

/** The paths of this node's finished snapshots. The directory stands in where k3s cannot list. */
async function listSnapshots(host: RemoteHost, setup: K3sSetup, command: SnapshotCommand): Promise<string[]> {
  const list = parseJson((await command.list()).stdout, listSchema);
  const paths = list
    ? (list.items ?? []).flatMap(({ spec }) => /^file:\/\/(\/.*)/.exec(spec.location)?.[1] ?? [])
    : await entriesIn(host, snapshotDirectory(setup));
  return paths.filter((path) => !path.endsWith('.part'));
}

async function describe(host: RemoteHost, path: string): Promise<Snapshot> {
  return {
    name: posix.basename(path),
    path,
    bytes: Number(await fieldOf(host, ['stat', '-c', '%s', path], /^(\d+)$/m)),
  };
}

function notSaved(host: RemoteHost, { unit }: K3sSetup, result: CommandResult): Failure {
  const what =
    result.code === 0
      ? `k3s on ${host.name} exited with 0, but saved no etcd snapshot.`
      : `k3s on ${host.name} could not save an etcd snapshot: ${complaintOf(result)}.`;
  return new Failure(`${what} The cause is in \`journalctl -u ${unit}\` there. Fix it, then run this again.`);
}
