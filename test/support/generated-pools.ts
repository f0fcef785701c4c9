// Clusters of one or two pools, from idle to overfull, for checking `recommend` with kube-scheduler. Many share one API server.
import { podSchema } from '../../model/kube/objects.js';
import { Random } from '../../simulation/random.js';
import { CLUSTER_LABEL, type Manifest } from './generated-clusters.js';
import { hetznerType } from './hetzner-objects.js';
import { HOSTNAME, ownedBy } from './kube-objects.js';
import { member, MIB_A_GB } from './sizing.js';

export type GeneratedPools = ReturnType<typeof generatePools>;

/** The pool to judge is `main`. Its nodes have the same use all month, in GiB and in cores. */
export function generatePools(seed: number, index: number) {
  const random = new Random(seed * 10_000 + index);
  const id = `c${index}`;
  const type = random.pick(['cax11', 'cax21', 'cax31', 'cx23', 'cx33', 'cx43', 'cpx32', 'ccx13']);
  const { cores, memory } = hetznerType(type);
  const use = {
    memory: 0.6 + (memory * random.between(2, 35)) / 100,
    cores: 0.25 + (cores * random.between(2, 30)) / 100,
  };
  const hasHistory = random.chance(0.75);
  const facts = {
    ...{ type, pool: 'main', ...use, server: random.chance(0.75) ? { primary_disk_size: 40 } : {} },
    ...{ memoryAgo: hasHistory ? () => use.memory : undefined, coresAgo: () => use.cores },
    node: { labels: { [CLUSTER_LABEL]: id, pool: 'main' } },
    isReplaceable: index % 2 === 1,
  };
  const main = Array.from({ length: random.between(2, 5) }, (_, key) => member(`${id}-n${key}`, facts));
  const taints = random.chance(0.5) ? [{ key: 'dedicated', value: 'yes', effect: 'NoSchedule' }] : [];
  const other = {
    pool: 'other',
    role: 'control-plane' as const,
    node: { labels: { [CLUSTER_LABEL]: id }, spec: { taints } },
  };
  const members = random.chance(0.4) ? [...main, member(`${id}-other`, other)] : main;

  // Requests fill the nodes up to this share, less what the reservations will take.
  const fill = random.pick([0.15, 0.3, 0.5, 0.65, 0.8, 0.95]);
  const left = new Map(
    main.map(({ name }) => [name, { cpu: (cores * 1000 - 500) * fill, mib: (memory * MIB_A_GB - 1200) * fill }]),
  );
  const pods = Array.from({ length: random.between(4, 9) }, (_, number) => {
    const app = `${id}-app${number}`;
    const kind = number === 0 ? 'DaemonSet' : 'ReplicaSet';
    const scale = kind === 'DaemonSet' ? 0.3 : fill;
    const [cpu, mib] = [
      Math.round(cores * scale * random.pick([10, 50, 120, 250])),
      Math.round(memory * scale * random.pick([30, 80, 160, 320])),
    ];
    const trait = kind === 'DaemonSet' ? 'none' : random.pick(['none', 'none', 'none', 'apart', 'port', 'pool']);
    const isOnePerNode = kind === 'DaemonSet' || trait === 'apart' || trait === 'port';
    const replicas = kind === 'DaemonSet' ? main.length : random.between(1, isOnePerNode ? main.length - 1 : 5);
    const used = new Set<string>();
    return Array.from({ length: replicas }, (_, replica): Manifest[] => {
      const open = [...left].filter(
        ([name, room]) => cpu <= room.cpu && mib <= room.mib && !(isOnePerNode && used.has(name)),
      );
      if (open.length === 0) return [];
      const [nodeName, room] = random.pick(open);
      used.add(nodeName);
      Object.assign(room, { cpu: room.cpu - cpu, mib: room.mib - mib });
      const apart = [{ labelSelector: { matchLabels: { app } }, topologyKey: HOSTNAME }];
      const spec = {
        ...{
          nodeName,
          terminationGracePeriodSeconds: 0,
          nodeSelector: { [CLUSTER_LABEL]: id, ...(trait === 'pool' && { pool: 'main' }) },
        },
        affinity:
          trait === 'apart' ? { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart } } : {},
        containers: [
          {
            ...{ name: 'main', image: 'none', resources: { requests: { cpu: `${cpu}m`, memory: `${mib}Mi` } } },
            ports: trait === 'port' ? [{ containerPort: 80, hostPort: 8000 + number }] : [],
          },
        ],
      };
      const ownerReferences = ownedBy(kind, app).ownerReferences.map((owner) => ({
        ...owner,
        apiVersion: 'apps/v1',
        uid: app,
      }));
      return [
        {
          metadata: {
            name: `p${random.between(100, 999)}-${app}-${replica}`,
            namespace: 'default',
            labels: { app },
            ownerReferences,
          },
          spec,
        },
      ];
    }).flat();
  }).flat();
  return { id, main, members, pods, use, hasHistory, parsedPods: pods.map((pod) => podSchema.parse(pod)) };
}
