import type { GuestFacts } from './facts.js';
import { formatBytes } from '../util/quantity.js';
import { counted, listed } from '../util/text.js';

type Layer =
  'cores' | 'memory' | 'block device' | 'partition' | 'filesystem' | 'Node cores' | 'Node memory' | 'Node storage';

export interface Measurement {
  readonly layer: Layer;
  readonly measured: number;
  readonly expected: number;
  readonly unit: 'cores' | 'bytes';
  /** In words, such as "at most 3% less". */
  readonly tolerance: string;
  readonly ok: boolean;
  /**
   * The reason why this layer's size is not checked, if it is not. `ok` is then true, and the operator should be told.
   */
  readonly caveat?: string;
  /** Explains a figure that is right, but smaller than an operator would expect. */
  readonly note?: string;
}

/** How far below and above its expected figure a measurement may be, in percent. */
interface Tolerance {
  readonly below: number;
  readonly above: number;
}

const GIB = 2 ** 30;

/** Hetzner's disk GB, from what guests measure: 40 of them are 40,961,572,864 bytes. */
const DISK_GB = 1.024e9;

// Each tolerance is larger than what healthy servers lose, and smaller than the smallest step between two server types:
// from 600 to 640 GB of disk (6.25% less), and from 24 to 32 GB of memory (25% less).
const EXACT: Tolerance = { below: 0, above: 0 };
/** Firmware and the kernel keep 3 to 7%, and a crash kernel up to an eighth more. */
const MEMORY: Tolerance = { below: 22, above: 2 };
const DISK: Tolerance = { below: 3, above: Infinity };
/** Alignment and the partition tables. */
const PARTITION: Tolerance = { below: 1, above: Infinity };
/** ext4's inode tables and journal take 2 to 4%. */
const FILESYSTEM: Tolerance = { below: 5, above: Infinity };
/** The kubelet reads the same figures as we do. */
const CAPACITY: Tolerance = { below: 1, above: 1 };

/** Whether the guest has its server type's cores and memory. */
export function checkHardware(guest: GuestFacts, type: { cores: number; memoryGb: number }): Measurement[] {
  return [
    measure('cores', guest.cores, type.cores, EXACT),
    measure('memory', guest.memoryBytes, type.memoryGb * GIB, MEMORY),
  ];
}

/**
 * Compares the block device with Hetzner's size, the partition with the device, and the filesystem with the partition.
 * So the first that is not `ok` is the one that did not grow.
 */
export function checkStorage(guest: GuestFacts, diskGb: number): Measurement[] {
  const { disk, partition, filesystem, fixedLayout } = guest;
  const beneath = partition?.bytes ?? (fixedLayout === undefined ? disk.bytes : filesystem.bytes);
  const upper = [
    { ...measure('partition', beneath, roomForPartition(guest), PARTITION), ...noteOnOtherPartitions(guest) },
    measure('filesystem', filesystem.bytes, beneath, FILESYSTEM),
  ];
  return [
    measure('block device', disk.bytes, diskGb * DISK_GB, DISK),
    ...upper.map((layer) => (fixedLayout === undefined ? layer : { ...layer, ok: true, caveat: fixedLayout })),
  ];
}

/** Whether the Node's capacity is what the guest has now. The kubelet reads it only when k3s starts. */
export function checkCapacity(
  guest: GuestFacts,
  capacity: { cores: number; memoryBytes: number; storageBytes: number },
): Measurement[] {
  return [
    measure('Node cores', capacity.cores, guest.cores, EXACT),
    measure('Node memory', capacity.memoryBytes, guest.memoryBytes, CAPACITY),
    measure('Node storage', capacity.storageBytes, guest.filesystem.bytes, CAPACITY),
  ];
}

/** Without SSH: whether the Node has the type's cores and memory, and has gained what the disk has. */
export function checkNodeAlone(
  capacity: { cores: number; memoryBytes: number; storageBytes: number },
  type: { cores: number; memoryGb: number },
  before: { diskGb: number; capacity: { storageBytes: number } },
  diskGb: number,
): Measurement[] {
  const storageBytes = before.capacity.storageBytes + (diskGb - before.diskGb) * DISK_GB;
  return [
    measure('Node cores', capacity.cores, type.cores, EXACT),
    measure('Node memory', capacity.memoryBytes, type.memoryGb * GIB, MEMORY),
    measure('Node storage', capacity.storageBytes, storageBytes, FILESYSTEM),
  ];
}

/** Whether the disk has room that the kubelet's partition does not use. */
export function partitionLags(guest: GuestFacts): boolean {
  return (
    guest.partition !== undefined && !measure('partition', guest.partition.bytes, roomForPartition(guest), PARTITION).ok
  );
}

/** `filesystem is 37.2 GiB (39,973,924,864 bytes); expected 76.0 GiB, at most 5% less`. */
export function describeMeasurement(measurement: Measurement): string {
  const { layer, measured, expected, unit, tolerance, ok, caveat } = measurement;
  const note = measurement.note === undefined ? '' : ` (${measurement.note})`;
  const show = (amount: number): string => (unit === 'cores' ? counted(amount, 'core') : formatBytes(amount));
  if (caveat !== undefined) return `${layer} is not verified: ${caveat}`;
  if (ok) return layer === 'cores' ? show(measured) : `${layer} ${unit === 'cores' ? measured : show(measured)}${note}`;
  if (unit === 'cores')
    return `${layer === 'cores' ? 'the guest' : 'the Node'} has ${show(measured)}; expected ${expected}`;
  return `${layer} is ${show(measured)} (${measured.toLocaleString('en-US')} bytes); expected ${show(expected)}, ${tolerance}${note}`;
}

/** MicroOS keeps 19 GiB for its root partition. A boot partition is too small for anyone to miss. */
function noteOnOtherPartitions({ otherPartitions }: GuestFacts): Pick<Measurement, 'note'> {
  const bytes = otherPartitions.reduce((sum, partition) => sum + partition.bytes, 0);
  const paths = otherPartitions.map(({ path }) => path);
  return bytes < GIB ? {} : { note: `the other ${formatBytes(bytes)} of the disk are in ${listed(paths)}` };
}

function roomForPartition({ disk, otherPartitions }: GuestFacts): number {
  return otherPartitions.reduce((room, { bytes }) => room - bytes, disk.bytes);
}

function measure(layer: Layer, measured: number, expected: number, { below, above }: Tolerance): Measurement {
  const percent = (measured / expected) * 100;
  return {
    layer,
    measured,
    expected: Math.round(expected),
    unit: layer.endsWith('cores') ? 'cores' : 'bytes',
    tolerance: describeTolerance({ below, above }),
    ok: percent >= 100 - below && percent <= 100 + above,
  };
}

function describeTolerance({ below, above }: Tolerance): string {
  if (below === above) return below === 0 ? 'exactly' : `within ${below}%`;
  return `at most ${below}% less${above === Infinity ? '' : ` or ${above}% more`}`;
}
