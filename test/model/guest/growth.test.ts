import { describe, expect, test } from 'vitest';
import {
  checkCapacity,
  checkHardware,
  checkStorage,
  describeMeasurement,
  type Measurement,
} from '../../../model/guest/growth.js';
import type { GuestFacts } from '../../../model/guest/facts.js';
import { SERVER_TYPES } from '../../../model/hetzner/server-types.js';

const GIB = 2 ** 30;
const MIB = 2 ** 20;

/** Each layer is as big as it would be on a disk of that many GB. */
function guest({
  disk = 80,
  partition = disk,
  filesystem = partition,
  other = 257 * MIB,
  kept = 0.984,
}: Record<string, number>): GuestFacts {
  const room = (gb: number) => gb * 1.024e9 - other - 2 * MIB;
  return {
    bootId: 'boot',
    cores: 4,
    memoryBytes: 7_915_716 * 1024,
    disk: { path: '/dev/sda', bytes: disk * 1.024e9 },
    partition: { path: '/dev/sda1', number: 1, bytes: room(partition) },
    otherPartitions: [{ path: '/dev/sda15', bytes: other }],
    filesystem: {
      device: '/dev/sda1',
      type: 'ext4',
      mountPoint: '/',
      bytes: Math.round(room(filesystem) * kept),
      freeBytes: 0,
    },
  };
}

const failing = (measurements: Measurement[]) => measurements.filter(({ ok }) => !ok).map(({ layer }) => layer);
const steps = (sizes: number[]) =>
  sizes.flatMap((from) => sizes.filter((to) => to > from).map((to) => [from, to] as const));

describe('storage', () => {
  const sizes = [...new Set(SERVER_TYPES.map(({ diskGb }) => diskGb))];

  test.for([
    ['ext4', { kept: 0.984 }],
    ['ext4 with many inodes', { kept: 0.96 }],
    ['btrfs beside a 19 GiB root', { kept: 1, other: 19 * GIB }],
  ] as const)('on %s, every step between two real disk sizes is told from no step, at each layer', ([, layout]) => {
    for (const [from, to] of steps(sizes)) {
      expect(failing(checkStorage(guest({ ...layout, disk: to }), to))).toEqual([]);
      expect(failing(checkStorage(guest({ ...layout, disk: from }), to))).toEqual(['block device']);
      expect(failing(checkStorage(guest({ ...layout, disk: to, partition: from }), to))).toEqual(['partition']);
      expect(failing(checkStorage(guest({ ...layout, disk: to, filesystem: from }), to))).toEqual(['filesystem']);
    }
  });

  test('a filesystem straight on the disk is held to the disk', () => {
    const bare = (filesystem: number) => ({ ...guest({ filesystem }), partition: undefined, otherPartitions: [] });
    expect(failing(checkStorage(bare(80), 80))).toEqual([]);
    expect(failing(checkStorage(bare(40), 80))).toEqual(['filesystem']);
  });

  test('a fixed layout is said to be unverified, and its disk is still checked', () => {
    const onLvm = { ...guest({ filesystem: 40 }), fixedLayout: 'it is on LVM' };
    expect(checkStorage(onLvm, 80).map(describeMeasurement)).toEqual([
      'block device 76.3 GiB',
      'partition is not verified: it is on LVM',
      'filesystem is not verified: it is on LVM',
    ]);
    expect(failing(checkStorage(onLvm, 160))).toEqual(['block device']);
  });

  test('a partition that is far smaller than the disk says where the rest is, as on MicroOS', () => {
    const partition = (other: number) => describeMeasurement(checkStorage(guest({ other }), 80)[1]!);
    expect(partition(19 * GIB)).toBe('partition 57.3 GiB (the other 19 GiB of the disk are in /dev/sda15)');
    expect(partition(257 * MIB)).toBe('partition 76 GiB');
  });

  test('a failure gives the bytes, the expected size and the tolerance', () => {
    expect(describeMeasurement(checkStorage(guest({ filesystem: 40 }), 80)[2]!)).toBe(
      'filesystem is 37.3 GiB (40,037,404,115 bytes); expected 76 GiB, at most 5% less',
    );
  });
});

describe('hardware', () => {
  const fails = (memoryBytes: number, memoryGb: number) =>
    failing(checkHardware({ ...guest({}), memoryBytes }, { cores: 4, memoryGb }));

  test('what real guests measure passes, also with a crash kernel', () => {
    expect(
      [fails(3_907_112 * 1024, 4), fails(7_915_716 * 1024, 8), fails(3_907_112 * 1024 - 512 * MIB, 4)].flat(),
    ).toEqual([]);
  });

  test('the memory of any other type fails, smaller or larger', () => {
    for (const [small, large] of steps([...new Set(SERVER_TYPES.map(({ memoryGb }) => memoryGb))])) {
      expect(fails(small * GIB * 0.99, large)).toEqual(['memory']);
      expect(fails(large * GIB * 0.9, small)).toEqual(['memory']);
    }
  });

  test('cores must be exact', () => {
    expect(describeMeasurement(checkHardware(guest({}), { cores: 8, memoryGb: 8 })[0]!)).toBe(
      'the guest has 4 cores; expected 8',
    );
  });
});

test('a Node that reports old or no figures fails at each of them', () => {
  const facts = guest({});
  const fresh = { cores: 4, memoryBytes: facts.memoryBytes, storageBytes: facts.filesystem.bytes };
  expect(failing(checkCapacity(facts, fresh))).toEqual([]);
  expect(failing(checkCapacity(facts, { ...fresh, storageBytes: 40e9 }))).toEqual(['Node storage']);
  expect(failing(checkCapacity(facts, { cores: 2, memoryBytes: NaN, storageBytes: 0 }))).toHaveLength(3);
});
