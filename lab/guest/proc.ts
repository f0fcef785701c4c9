import { SECTOR } from './disk.js';
import type { GuestFiles } from './files.js';
import { memoryKiB } from './image.js';
import type { Host } from './host.js';

/** What the reference cluster keeps in memory on each node: about 80 % of the smallest type. */
const USED_KIB = 3_100_000;

/** The figures of /proc/meminfo, in KiB. */
export function memoryOf({ machine }: Host): Record<'total' | 'free' | 'available' | 'cached', number> {
  const total = memoryKiB(machine.hardware.memoryGb);
  const available = Math.max(total - USED_KIB, Math.round(total / 5));
  const cached = Math.round(available * 0.6);
  return { total, free: available - cached, available, cached };
}

/** Writes what the kernel shows for this boot. */
export function writeProc(files: GuestFiles, host: Host): void {
  const { total, free, available, cached } = memoryOf(host);
  const memory = { MemTotal: total, MemFree: free, MemAvailable: available, Buffers: 0, Cached: cached };
  const lines = Object.entries({ ...memory, SwapTotal: 0, SwapFree: 0 }).map(
    ([name, kib]) => `${`${name}:`.padEnd(16)}${String(kib).padStart(8)} kB\n`,
  );
  const processors = Array.from({ length: host.machine.hardware.cores }, (_, index) => `processor\t: ${index}\n\n`);
  files.write('/proc/meminfo', lines.join(''));
  for (const { device, start } of host.disk.partitions)
    files.write(`/sys/class/block/${device.replace('/dev/', '')}/start`, `${start / SECTOR}\n`);
  files.write('/proc/cpuinfo', processors.join(''));
  files.write('/proc/sys/kernel/random/boot_id', `${host.bootId}\n`);
}
