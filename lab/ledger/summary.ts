import type { Census, LedgerEvent, Scene } from './events.js';

/** docs/lab.md says what each figure counts. */
export interface Summary {
  readonly maxNodesOut: number;
  readonly minServingWorkers: number;
  readonly nodes: readonly string[];
  readonly etcdMembers: readonly string[];
  readonly quorumLosses: number;
  readonly hardPowerCuts: number;
  readonly podsAtShutdown: number;
  readonly volumesAtShutdown: number;
  readonly shutdownsWithoutCordon: number;
  readonly shutdownsWithoutExclusion: number;
  readonly typeChanges: number;
  readonly typeChangesByServer: Readonly<Record<string, number>>;
  readonly serversCreated: number;
  readonly serversDeleted: number;
  readonly volumesCreated: number;
  readonly volumesDeleted: number;
  readonly serversOff: readonly string[];
  readonly nodesCordoned: readonly string[];
  readonly cordons: number;
  readonly cordonedMsByNode: Readonly<Record<string, number>>;
  readonly uncordonsWithStaleCapacity: number;
  readonly evictions: number;
  readonly evictionsByPod: Readonly<Record<string, number>>;
  readonly evictionsByWorkload: Readonly<Record<string, number>>;
  readonly evictionsPerPod: number;
  readonly downtimeMsByWorkload: Readonly<Record<string, number>>;
  readonly minReadyPostgres: number;
  readonly k3sRestarts: number;
  readonly apiDowntimeMs: number;
  readonly webRequests: number;
  readonly webRequestsFailed: number;
  readonly recordsWritten: number;
  readonly recordsLost: number;
  readonly hetznerCalls: number;
  readonly hetznerWrites: number;
}

interface Period {
  readonly census: Census;
  readonly first: Scene;
  readonly last: Scene;
  readonly lengthMs: number;
}

export function summarise(events: readonly LedgerEvent[], { census, first, last, lengthMs }: Period): Summary {
  const all = <Type extends LedgerEvent['type']>(type: Type): (LedgerEvent & { type: Type })[] =>
    events.filter((event): event is LedgerEvent & { type: Type } => event.type === type);
  const shutdowns = all('power-off');
  const changed = all('type-change').map(({ node }) => node);
  const cordoned = [...first.nodesCordoned, ...all('cordon').map(({ node }) => node)];
  const cordonedMs = (node: string): number => {
    const own = events.filter((event) => 'node' in event && event.node === node);
    return timeBetween(own, ['cordon', 'uncordon'], first.nodesCordoned.includes(node), lengthMs);
  };
  const evictions = all('pod-evicted');
  const podsToMove = [...new Set(cordoned)].reduce((sum, node) => sum + (census.evictablePodsByNode[node] ?? 0), 0);
  const turns = [...all('workload-up'), ...all('workload-down')];
  const workloads = [...census.workloads.map(({ name }) => name), ...turns.map(({ workload }) => workload)];
  const downtimeMs = (workload: string): number => {
    const own = events.filter((event) => 'workload' in event && event.workload === workload);
    const downAtFirst = census.workloads.some(({ name, serves }) => name === workload && !serves);
    return timeBetween(own, ['workload-down', 'workload-up'], downAtFirst, lengthMs);
  };
  return {
    maxNodesOut: Math.max(first.nodesOut.length, ...all('nodes-out').map(({ nodes }) => nodes.length)),
    minServingWorkers: Math.min(first.servingWorkers, ...all('serving-workers').map(({ count }) => count)),
    nodes: last.nodes,
    etcdMembers: last.etcdMembers,
    quorumLosses: all('quorum-lost').length,
    hardPowerCuts: shutdowns.filter(({ how }) => how === 'hard').length,
    podsAtShutdown: shutdowns.flatMap(({ pods }) => pods).length,
    volumesAtShutdown: shutdowns.flatMap(({ volumes }) => volumes).length,
    shutdownsWithoutCordon: shutdowns.filter((shutdown) => !shutdown.cordoned).length,
    shutdownsWithoutExclusion: shutdowns.filter((shutdown) => !shutdown.excludedFromLoadBalancers).length,
    typeChanges: changed.length,
    typeChangesByServer: tally(changed),
    serversCreated: all('server-created').length,
    serversDeleted: all('server-deleted').length,
    volumesCreated: all('volume-created').length,
    volumesDeleted: all('volume-deleted').length,
    serversOff: last.serversOff,
    nodesCordoned: last.nodesCordoned,
    cordons: all('cordon').length,
    cordonedMsByNode: byName(cordoned, cordonedMs),
    uncordonsWithStaleCapacity: all('uncordon').filter(({ staleCapacity }) => staleCapacity).length,
    evictions: evictions.length,
    evictionsByPod: tally(evictions.map(({ pod }) => pod)),
    evictionsByWorkload: tally(evictions.map(({ workload }) => workload)),
    evictionsPerPod: evictions.length / Math.max(1, podsToMove),
    downtimeMsByWorkload: byName(workloads.sort(), downtimeMs),
    minReadyPostgres: Math.min(first.readyPostgres, ...all('postgres-ready').map(({ instances }) => instances)),
    k3sRestarts: all('k3s-restart').length,
    apiDowntimeMs: timeBetween(events, ['api-down', 'api-up'], !first.apiServes, lengthMs),
    webRequests: all('web-request').length,
    webRequestsFailed: all('web-request').filter((request) => 'problem' in request).length,
    recordsWritten: all('record-written').length,
    recordsLost: all('records-found').reduce((sum, { lost }) => sum + lost, 0),
    hetznerCalls: all('hetzner-request').length,
    hetznerWrites: all('hetzner-request').filter(({ method, status }) => method !== 'GET' && status < 400).length,
  };
}

/** The total time from each opening event to the closing one, or to the end if that has not come. */
function timeBetween(
  events: readonly LedgerEvent[],
  [opens, closes]: readonly [LedgerEvent['type'], LedgerEvent['type']],
  openAtFirst: boolean,
  lengthMs: number,
): number {
  let total = 0;
  let since = openAtFirst ? 0 : undefined;
  for (const { type, ms } of events) {
    if (type === opens) since ??= ms;
    if (type !== closes || since === undefined) continue;
    total += ms - since;
    since = undefined;
  }
  return since === undefined ? total : total + lengthMs - since;
}

function tally(names: readonly string[]): Record<string, number> {
  return byName(names, (name) => names.filter((other) => other === name).length);
}

function byName(names: readonly string[], value: (name: string) => number): Record<string, number> {
  return Object.fromEntries([...new Set(names)].map((name) => [name, value(name)]));
}
