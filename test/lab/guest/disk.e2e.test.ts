import { describe, expect, it } from 'vitest';
import { diskBytes } from '../../../lab/guest/image.js';
import { bootedGuest, CAX21 } from '../../support/guest.js';

type Lab = Awaited<ReturnType<typeof bootedGuest>>;

/** The device, the last partition and its filesystem, in whole GiB. */
async function layers({ output }: Lab) {
  const [{ source, size }] = JSON.parse(await output('findmnt -J -b -T /var/lib/kubelet -o SOURCE,SIZE')).filesystems;
  const [disk] = JSON.parse(await output('lsblk -J -b -o NAME,SIZE')).blockdevices;
  const partition = disk.children.find(({ name }: { name: string }) => source === `/dev/${name}`);
  return [disk.size, partition.size, size].map((bytes) => Math.floor(bytes / 2 ** 30));
}

describe("a guest's disk", () => {
  it('has the sizes measured at Hetzner', () => {
    expect([40, 80, 160].map(diskBytes)).toEqual([40_961_572_864, 81_923_145_728, 163_842_097_152]);
  });

  it('grows at boot, and looks as it does on Ubuntu', async () => {
    const lab = await bootedGuest();
    const grown: unknown[] = [];
    lab.guest.on('filesystem-grown', (growth) => grown.push(growth));
    expect(await lab.output('df -h /')).toBe(
      'Filesystem      Size  Used Avail Use% Mounted on\n/dev/sda1        38G  6.5G   30G  19% /\n',
    );
    await lab.resize(CAX21);
    expect(await lab.output('df -h --output=size / | tail -1')).toBe('  75G\n');
    expect((await lab.output('lsblk -o NAME,SIZE,TYPE,MOUNTPOINTS')).split('\n')).toEqual([
      'NAME     SIZE TYPE MOUNTPOINTS',
      'sda     76.3G disk',
      '├─sda1    76G part /',
      '├─sda14    1M part',
      '└─sda15  256M part /boot/efi',
      '',
    ]);
    const bytes = Number(await lab.output('findmnt -n -b -o SIZE /'));
    expect(grown).toEqual([{ mountPoint: '/', bytes, by: 'boot' }]);
    expect(lab.runtime.starts[1]?.storageBytes).toBe(bytes);
  });

  it('is grown by hand after partition-not-grown, which the kubelet sees at its next start', async () => {
    const lab = await bootedGuest();
    lab.faults.turnOn('partition-not-grown');
    await lab.resize(CAX21);
    expect(await layers(lab)).toEqual([76, 37, 37]);
    expect(await lab.output('growpart -N /dev/sda 1')).toMatch(/^CHANGE: /);
    expect(await lab.output('growpart /dev/sda 1')).toMatch(
      /^CHANGED: partition=1 start=528384 .* new: size=159475712 end=160004095\n$/,
    );
    expect(await lab.run('growpart /dev/sda 1')).toMatchObject({ code: 1, stdout: expect.stringMatching(/^NOCHANGE/) });
    expect(await lab.run('growpart /dev/sda 2')).toMatchObject({ code: 2, stdout: expect.stringMatching(/^FAILED/) });
    expect(await layers(lab)).toEqual([76, 76, 37]);
    await lab.output('resize2fs /dev/sda1 && systemctl restart k3s');
    expect(await layers(lab)).toEqual([76, 76, 74]);
    expect(lab.runtime.starts.map(({ storageBytes }) => Math.floor(storageBytes / 2 ** 30))).toEqual([37, 37, 74]);
  });

  it('has a read-only root on MicroOS, and only /var grows', async () => {
    const lab = await bootedGuest({ os: 'microos' });
    const root = await lab.output('df /');
    lab.faults.turnOn('filesystem-not-grown');
    await lab.resize(CAX21);
    expect(await layers(lab)).toEqual([76, 57, 19]);
    for (const wrong of ['resize2fs /dev/sda4', 'xfs_growfs /var', 'btrfs filesystem resize max /', 'mkdir /usr/x']) {
      expect((await lab.run(wrong)).code, wrong).toBe(1);
    }
    await lab.output('btrfs filesystem resize max /var');
    expect(await layers(lab)).toEqual([76, 57, 57]);
    expect(await lab.output('df /')).toBe(root);
    expect(await lab.output('findmnt -n -o SOURCE /')).toBe('/dev/sda3[/@/.snapshots/1/snapshot]\n');
    expect(JSON.parse(await lab.output('ip -j addr show eth1'))).toMatchObject([
      { mtu: 1450, addr_info: [{ local: '10.0.0.7' }] },
    ]);
  });

  it('gets its size when disk-not-grown is cleared', async () => {
    const lab = await bootedGuest();
    lab.faults.turnOn('disk-not-grown');
    await lab.resize(CAX21);
    expect(await layers(lab)).toEqual([38, 37, 37]);
    lab.faults.clear();
    expect(await layers(lab)).toEqual([76, 37, 37]);
  });

  it('cannot be grown under filesystem-stuck', async () => {
    const lab = await bootedGuest();
    lab.faults.turnOn('filesystem-stuck');
    await lab.resize(CAX21);
    expect((await lab.run('resize2fs /dev/sda1')).code).toBe(1);
    expect(await layers(lab)).toEqual([76, 76, 37]);
    lab.faults.clear();
    await lab.output('resize2fs /dev/sda1');
    expect(await layers(lab)).toEqual([76, 76, 74]);
  });

  it("has no room for growpart's temporary directory under disk-full", async () => {
    const lab = await bootedGuest();
    await lab.output('touch /etc/growroot-disabled');
    await lab.resize(CAX21);
    lab.faults.turnOn('disk-full');
    expect(await lab.output('df -h / | tail -1')).toMatch(/ 64K 100% \/\n$/);
    expect((await lab.run('growpart /dev/sda 1')).code).toBe(2);
    expect(await lab.output('env TMPDIR=/run growpart /dev/sda 1')).toMatch(/^CHANGED/);
  });
});
