import { type Flag, type KubeletConfig, kubeletFlags, withFlags } from './flags.js';
import { inNameOrder, type NamedText, parseMapping } from './k3s-config.js';
import { type Capacity, validate } from './validate.js';
import { canonicalDuration } from './values.js';

interface KubeletInput {
  /** k3s's version, such as `v1.34.3+k3s1`. */
  readonly version: string;
  /** The `kubelet-arg` entries, after k3s has merged its files and command line. */
  readonly args: readonly string[];
  /** The files in `kubelet.conf.d`, apart from k3s's own defaults. Before 1.32, the one named by `config=`. */
  readonly dropIns: readonly NamedText[];
  readonly capacity: Capacity;
}

/** What k3s writes to `kubelet.conf.d` at every start, from 1.32. */
export const K3S_DEFAULTS = {
  name: '00-k3s-defaults.conf',
  text: `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
evictionHard:
  imagefs.available: 5%
  nodefs.available: 5%
evictionMinimumReclaim:
  imagefs.available: 10%
  nodefs.available: 10%
failSwapOn: false
`,
};

const K3S_DEFAULT_FLAGS: Flag[] = [
  ['eviction-hard', 'imagefs.available<5%,nodefs.available<5%'],
  ['eviction-minimum-reclaim', 'imagefs.available=10%,nodefs.available=10%'],
  ['fail-swap-on', 'false'],
];

const KUBELET_DEFAULTS: KubeletConfig = {
  cpuManagerPolicy: 'none',
  memoryManagerPolicy: 'None',
  enforceNodeAllocatable: ['pods'],
  evictionPressureTransitionPeriod: '5m0s',
  imageGCHighThresholdPercent: 85,
  imageGCLowThresholdPercent: 80,
  maxPods: 110,
};

/** The settings that k3s's kubelet ends up with, as `configz` shows them. Throws `Fatal` if it would not start. */
export function kubeletSettings(input: KubeletInput): KubeletConfig {
  const files = [...(hasConfigDirectory(input.version) ? [K3S_DEFAULTS] : []), ...input.dropIns];
  const fromFiles = inNameOrder(files, /\.conf$/).reduce(
    (config, { text }) => mergePatch(config, parseMapping(text)),
    KUBELET_DEFAULTS,
  );
  const config = withFlags(fromFiles, commandLine(input.version, input.args));
  validate(config, input.capacity);
  config.evictionPressureTransitionPeriod = canonicalDuration(String(config.evictionPressureTransitionPeriod));
  return Object.fromEntries(Object.entries(config).filter(([key, value]) => isShown(key, value)));
}

/** The flags that k3s starts its kubelet with, as far as the lab knows them. */
export function commandLine(version: string, args: readonly string[]): Flag[] {
  if (!hasConfigDirectory(version)) return kubeletFlags(K3S_DEFAULT_FLAGS, args);
  // k3s takes the entry after one without `=` for its value, and keeps that value only for its own two flags.
  const [rest, passed] = [[...args], [] as string[]];
  for (let entry = rest.shift(); entry !== undefined; entry = rest.shift()) {
    const value = entry.includes('=') ? undefined : rest.shift();
    passed.push(value !== undefined && /^(--)?config(-dir)?$/.test(entry) ? `${entry}=${value}` : entry);
  }
  return kubeletFlags([], passed);
}

export function hasConfigDirectory(version: string): boolean {
  return Number(version.split('.')[1]) >= 32;
}

/** Drop-ins merge maps key by key, and a null removes a key. */
function mergePatch(base: KubeletConfig, patch: KubeletConfig): KubeletConfig {
  const merged = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(patch)) {
    const earlier = merged.get(key);
    if (value === null) merged.delete(key);
    else merged.set(key, isMap(value) ? mergePatch(isMap(earlier) ? earlier : {}, value) : value);
  }
  return Object.fromEntries(merged);
}

function isShown(key: string, value: unknown): boolean {
  if (key === 'apiVersion' || key === 'kind') return false;
  if (key === 'evictionMaxPodGracePeriod') return value !== 0;
  return !isMap(value) || Object.keys(value).length > 0;
}

function isMap(value: unknown): value is KubeletConfig {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
