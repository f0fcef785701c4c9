import { z } from 'zod';
import { Fatal } from './fatal.js';
import type { KubeletConfig } from './flags.js';
import { quantity, seconds, share } from './values.js';

export interface Capacity {
  readonly cores: number;
  readonly memoryKiB: number;
  readonly storageBytes: number;
}

const RESOURCES = ['cpu', 'memory', 'ephemeral-storage', 'pid'];
const SIGNALS = /^((memory|allocatableMemory|pid)\.available|(node|image|container)fs\.(available|inodesFree))$/;
const map = z.record(z.string(), z.string()).default({});
const settingsSchema = z.object({
  kubeReserved: map,
  systemReserved: map,
  evictionHard: map,
  evictionSoft: map,
  evictionSoftGracePeriod: map,
  evictionMinimumReclaim: map,
  enforceNodeAllocatable: z.array(z.string()),
  kubeReservedCgroup: z.string().optional(),
  systemReservedCgroup: z.string().optional(),
  imageGCHighThresholdPercent: z.number(),
  imageGCLowThresholdPercent: z.number(),
});
type Settings = z.infer<typeof settingsSchema>;

/** Throws the error with which a real kubelet would exit, given this configuration and a node of this size. */
export function validate(config: KubeletConfig, capacity: Capacity): void {
  const parsed = settingsSchema.safeParse(config);
  if (!parsed.success) {
    const field = String(parsed.error.issues[0]?.path[0]);
    throw new Fatal(`failed to decode: json: cannot unmarshal into Go struct field KubeletConfiguration.${field}`);
  }
  const settings = parsed.data;
  checkConsistency(settings);
  try {
    checkReservation('kube-reserved', settings.kubeReserved);
    checkReservation('system-reserved', settings.systemReserved);
    checkEviction(settings);
    checkFit(settings, capacity);
  } catch (error) {
    throw new Fatal(`failed to run Kubelet: ${(error as Error).message}`);
  }
}

function checkConsistency(settings: Settings): void {
  const invalid = (problem: string): never => {
    throw new Fatal(`failed to validate kubelet configuration, error: invalid configuration: ${problem}`);
  };
  for (const kind of ['kube', 'system'] as const) {
    if (settings.enforceNodeAllocatable.includes(`${kind}-reserved`) && !settings[`${kind}ReservedCgroup`]) {
      invalid(
        `${kind}ReservedCgroup (--${kind}-reserved-cgroup) must be specified when "${kind}-reserved" is enforced`,
      );
    }
  }
  const { imageGCHighThresholdPercent: high, imageGCLowThresholdPercent: low } = settings;
  if (high < 0 || high > 100) invalid(`imageGCHighThresholdPercent ${high} must be between 0 and 100, inclusive`);
  if (low >= high) invalid(`imageGCLowThresholdPercent ${low} must be less than imageGCHighThresholdPercent ${high}`);
}

function checkReservation(flag: string, reserved: Record<string, string>): void {
  const invalid = (problem: string): never => {
    throw new Fatal(`--${flag} value failed to parse: ${problem}`);
  };
  for (const [resource, text] of Object.entries(reserved)) {
    if (!RESOURCES.includes(resource)) invalid(`cannot reserve "${resource}" resource`);
    let amount = 0;
    try {
      amount = quantity(text);
    } catch (error) {
      invalid(`failed to parse quantity "${text}" for "${resource}" resource: ${(error as Error).message}`);
    }
    if (amount < 0) invalid(`resource quantity for "${resource}" cannot be negative: ${text}`);
  }
}

function checkEviction(settings: Settings): void {
  for (const [signal, text] of entries(settings.evictionHard)) checkThreshold(signal, text);
  for (const [signal, text] of entries(settings.evictionSoft)) checkThreshold(signal, text);
  for (const [signal, text] of entries(settings.evictionSoftGracePeriod)) {
    if (seconds(text) < 0) throw new Fatal(`invalid eviction grace period specified for ${signal}: ${text}`);
  }
  for (const [signal, text] of entries(settings.evictionMinimumReclaim)) {
    if (!text.endsWith('%')) {
      if (quantity(text) < 0) throw new Fatal(`negative eviction minimum reclaim specified for ${signal}: ${text}`);
    } else if (share(text) <= 0) {
      throw new Fatal(`eviction percentage minimum reclaim ${signal} must be positive: ${text}`);
    }
  }
  for (const [signal, text] of entries(settings.evictionSoft)) {
    if (!isSwitchedOff(text) && !(signal in settings.evictionSoftGracePeriod)) {
      throw new Fatal(`grace period must be specified for the soft eviction threshold ${signal}`);
    }
  }
}

function entries(bySignal: Record<string, string>): [string, string][] {
  const unknown = Object.keys(bySignal).find((signal) => !SIGNALS.test(signal));
  if (unknown !== undefined) throw new Fatal(`unsupported eviction signal ${unknown}`);
  return Object.entries(bySignal);
}

function isSwitchedOff(threshold: string): boolean {
  return threshold === '0%' || threshold === '100%';
}

function checkThreshold(signal: string, text: string): void {
  if (!text.endsWith('%')) {
    const amount = quantity(text);
    if (amount <= 0) throw new Fatal(`eviction threshold ${signal} must be positive: ${amount === 0 ? '0' : text}`);
  } else if (share(text) < 0) throw new Fatal(`eviction percentage threshold ${signal} must be >= 0%: ${text}`);
  else if (share(text) > 1) throw new Fatal(`eviction percentage threshold ${signal} must be <= 100%: ${text}`);
}

function checkFit({ kubeReserved, systemReserved, evictionHard }: Settings, capacity: Capacity): void {
  const resources = [
    ['cpu', capacity.cores, undefined],
    ['memory', capacity.memoryKiB * 1024, evictionHard['memory.available']],
    ['ephemeral-storage', capacity.storageBytes, evictionHard['nodefs.available']],
  ] as const;
  for (const [resource, total, threshold = '0%'] of resources) {
    const reserved =
      quantity(kubeReserved[resource] ?? '0') + quantity(systemReserved[resource] ?? '0') + amountOf(threshold, total);
    // Thousandths of a core do not add up exactly in floating point.
    if (reserved - total < 1e-9) continue;
    throw new Fatal(
      `invalid Node Allocatable configuration. Resource "${resource}" has a reservation of ${reserved} ` +
        `but capacity of ${total}. Expected capacity >= reservation.`,
    );
  }
}

function amountOf(threshold: string, total: number): number {
  if (isSwitchedOff(threshold)) return 0;
  return threshold.endsWith('%') ? Math.trunc(total * share(threshold)) : quantity(threshold);
}
