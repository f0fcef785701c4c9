import { createHash } from 'node:crypto';

/** A snapshot file on a server. */
export interface Snapshot {
  /** As k3s names it: `PREFIX-NODE-SECONDS`, with `.zip` if it is compressed. */
  readonly name: string;
  readonly path: string;
  readonly bytes: number;
  /** Why it is not in S3, although k3s is set up to upload it. */
  readonly warning?: string;
}

/** A verified copy of the cluster's datastore, kept on the server and on this machine. */
export interface Backup {
  readonly kind: 'etcd' | 'sqlite';
  readonly name: string;
  readonly remotePath: string;
  readonly localPath: string;
  /** The server token of that moment, without which the copy cannot be restored. */
  readonly tokenPath: string;
  /** Of the local file. */
  readonly bytes: number;
  readonly sha256: string;
  /** Why it is not in S3, although k3s is set up to upload it. */
  readonly warning?: string;
}

export interface SnapshotRoom {
  readonly directory: string;
  readonly neededBytes: number;
  readonly freeBytes: number;
  readonly ok: boolean;
}

export interface SnapshotCheck {
  readonly bytes: number;
  readonly sha256: string;
  /** Why etcd would not restore it; `undefined` if it would. */
  readonly defect: string | undefined;
  /** The hashes of the tokens that its CA keys are encrypted with, as `tokenHash` gives them. */
  readonly tokenHashes: readonly string[];
}

const TRAILER_BYTES = 32;
/** k3s's etcd key for the CA keys, after the tag and length that etcd writes before a key. Shorter than the trailer. */
const BOOTSTRAP_KEY = /\n\cW\/bootstrap\/([0-9a-f]{12})/g;
const BOLT_MAGIC = 'edda0ced';

/** Why a name cannot start a snapshot's, or `undefined` if it can. */
export function namePrefixProblem(prefix: string): string | undefined {
  if (!/^[a-z0-9][a-z0-9.-]{0,62}$/i.test(prefix)) {
    return 'expected up to 63 letters, digits, dots and hyphens, starting with a letter or digit';
  }
  return prefix.startsWith('etcd-snapshot') ? 'k3s would delete it along with its scheduled snapshots' : undefined;
}

/**
 * An etcd snapshot is the database followed by its SHA-256. Nothing but a restore checks that: k3s lists any file as
 * ready to use, and `etcdctl snapshot status` passes a damaged one.
 */
export async function checkSnapshot(chunks: AsyncIterable<Buffer> | Iterable<Buffer>): Promise<SnapshotCheck> {
  const hash = createHash('sha256');
  let head = Buffer.alloc(0);
  let trailer = Buffer.alloc(0);
  let bytes = 0;
  const tokenHashes = new Set<string>();
  for await (const chunk of chunks) {
    bytes += chunk.length;
    if (head.length < 20) head = Buffer.concat([head, chunk.subarray(0, 20)]);
    const unhashed = Buffer.concat([trailer, chunk]);
    hash.update(unhashed.subarray(0, -TRAILER_BYTES));
    trailer = unhashed.subarray(-TRAILER_BYTES);
    for (const [, found = ''] of unhashed.toString('latin1').matchAll(BOOTSTRAP_KEY)) tokenHashes.add(found);
  }
  const defect = snapshotDefect({ bytes, head, trailer, databaseSha256: hash.copy().digest('hex') });
  return { bytes, sha256: hash.update(trailer).digest('hex'), defect, tokenHashes: [...tokenHashes] };
}

function snapshotDefect(file: {
  bytes: number;
  head: Buffer;
  trailer: Buffer;
  databaseSha256: string;
}): string | undefined {
  if (file.bytes === 0) return 'it is empty';
  if (file.head.toString('hex', 16, 20) !== BOLT_MAGIC) return 'it is not an etcd database';
  if (file.bytes % 512 !== TRAILER_BYTES) return 'it is cut short: it does not end in a checksum';
  return file.trailer.toString('hex') === file.databaseSha256 ? undefined : 'its content does not match its checksum';
}

/** When k3s took it, from the seconds that end its name. */
export function takenAt(name: string): Date | undefined {
  const seconds = /-(\d{10})(\.zip|\.tar)?$/.exec(name)?.[1];
  return seconds === undefined ? undefined : new Date(Number(seconds) * 1000);
}

/** The same for every form of one server token: `K10<CA hash>::server:<password>`, or the password alone. */
export function tokenHash(token: string): string {
  const password = token.trim().replace(/^K10[0-9a-f]*::[^:]*:/, '');
  return createHash('sha256').update(password).digest('hex').slice(0, 12);
}

/** Which certificate authority, and so which cluster, a full token is from. */
export function authorityOf(token: string | undefined): string | undefined {
  return /^K10([0-9a-f]+)::/.exec(token ?? '')?.[1];
}

export function isSqliteCopy(name: string): boolean {
  return name.endsWith('.tar');
}

export function newestFirst(a: string, b: string): number {
  return (takenAt(b)?.getTime() ?? 0) - (takenAt(a)?.getTime() ?? 0) || a.localeCompare(b);
}

/** Of a directory's files, the finished snapshots, newest first. Tokens and half-written files do not end in a time. */
export function snapshotsAmong(names: readonly string[]): string[] {
  return names.filter(takenAt).sort(newestFirst);
}
