import { SECTOR } from '../disk.js';
import { Exit, type Program } from '../shell/process.js';
import { rounded } from './format.js';

export const growpart: Program = (process) => {
  const options = process.options('N,dry-run');
  const { disk } = process.system;
  const [device, number] = options.operands;
  const failed = (problem: string): never => {
    process.print(`FAILED: ${problem}`);
    throw new Exit('', 2);
  };
  if (device === undefined || number === undefined) return failed('must supply disk and partition-number');
  if (device !== disk.device) failed(`${device}: does not exist`);
  if (!process.isRoot) failed(`failed to dump sfdisk info for ${device}`);
  const temporary = process.files.resolve(process.context.env.TMPDIR ?? '/tmp');
  const isInMemory = /^\/(run|dev\/shm)(\/|$)/.test(temporary);
  if (process.system.hasFault('disk-full') && !isInMemory && disk.mountOf(temporary).partition === disk.last) {
    failed('failed to make temp dir');
  }
  const partition =
    disk.partitions.find((candidate) => String(candidate.number) === number) ??
    failed(`failed to get start and end for ${device}${number} in ${device}`);

  const [start, before, after] = [partition.start / SECTOR, partition.bytes / SECTOR, disk.roomFor(partition) / SECTOR];
  if (after === before) {
    process.print(
      `NOCHANGE: partition ${number} size is ${partition.bytes} bytes (${before} sectors of ${SECTOR}). it cannot be grown`,
    );
    return 1;
  }
  if (!options.has('N')) partition.bytes = after * SECTOR;
  const extent = (size: number): string => `size=${size} end=${start + size - 1}`;
  const verb = options.has('N') ? 'CHANGE' : 'CHANGED';
  return process.print(`${verb}: partition=${number} start=${start} old: ${extent(before)} new: ${extent(after)}`);
};

export const resize2fs: Program = (process) => {
  const { disk } = process.system;
  const [device = '', size] = process.options('').operands;
  const partition = disk.partitions.find((candidate) => candidate.device === device);
  process.warn('resize2fs 1.47.0 (5-Feb-2023)');
  if (size !== undefined) process.fail('the lab only grows a filesystem to fill its partition');
  if (!partition && device !== disk.device) throw new Exit(`open: No such file or directory while opening ${device}`);
  if (!process.isRoot) throw new Exit(`open: Permission denied while opening ${device}`);
  if (partition?.filesystem?.type !== 'ext4')
    return process.fail(`Bad magic number in super-block while trying to open ${device}`);

  const blocks = `${partition.bytes / 4096} (4k) blocks long.`;
  if (partition.formattedBytes === partition.bytes)
    return process.print(`The filesystem is already ${blocks}  Nothing to do!`, '');
  process.print(`Filesystem at ${device} is mounted on ${partition.filesystem.mountPoint}; on-line resizing required`);
  if (!disk.growFilesystem(partition, 'hand')) process.fail('Permission denied to resize filesystem');
  return process.print(`The filesystem on ${device} is now ${blocks}`, '');
};

/** Neither image has an XFS filesystem. */
export const xfsGrowfs: Program = (process) =>
  process.fail(`${process.options('d').operands[0] ?? ''} is not a mounted XFS filesystem`);

export const btrfs: Program = (process) => {
  const { files, system } = process;
  const [group = '', command, size = '', path = ''] = process.args;
  if (!/^fi(lesystem)?$/.test(group) || command !== 'resize' || !/^(1:)?max$/.test(size)) {
    process.fail('the lab has only: filesystem resize max PATH');
  }
  if (!files.find(path)) throw new Exit(`ERROR: cannot access '${path}': No such file or directory`);
  const { type, readOnly, partition } = system.disk.mountOf(files.resolve(path));
  const failed = (cause: string): never => {
    throw new Exit(`ERROR: unable to resize '${path}': ${cause}`);
  };
  if (type !== 'btrfs') throw new Exit(`ERROR: not a btrfs filesystem: ${path}`);
  if (!process.isRoot) failed('Operation not permitted');
  if (readOnly) failed('Read-only file system');
  process.print(`Resize device id 1 (${partition.device}) from ${rounded(partition.formattedBytes)}iB to max`);
  return system.disk.growFilesystem(partition, 'hand') ? 0 : failed('Input/output error');
};
