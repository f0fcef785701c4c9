import { expect, test } from 'vitest';
import { growStorage } from '../../../clients/guest/grow.js';
import { readK3sSetup } from '../../../clients/guest/k3s-setup.js';
import { measureGuest } from '../../../clients/guest/measure.js';
import { guestOn } from '../../../clients/guest/ssh-guest.js';
import { checkHardware, checkStorage } from '../../../model/guest/growth.js';
import type { GuestFacts } from '../../../model/guest/facts.js';
import { CAX21 } from '../../support/guest.js';
import { answering, labNode } from '../../support/lab-node.js';

const failing = (facts: GuestFacts) =>
  [...checkHardware(facts, CAX21), ...checkStorage(facts, 80)].filter(({ ok }) => !ok).map(({ layer }) => layer);

test.for([
  [undefined, 'partition-not-grown', 'partition'],
  ['microos', 'filesystem-not-grown', 'filesystem'],
] as const)('on image %s, %s is named and repaired while connections drop', async ([os, fault, layer]) => {
  const { host, faults, resize } = await labNode({ os });
  const before = await measureGuest(host);
  expect(failing(before)).toEqual(['cores', 'memory', 'block device']);
  faults.turnOn(fault);
  await resize(CAX21);
  faults.turnOn('ssh-drops');
  const after = await measureGuest(host);
  expect(after.bootId).not.toBe(before.bootId);
  expect(failing(after)).toEqual([layer]);
  await growStorage(host, after);
  expect(failing(await measureGuest(host))).toEqual([]);
});

test("a missing kubelet's directory is named", async () => {
  const { host } = await labNode();
  await expect(measureGuest(host, '/srv/kubelet')).rejects.toThrow('no /srv/kubelet, so the kubelet has never started');
});

test('a filesystem that will not grow is a failure', async () => {
  const { host, faults, resize } = await labNode();
  faults.turnOn('filesystem-stuck');
  await resize(CAX21);
  await expect(growStorage(host, await measureGuest(host))).rejects.toThrow('`resize2fs /dev/sda1` exited with 1');
});

test('/etc/growroot-disabled keeps the free space free', async () => {
  const { host, faults, resize, output } = await labNode();
  await output('touch /etc/growroot-disabled');
  faults.turnOn('partition-not-grown');
  await resize(CAX21);
  expect((await measureGuest(host)).fixedLayout).toBe('/etc/growroot-disabled keeps /dev/sda1 at its size');
});

test('LVM is reported, from an lsblk that prints sizes as strings', async () => {
  const { host } = await labNode();
  const volume = { name: 'vg-root', type: 'lvm', size: '20' };
  const disk = {
    name: 'nvme0n1',
    type: 'disk',
    size: '80',
    children: [{ name: 'nvme0n1p2', type: 'part', size: '40', children: [volume] }],
  };
  const mount = { source: '/dev/mapper/vg-root', fstype: 'ext4', target: '/', size: '19', avail: '9' };
  const onLvm = answering(host, (line) => {
    if (line.startsWith('lsblk'))
      return JSON.stringify({ blockdevices: [{ name: 'sr0', type: 'rom', size: null }, disk] });
    return line.startsWith('findmnt') ? JSON.stringify({ filesystems: [mount] }) : undefined;
  });
  expect(await measureGuest(onLvm)).toMatchObject({
    disk: { path: '/dev/nvme0n1', bytes: 80 },
    partition: { number: 2, bytes: 40 },
    fixedLayout: expect.stringContaining('/dev/mapper/vg-root (lvm), which has to be extended by hand'),
  });
});

test('output that is not the expected one is named, never taken for a size', async () => {
  const { host } = await labNode();
  await expect(
    measureGuest(answering(host, (line) => (line.startsWith('lsblk') ? 'Welcome!' : undefined))),
  ).rejects.toThrow(/cannot understand the output of `lsblk .*"Welcome!"/);
});

test.for([undefined, 'microos'] as const)('on image %s, one command gives what the single reads give', async (os) => {
  const { host } = await labNode({ os });
  const asked: string[] = [];
  const counted = answering(host, (line) => void asked.push(line));
  const { setup, facts } = await guestOn(counted).survey();
  const dropIns = setup.files.map(({ path }) => path).filter((path) => path.includes('.d/'));
  expect(asked).toEqual([expect.stringMatching(/^sh -c /), ...dropIns.map((path) => `cat ${path}`)]);
  expect(setup).toEqual(await readK3sSetup(host));
  expect(facts).toEqual(await measureGuest(host));
});

test.for([
  ['is cut short', (stdout: string) => stdout.slice(0, stdout.length / 2)],
  ['is empty, as without sh', () => ''],
] as const)('if the answer to the one command %s, each read is sent alone', async ([, spoil]) => {
  const { host } = await labNode();
  const spoilt = answering(host, (line, run) =>
    line.startsWith('sh -c') ? run().then((result) => ({ ...result, stdout: spoil(result.stdout) })) : undefined,
  );
  expect(await guestOn(spoilt).survey()).toEqual(await guestOn(host).survey());
});

test("a login shell's greeting is still reported by the first reading of a node", async () => {
  const { host } = await labNode();
  const greeting = answering(host, (_, run) => run().then((result) => ({ ...result, stdout: `Hi\n${result.stdout}` })));
  await expect(guestOn(greeting).survey()).rejects.toThrow('If the login shell prints a greeting');
});
