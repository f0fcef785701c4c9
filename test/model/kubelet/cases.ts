import fc from 'fast-check';

/** Arguments that stop a kubelet on a cax21, each with what the real one says. */
export const FATAL: [args: string[], says: string][] = [
  [['eviction-soft=nodefs.available<15%'], 'grace period must be specified for the soft eviction threshold'],
  [
    ['eviction-soft=nodefs.available<15%', 'eviction-soft-grace-period=nodefs.available=120'],
    'missing unit in duration',
  ],
  [['kube-reserved=cpu=100m,memory=300MB,ephemeral-storage=2Gi'], 'failed to parse quantity'],
  [['kube-reserved=disk=1Gi'], 'cannot reserve'],
  [['system-reserved=cpu=-1'], 'cannot be negative'],
  [['system-reserved=memory=10%'], 'failed to parse quantity'],
  [['kube-reserved=cpu=2000'], 'Expected capacity >= reservation'],
  [
    ['kube-reserved=memory=4Gi', 'system-reserved=memory=3Gi', 'eviction-hard=memory.available<1Gi'],
    'Expected capacity',
  ],
  [['kube-reserved=ephemeral-storage=72Gi'], 'Expected capacity >= reservation'],
  [['eviction-hard=memory.free<1Gi'], 'unsupported eviction signal'],
  [['eviction-hard=memory.available=1Gi'], 'malformed pair'],
  [['eviction-hard=nodefs.available<110%'], 'must be <= 100%'],
  [['eviction-hard=memory.available<0Mi'], 'must be positive'],
  [['eviction-minimum-reclaim=nodefs.available=0%'], 'must be positive'],
  [['eviction-max-pod-grace-period=1m'], 'invalid argument'],
  [['memory=300Mi'], 'unknown flag'],
  [['enforce-node-allocatable=pods,kube-reserved'], 'kubeReservedCgroup (--kube-reserved-cgroup) must be specified'],
];

/** Arguments at the edge of what a kubelet takes. */
export const ODD: string[][] = [
  ['kube-reserved=cpu=50m,memory=300Mi,ephemeral-storage=1Gi', '--kube-reserved=ephemeral-storage=2Gi'],
  [
    'kube-reserved=cpu=0.0505,memory=0.1Gi,pid=100',
    'system-reserved=cpu=0.0507',
    'eviction-hard=memory.available<7.3%,nodefs.available<100%',
  ],
  ['kube-reserved=memory=300MB', 'kube-reserved=memory=3e8', 'eviction-soft=memory.available<0%', 'eviction-hard='],
  [
    'eviction-hard=allocatableMemory.available<1Gi, containerfs.available<1%',
    'eviction-pressure-transition-period=90s',
  ],
];

const pairs = (flag: string, separator: string, values: Record<string, string[]>) =>
  fc
    .record(Object.fromEntries(Object.entries(values).map(([key, all]) => [key, fc.constantFrom(...all)])), {
      requiredKeys: [],
    })
    .map(
      (chosen) =>
        `${flag}=${Object.entries(chosen)
          .map((pair) => pair.join(separator))
          .join(',')}`,
    );

const AMOUNTS = {
  cpu: ['100m', '0.25', '0', '333m'],
  memory: ['300Mi', '1G', '1.5Gi', '500000Ki', '300', '300MB', '5Gi'],
  'ephemeral-storage': ['2Gi', '1500M', '0', '7.25Gi'],
};
const THRESHOLDS = {
  'memory.available': ['150Mi', '5%', '12.5%', '0%', '1e8', '0'],
  'nodefs.available': ['10%', '33%', '100%', '3Gi', '0.7%', '101%'],
  'imagefs.available': ['15%', '1Gi'],
  'nodefs.inodesFree': ['5%', '10000'],
};

/** Lists with repeats, of which about half would stop a kubelet. */
export const argumentLists = fc.array(
  fc.oneof(
    pairs('kube-reserved', '=', AMOUNTS),
    pairs('system-reserved', '=', AMOUNTS),
    pairs('eviction-hard', '<', THRESHOLDS),
    pairs('eviction-soft', '<', { 'nodefs.available': ['15%', '100%'] }),
    pairs('eviction-soft-grace-period', '=', { 'nodefs.available': ['2m', '1h30s', '0', '90'] }),
    pairs('eviction-minimum-reclaim', '=', { 'nodefs.available': ['2Gi', '0', '150%'] }),
    fc.constantFrom('eviction-max-pod-grace-period=60', 'eviction-pressure-transition-period=1m'),
  ),
  { minLength: 2, maxLength: 6 },
);
