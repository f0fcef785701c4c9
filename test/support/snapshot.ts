import { createHash } from 'node:crypto';

const sha256 = (data: string | Buffer) => createHash('sha256').update(data).digest();

/** Bytes with an etcd snapshot's magic number, k3s's key for that token and a checksum, and nothing else of one. */
export function snapshotBytes(token: string): Buffer {
  const database = Buffer.alloc(4096, 'etcd');
  database.write('edda0ced', 16, 'hex');
  database.write(`\n\x17/bootstrap/${sha256(token).toString('hex', 0, 6)}`, 40);
  return Buffer.concat([database, sha256(database)]);
}
