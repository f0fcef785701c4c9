import { posix } from 'node:path';
import { z } from 'zod';
import { Failure, Unreachable } from '../../model/util/errors.js';
import { partitionLags } from '../../model/guest/growth.js';
import type { BlockDevice, Filesystem, GuestFacts } from '../../model/guest/facts.js';
import { succeeds, type RemoteHost } from '../ssh/remote-host.js';
import type { Read } from './read-ahead.js';
import { READ_BOOT_ID, fieldOf, jsonOf, readBootId, readIfPresent } from './replies.js';

export const DEFAULT_KUBELET_ROOT = '/var/lib/kubelet';

export class NoKubelet extends Failure {}

/** Older versions of util-linux print numbers as strings. */
const size = z.union([z.number(), z.string().regex(/^\d+$/).transform(Number)]);

const mountsSchema = z.object({
  filesystems: z
    .array(z.object({ source: z.string(), fstype: z.string(), target: z.string(), size, avail: size }))
    .min(1),
});

interface Device {
  name: string;
  type: string;
  size: number | null;
  children?: Device[] | undefined;
}

const deviceSchema: z.ZodType<Device> = z.lazy(() =>
  z.object({ name: z.string(), type: z.string(), size: size.nullable(), children: z.array(deviceSchema).optional() }),
);
const devicesSchema = z.object({ blockdevices: z.array(deviceSchema) });

const READ_CORES = ['nproc'];
const READ_MEMORY = ['cat', '/proc/meminfo'];
const READ_DEVICES = ['lsblk', '-J', '-b', '-o', 'NAME,TYPE,SIZE'];
const readMount = (path: string): Read => ['findmnt', '-J', '-b', '-T', path, '-o', 'SOURCE,FSTYPE,TARGET,SIZE,AVAIL'];

/** What `measureGuest` asks, unless a partition is smaller than its disk. */
export function readsToMeasure(kubeletRoot = DEFAULT_KUBELET_ROOT): Read[] {
  return [READ_BOOT_ID, READ_CORES, READ_MEMORY, readMount(kubeletRoot), readMount('/'), READ_DEVICES];
}

/** Reads a node's cores, memory and every storage layer under the kubelet. It changes nothing. */
export async function measureGuest(host: RemoteHost, kubeletRoot = DEFAULT_KUBELET_ROOT): Promise<GuestFacts> {
  const [bootId, cores, memoryKiB, filesystem, root, { blockdevices }] = await Promise.all([
    readBootId(host),
    fieldOf(host, READ_CORES, /^(\d+)$/m),
    fieldOf(host, READ_MEMORY, /^MemTotal:\s+(\d+) kB$/m),
    filesystemUnderKubelet(host, kubeletRoot),
    filesystemUnder(host, '/'),
    jsonOf(host, READ_DEVICES, devicesSchema),
  ]);
  const facts: GuestFacts = {
    bootId,
    cores: Number(cores),
    memoryBytes: Number(memoryKiB) * 1024,
    filesystem,
    ...layoutOf(host.name, blockdevices, filesystem, root),
  };
  if (facts.fixedLayout !== undefined || !partitionLags(facts)) return facts;
  return { ...facts, fixedLayout: await whyPartitionStays(host, facts) };
}

async function filesystemUnderKubelet(host: RemoteHost, root: string): Promise<Filesystem> {
  try {
    return await filesystemUnder(host, root);
  } catch (error) {
    if (error instanceof Unreachable || (await succeeds(host, ['test', '-e', root]))) throw error;
    throw new NoKubelet(`There is no ${root}, so the kubelet has never started on this machine.`);
  }
}

/** The filesystem that holds a path. */
export async function filesystemUnder(host: RemoteHost, path: string): Promise<Filesystem> {
  // Of several mounts on one directory, the last hides the others.
  const top = (await jsonOf(host, readMount(path), mountsSchema)).filesystems.reduce((_, later) => later);
  // A btrfs subvolume or a bind mount shows as `/dev/sda3[/@/var]`.
  const device = top.source.replace(/\[.*\]$/, '');
  return { device, type: top.fstype, mountPoint: top.target, bytes: top.size, freeBytes: top.avail };
}

type Layout = Pick<GuestFacts, 'disk' | 'partition' | 'otherPartitions' | 'fixedLayout'>;

function layoutOf(node: string, devices: readonly Device[], filesystem: Filesystem, root: Filesystem): Layout {
  const stack = stackUnder(devices, filesystem.device);
  const disk = stackUnder(devices, root.device)[0] ?? stack[0] ?? devices.find(({ children }) => children?.length);
  if (!disk) throw new Failure(`${node}: lsblk shows no disk under / (${root.device}), so its size cannot be checked.`);

  const own = stack[0] === disk && stack[1]?.type === 'part' ? stack[1] : undefined;
  const layout = {
    disk: blockDevice(disk),
    partition: own && { ...blockDevice(own), number: Number(/\d+$/.exec(own.name)?.[0]) },
    otherPartitions: (disk.children ?? []).filter((child) => child.type === 'part' && child !== own).map(blockDevice),
  };
  const place = `the kubelet's directory is on ${filesystem.device}`;
  const top = stack.at(-1);
  if (!top) return { ...layout, fixedLayout: `${place} (${filesystem.type}), which is not a block device` };
  if (stack[0] !== disk) return { ...layout, fixedLayout: `${place}, a separate volume that a resize does not grow` };
  if (top === disk || top === own) return layout;
  return { ...layout, fixedLayout: `${place} (${top.type}), which has to be extended by hand` };
}

/** The disk, then each device on it, up to the named one. Empty if there is no such device. */
function stackUnder(devices: readonly Device[], path: string): Device[] {
  if (!path.startsWith('/dev/')) return [];
  for (const device of devices) {
    if (device.name === posix.basename(path)) return [device];
    const above = stackUnder(device.children ?? [], path);
    if (above.length > 0) return [device, ...above];
  }
  return [];
}

function blockDevice({ name, size }: Device): BlockDevice {
  return { path: `/dev/${name}`, bytes: size ?? 0 };
}

/** Free space on the disk is not always the kubelet's to take: people keep it for Ceph, or put a partition there. */
async function whyPartitionStays(host: RemoteHost, facts: GuestFacts): Promise<string | undefined> {
  const startOf = async ({ path }: BlockDevice): Promise<number> =>
    Number(await readIfPresent(host, `/sys/class/block/${posix.basename(path)}/start`));
  const { partition, otherPartitions } = facts;
  if (!partition) return undefined;
  const [disabled, start, ...starts] = await Promise.all([
    succeeds(host, ['test', '-e', '/etc/growroot-disabled']),
    startOf(partition),
    ...otherPartitions.map(startOf),
  ]);
  if (disabled) return `/etc/growroot-disabled keeps ${partition.path} at its size`;
  const behind = otherPartitions.find((_, index) => (starts[index] ?? 0) > start);
  return (
    behind &&
    `${behind.path} comes after ${partition.path} on the disk, so that partition cannot grow into the free space`
  );
}
