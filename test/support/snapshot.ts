import { createHash } from 'node:crypto';

/** Bytes with an etcd snapshot's magic number and checksum, and nothing else of one. */
export function snapshotBytes(blocks = 8): Buffer {
  const database = Buffer.alloc(blocks * 512, 'etcd');
  database.write('edda0ced', 16, 'hex');
  return Buffer.concat([database, createHash('sha256').update(database).digest()]);
}
