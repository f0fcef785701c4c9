// Builders for what `recommend` judges.
import type { HetznerType } from '../../model/hetzner/objects.js';
import { priceOf } from '../../model/hetzner/prices.js';
import { SERVER_TYPES } from '../../model/hetzner/server-types.js';
import type { ClusterView } from '../../model/kube/view.js';
import { symptomsIn } from '../../model/kubelet/symptoms.js';
import { advise } from '../../model/sizing/advice.js';
import type { Member } from '../../model/sizing/member.js';
import { STEP_MS, Timeline } from '../../model/sizing/timeline.js';
import { hetznerServer, hetznerType, PRICING } from './hetzner-objects.js';
import { node, NOW, view } from './kube-objects.js';

export const GIB = 2 ** 30;
export const DAY = 86_400_000;
export const ON_SALE = SERVER_TYPES.filter(({ listPrice }) => listPrice).map(({ name }) => hetznerType(name));
/** What a guest sees of each GB. */
export const MIB_A_GB = 950;

export interface MemberFacts {
  type?: string;
  pool?: string;
  role?: Member['role'];
  /** The present reading, in GiB and in cores. With `null` for memory, the kubelet does not answer. */
  memory?: number | null;
  cores?: number;
  /** The history, in the same units, by how many days ago. `undefined` is a gap. */
  memoryAgo?: (days: number) => number | undefined;
  coresAgo?: (days: number) => number | undefined;
  /** GiB by pod, in the namespace `app`. */
  podUse?: Record<string, number>;
  bootedDaysAgo?: number;
  diskShare?: number;
  keepDisk?: boolean;
  isReplaceable?: boolean;
  server?: object;
  node?: Parameters<typeof node>[1];
}

export function sizeOf(type: string, mib = hetznerType(type).memory * MIB_A_GB) {
  return { cpu: String(hetznerType(type).cores), memory: `${mib}Mi`, 'ephemeral-storage': '40Gi', pods: '110' };
}

export function member(name: string, facts: MemberFacts = {}): Member {
  const { type = 'cax11', pool = 'workers', role = 'worker', memory = 1, cores = 0.3, diskShare = 0.2 } = facts;
  const server = hetznerServer(1, name, type, facts.server);
  const size = sizeOf(type);
  const capacityBytes = server.primary_disk_size * 1e9;
  const now = { cpu: { usageNanoCores: cores * 1e9 }, memory: { workingSetBytes: (memory ?? 0) * GIB } };
  const pods = Object.entries(facts.podUse ?? {}).map(([name, gib]) => ({
    podRef: { namespace: 'app', name },
    memory: { workingSetBytes: gib * GIB },
  }));
  const boots = facts.bootedDaysAgo === undefined ? [] : [NOW - facts.bootedDaysAgo * DAY];
  const fs = { capacityBytes, usedBytes: capacityBytes * diskShare };
  return {
    ...{
      name,
      nodeName: name,
      pool,
      role,
      server,
      keepDisk: facts.keepDisk ?? false,
      isReplaceable: facts.isReplaceable,
    },
    node: node(name, { ...facts.node, status: { capacity: size, allocatable: size, ...facts.node?.status } }),
    price: priceOf(server, PRICING, { wasResizedSinceRise: false }),
    summary: memory === null ? undefined : { node: { nodeName: name, ...now, fs }, pods },
    use: {
      memory: timeline(facts.memoryAgo, GIB)
        .addBoots(boots)
        .addReading(memory === null ? undefined : memory * GIB),
      cpu: timeline(facts.coresAgo, 1).addReading(memory === null ? undefined : cores),
    },
  };
}

function timeline(valueAgo: MemberFacts['memoryAgo'], unit: number): Timeline {
  const points = Array.from({ length: valueAgo ? (30 * DAY) / STEP_MS : 0 }, (_, step) => {
    const value = valueAgo?.((step * STEP_MS) / DAY);
    return value === undefined ? [] : [[NOW - step * STEP_MS, value * unit] as const];
  }).flat();
  return new Timeline(NOW).add({ stepMs: STEP_MS, points });
}

export const pool = (count: number, facts: MemberFacts = {}, prefix = 'w') =>
  Array.from({ length: count }, (_, index) => member(`${prefix}${index}`, facts));

interface Surroundings extends Partial<ClusterView> {
  types?: HetznerType[];
  margin?: number;
  absent?: { name: string; pool: string }[];
  wanted?: string[];
}

export function recommendationFor(members: Member[], surroundings: Surroundings = {}) {
  const {
    types = ON_SALE,
    margin = 0.2,
    absent = [],
    wanted = members.map((each) => each.pool),
    ...parts
  } = surroundings;
  const cluster = view({ nodes: members.map((each) => each.node), ...parts });
  const symptoms = symptomsIn({ ...cluster, events: [] });
  return advise({ view: cluster, members, absent, types, pricing: PRICING, symptoms, margin }, new Set(wanted));
}

export const adviceFor = (...args: Parameters<typeof recommendationFor>) => recommendationFor(...args).pools;
