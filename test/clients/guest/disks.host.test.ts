import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, type TestContext } from 'vitest';
import { growStorage } from '../../../clients/guest/grow.js';
import { measureGuest } from '../../../clients/guest/measure.js';
import { outputOf } from '../../../clients/ssh/remote-host.js';
import { checkStorage } from '../../../model/guest/growth.js';
import { scratchDirectory } from '../../support/command.js';
import { skipHostTest } from '../../support/host.js';
import { keygen, requireOpenSsh, startMachine, system } from '../../support/openssh.js';
import { openPool, useHome } from '../../support/ssh.js';

/** What guests on Hetzner measure. The files behind them are sparse. */
const DISK_BYTES = { 40: 40_961_572_864, 80: 81_923_145_728 };

const MKFS = {
  ext4: ['mkfs.ext4', '-q', '-E', 'lazy_itable_init=1,lazy_journal_init=1'],
  xfs: ['mkfs.xfs', '-q'],
  btrfs: ['mkfs.btrfs', '-q'],
};

/** In the order that they lie on the disk. One without a size takes the rest. */
type Layout = { number: number; size?: string; type?: keyof typeof MKFS; mount?: string }[];

const BOOT: Layout = [
  { number: 14, size: '1M' },
  { number: 15, size: '256M' },
];
const UBUNTU: Layout = [...BOOT, { number: 1, type: 'ext4', mount: '/' }];
const XFS: Layout = [...BOOT, { number: 1, type: 'xfs', mount: '/' }];
const MICROOS: Layout = [
  { number: 1, size: '2M' },
  { number: 2, size: '20M' },
  { number: 3, size: '19G', type: 'btrfs', mount: '/' },
  { number: 4, type: 'btrfs', mount: '/var' },
];

function makeDisk(layout: Layout) {
  const image = join(scratchDirectory(), 'disk');
  writeFileSync(image, '');
  truncateSync(image, DISK_BYTES[40]);
  const device = system('losetup', ['--find', '--show', '--partscan', image]);
  onTestFinished(() => void system('losetup', ['--detach', device]));
  const table = layout.map(({ number, size }) => `${device}p${number} : size=${size ?? '+'}`);
  system('sfdisk', ['--quiet', '--label', 'gpt', device], table.join('\n'));
  // Not every kernel reads GPT by itself.
  spawnSync('partx', ['--add', device]);
  const mounts: Record<string, string> = {};
  for (const { number, type, mount } of layout) {
    if (!type || !mount) continue;
    system(MKFS[type][0]!, [...MKFS[type].slice(1), `${device}p${number}`]);
    mounts[mount] = `${type === 'ext4' ? '-o noinit_itable ' : ''}${device}p${number}`;
  }
  const enlarge = () => {
    truncateSync(image, DISK_BYTES[80]);
    system('losetup', ['--set-capacity', device]);
  };
  return { device, mounts, enlarge, devices: [device, ...layout.map(({ number }) => `${device}p${number}`)] };
}

async function startNode(context: TestContext, ...layouts: Layout[]) {
  requireOpenSsh(context, ['losetup', 'sfdisk', 'growpart', 'resize2fs', 'btrfs', 'xfs_growfs']);
  if (!existsSync('/dev/loop-control')) skipHostTest(context, 'needs loop devices');
  const disks = layouts.map(makeDisk);
  const identityFile = keygen(useHome().path('key'));
  const machine = await startMachine({
    keys: [identityFile],
    mounts: Object.assign({}, ...disks.map(({ mounts }) => mounts)),
    devices: disks.flatMap(({ devices }) => devices),
  });
  const host = openPool({ identityFile, port: machine.port, user: 'admin' }).pool.host({
    name: 'node',
    ipv4: '127.0.0.1',
  });
  const disk = disks[0]!;
  expect((await measureGuest(host)).disk).toEqual({ path: disk.device, bytes: DISK_BYTES[40] });
  const lagging = async (diskGb: number) => checkStorage(await measureGuest(host), diskGb).find(({ ok }) => !ok)?.layer;
  return { host, disk, machine, lagging };
}

/** The kernel asks for CAP_SYS_RESOURCE, which containers often withhold from root. */
function mayResizeMountedExt4(): boolean {
  const capabilities = /^CapEff:\s+(\w+)/m.exec(readFileSync('/proc/self/status', 'utf8'))![1];
  return (BigInt(`0x${capabilities}`) & (1n << 24n)) !== 0n;
}

test.for([
  ['an ext4 root, as on Ubuntu', UBUNTU],
  ['an xfs root', XFS],
  ['a separate btrfs /var, as on MicroOS', MICROOS],
] as const)('on %s, the layer that lags is named, grown and then passes', async ([, layout], context) => {
  const { host, disk, machine, lagging } = await startNode(context, layout);
  expect(await lagging(40)).toBeUndefined();
  expect(await lagging(80)).toBe('block device');

  disk.enlarge();
  expect(await lagging(80)).toBe('partition');
  const before = await measureGuest(host);
  if (layout === UBUNTU && !mayResizeMountedExt4()) {
    await context.annotate('without CAP_SYS_RESOURCE, ext4 is grown while unmounted', 'warning');
    await expect(growStorage(host, before)).rejects.toThrow(/resize2fs .*Permission denied to resize/s);
    expect(await lagging(80)).toBe('filesystem');
    await machine.powerOff();
    system('resize2fs', ['-f', before.filesystem.device]);
    await machine.boot();
  } else {
    await growStorage(host, before);
  }
  expect(await lagging(80)).toBeUndefined();
  const after = await measureGuest(host);
  expect(after.filesystem.bytes - before.filesystem.bytes).toBeGreaterThan(40e9);
  expect(after.filesystem.mountPoint).toBe(layout.at(-1)?.mount);
  expect(after.otherPartitions).toEqual(before.otherPartitions);

  await growStorage(host, before);
  expect((await measureGuest(host)).filesystem.bytes).toBe(after.filesystem.bytes);
});

test('where the boot grew only the partition, the filesystem is named and grown', async (context) => {
  const { host, disk, lagging } = await startNode(context, MICROOS);
  disk.enlarge();
  await outputOf(host, ['growpart', disk.device, '4']);
  expect(await lagging(80)).toBe('filesystem');
  await growStorage(host, await measureGuest(host));
  expect(await lagging(80)).toBeUndefined();
});

test.for([
  ['on a separate volume', [UBUNTU, [{ number: 1, type: 'ext4', mount: '/var/lib/kubelet' }]], 'a separate volume'],
  [
    'before another partition',
    [[{ number: 1, size: '20G', type: 'ext4', mount: '/' }, { number: 2 }]],
    'p2 comes after',
  ],
] as [string, Layout[], string][])(
  'a kubelet %s is reported, and nothing is grown',
  async ([, layouts, reason], context) => {
    const { host, disk, lagging } = await startNode(context, ...layouts);
    expect(await lagging(80)).toBe('block device');
    disk.enlarge();
    const facts = await measureGuest(host);
    expect(checkStorage(facts, 80).map(({ ok, caveat }) => [ok, caveat])).toEqual([
      [true, undefined],
      [true, expect.stringContaining(reason)],
      [true, expect.stringContaining(reason)],
    ]);
    await expect(growStorage(host, facts)).rejects.toThrow('not growing anything');
  },
);
