import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkSnapshot, namePrefixProblem, tokenHash } from '../../../model/stored/snapshot.js';
import { snapshotBytes } from '../../support/snapshot.js';

const good = snapshotBytes('secret');
const defectOf = async (bytes: Buffer) => (await checkSnapshot([bytes])).defect;

test('a whole snapshot passes, however it is cut into chunks', async () => {
  const expected = {
    bytes: good.length,
    sha256: createHash('sha256').update(good).digest('hex'),
    defect: undefined,
    tokenHashes: [tokenHash('K10ab::server:secret\n')],
  };
  const property = fc.asyncProperty(fc.array(fc.integer({ min: 0, max: 60 })), async (sizes) => {
    let offset = 0;
    const chunks = [...sizes, good.length].map((size) => good.subarray(offset, (offset += size)));
    expect(await checkSnapshot(chunks)).toEqual(expected);
  });
  await fc.assert(property, { seed: 1 });
});

test('any one wrong byte is found', async () => {
  for (let offset = 0; offset < good.length; offset += 7) {
    const bad = Buffer.from(good);
    bad[offset]! ^= 1;
    expect(await defectOf(bad)).toBeDefined();
  }
});

test('says what is wrong with other files', async () => {
  expect(await defectOf(Buffer.alloc(0))).toBe('it is empty');
  expect(await defectOf(Buffer.from('K10abc::server:secret'))).toBe('it is not an etcd database');
  expect(await defectOf(good.subarray(0, -32))).toContain('cut short');
});

test('a name may not be a path, a flag, or one that k3s prunes', () => {
  expect(namePrefixProblem('pre-cax21')).toBeUndefined();
  expect(['', '../a', '--s3', 'a b', 'etcd-snapshot-mine'].filter((name) => !namePrefixProblem(name))).toEqual([]);
});
