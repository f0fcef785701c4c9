import { Fatal } from './fatal.js';
import { canonicalDuration } from './values.js';

export type Flag = readonly [name: string, value: string];
export type KubeletConfig = Record<string, unknown>;

const words = (text: string): string[] => text.trim().split(/\s+/);
const integer = (text: string): number => {
  if (!/^[+-]?\d+$/.test(text)) throw new Fatal(`strconv.ParseInt: parsing "${text}": invalid syntax`);
  return Number(text);
};
const boolean = (text: string): boolean => {
  if (!/^(1|0|t|f|true|false)$/i.test(text)) throw new Fatal(`strconv.ParseBool: parsing "${text}": invalid syntax`);
  return /^[1t]/i.test(text);
};

/** Each map flag, and what stands between a key and its value. */
const MAPS = new Map([
  ['kube-reserved', '='],
  ['system-reserved', '='],
  ['eviction-hard', '<'],
  ['eviction-soft', '<'],
  ['eviction-soft-grace-period', '='],
  ['eviction-minimum-reclaim', '='],
]);

/** The other flags that the lab shows in `configz`. The key is the flag in camel case, unless it is given. */
const SCALARS = new Map<string, { read: (text: string) => unknown; key?: string }>([
  ['eviction-max-pod-grace-period', { read: integer }],
  ['eviction-pressure-transition-period', { read: canonicalDuration }],
  ['max-pods', { read: integer }],
  ['image-gc-high-threshold', { read: integer, key: 'imageGCHighThresholdPercent' }],
  ['image-gc-low-threshold', { read: integer, key: 'imageGCLowThresholdPercent' }],
  ['enforce-node-allocatable', { read: (text) => text.split(',').filter(Boolean) }],
  ['kube-reserved-cgroup', { read: String }],
  ['system-reserved-cgroup', { read: String }],
  ['cpu-manager-policy', { read: String }],
  ['memory-manager-policy', { read: String }],
  ['reserved-cpus', { read: String, key: 'reservedSystemCPUs' }],
  ['cgroups-per-qos', { read: boolean, key: 'cgroupsPerQOS' }],
  ['fail-swap-on', { read: boolean }],
]);

/** Flags of kubelet 1.34 that are accepted, and have no effect in the lab. */
const OTHERS = new Set(
  words(`address allowed-unsafe-sysctls anonymous-auth application-metrics-count-limit authentication-token-webhook
  authentication-token-webhook-cache-ttl authorization-mode authorization-webhook-cache-authorized-ttl
  authorization-webhook-cache-unauthorized-ttl boot-id-file bootstrap-kubeconfig cert-dir cgroup-driver cgroup-root
  client-ca-file cloud-provider cluster-dns cluster-domain config config-dir container-hints container-log-max-files
  container-log-max-size container-runtime-endpoint containerd containerd-namespace contention-profiling cpu-cfs-quota
  cpu-cfs-quota-period cpu-manager-policy-options cpu-manager-reconcile-period enable-controller-attach-detach
  enable-debugging-handlers enable-load-reader enable-server event-burst event-qps event-storage-age-limit
  event-storage-event-limit exit-on-lock-contention experimental-allocatable-ignore-eviction experimental-mounter-path
  fail-cgroupv1 feature-gates file-check-frequency global-housekeeping-interval hairpin-mode healthz-bind-address
  healthz-port hostname-override housekeeping-interval http-check-frequency image-credential-provider-bin-dir
  image-credential-provider-config image-service-endpoint kernel-memcg-notification kube-api-burst
  kube-api-content-type kube-api-qps kubeconfig kubelet-cgroups local-storage-capacity-isolation lock-file
  log-cadvisor-usage log-flush-frequency log-json-info-buffer-size log-json-split-stream log-text-info-buffer-size
  log-text-split-stream logging-format machine-id-file make-iptables-util-chains manifest-url manifest-url-header
  max-open-files maximum-dead-containers maximum-dead-containers-per-container minimum-container-ttl-duration
  minimum-image-ttl-duration node-ip node-labels node-status-max-images node-status-update-frequency oom-score-adj
  pod-cidr pod-infra-container-image pod-manifest-path pod-max-pids pods-per-core port protect-kernel-defaults
  provider-id qos-reserved read-only-port register-node register-with-taints registry-burst registry-qps
  reserved-memory resolv-conf root-dir rotate-certificates rotate-server-certificates runonce runtime-cgroups
  runtime-request-timeout seccomp-default serialize-image-pulls storage-driver-buffer-duration storage-driver-db
  storage-driver-host storage-driver-password storage-driver-secure storage-driver-table storage-driver-user
  streaming-connection-idle-timeout sync-frequency system-cgroups tls-cert-file tls-cipher-suites tls-min-version
  tls-private-key-file topology-manager-policy topology-manager-policy-options topology-manager-scope v vmodule
  volume-plugin-dir volume-stats-agg-period`),
);

/** Merges k3s's default flags and the user's entries, sorted by name. Repeats are all passed on. */
export function kubeletFlags(defaults: readonly Flag[], entries: readonly string[]): Flag[] {
  const values = new Map(defaults.map(([name, value]) => [name, [value]]));
  const named = new Set<string>();
  for (const entry of entries) {
    const [, name = '', position, value = 'true'] = /^(?:--)?([^=]*?)([+-]?)(?:=(.*))?$/s.exec(entry) ?? [];
    const earlier = position || named.has(name) ? (values.get(name) ?? []) : [];
    values.set(name, position === '-' ? [value, ...earlier] : [...earlier, value]);
    named.add(name);
  }
  return [...values.keys()].sort().flatMap((name) => (values.get(name) ?? []).map((value): Flag => [name, value]));
}

/**
 * Applies flags to the files' settings. A map flag's first use replaces the files' map, and its repeats merge by key.
 */
export function withFlags(files: KubeletConfig, flags: readonly Flag[]): KubeletConfig {
  const fromFlags: KubeletConfig = {};
  for (const [name, value] of flags) {
    const separator = MAPS.get(name);
    const scalar = SCALARS.get(name);
    if (!separator && !scalar && !OTHERS.has(name)) {
      throw new Fatal(`failed to parse kubelet flag: unknown flag: --${name}`);
    }
    const key = scalar?.key ?? name.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase());
    try {
      if (separator) fromFlags[key] = { ...(fromFlags[key] as object | undefined), ...pairs(value, separator) };
      if (scalar) fromFlags[key] = scalar.read(value);
    } catch (error) {
      const cause = (error as Error).message;
      throw new Fatal(`failed to parse kubelet flag: invalid argument "${value}" for "--${name}" flag: ${cause}`);
    }
  }
  return { ...files, ...fromFlags };
}

function pairs(text: string, separator: string): Record<string, string> {
  const entries = text
    .split(',')
    .filter(Boolean)
    .map((pair): [string, string] => {
      const at = pair.indexOf(separator);
      if (at < 0) throw new Fatal(`malformed pair, expect string${separator}string`);
      return [pair.slice(0, at).trim(), pair.slice(at + 1).trim()];
    });
  return Object.fromEntries(entries);
}
