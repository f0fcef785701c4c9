import type { Cloud } from '../cloud/cloud.js';
import { EXCLUSION_LABEL } from '../kubernetes/api/objects.js';
import type { ClusterEvent, LabCluster } from '../kubernetes/lab-cluster.js';
import type { LabServer, Servers } from '../servers.js';
import type { Census, Scene, ShutdownState } from './events.js';
import { Ledger } from './ledger.js';

export interface Watched {
  readonly cloud: Cloud;
  readonly cluster: LabCluster;
  readonly servers: Servers;
  /** Whether the cluster made this volume for a pod. */
  readonly isPodVolume: (volumeId: number) => boolean;
}

const KIB_PER_GIB = 2 ** 20;
const BYTES_PER_GB = 1e9;

/** Watches the cloud, the guests and the cluster from outside, and keeps the ledger. Start it on a healthy lab. */
export class LedgerRecorder {
  readonly ledger: Ledger;
  private readonly booting = new Set<LabServer>();
  /** New servers that have yet to boot. They have never served, so they are not out. */
  private readonly unborn = new Set<LabServer>();
  /** The names of deleted servers, whose cordoned Nodes may linger. */
  private readonly deleted = new Set<string>();
  /** How much of each disk the kubelet did not count when all was well: other partitions, and the filesystem's own. */
  private readonly uncountedBytes = new Map<LabServer, number>();
  private lastRecord = 0;

  constructor(private readonly watched: Watched) {
    this.ledger = new Ledger(
      () => this.look(),
      () => this.takeCensus(),
    );
    this.watchCloud();
    watched.cluster.events.on('event', (event) => this.onClusterEvent(event));
    watched.servers.on('added', (server) => {
      this.unborn.add(server);
      this.deleted.delete(server.name);
      this.watchServer(server);
    });
    watched.servers.on('removed', ({ name }) => {
      this.deleted.add(name);
      this.ledger.lookAround();
    });
    for (const server of watched.servers.all()) {
      this.watchServer(server);
      this.hasStaleCapacity(server.name);
    }
  }

  private look(): Scene {
    const { cluster, servers } = this.watched;
    const all = servers.all();
    const nodes = cluster.nodes();
    const nodesCordoned = nodes.flatMap(({ name, cordoned }) => (cordoned ? [name] : []));
    const inService = new Set(nodes.flatMap(({ name, ready, cordoned }) => (ready && !cordoned ? [name] : [])));
    const runs = (server: LabServer): boolean => server.machine.powered && !this.booting.has(server);
    const born = all.filter((server) => server.role && !this.unborn.has(server));
    const down = born.flatMap((server) => (runs(server) ? [] : [server.name]));
    return {
      serversOff: all.flatMap(({ name, machine }) => (machine.powered ? [] : [name])),
      nodesCordoned: nodesCordoned.sort(),
      nodesOut: [...new Set([...nodesCordoned, ...down])].filter((name) => !this.deleted.has(name)).sort(),
      nodes: nodes.map(({ name }) => name).sort(),
      etcdMembers: cluster.etcdMembers(),
      servingWorkers: born.filter((server) => server.role === 'worker' && runs(server) && inService.has(server.name))
        .length,
      readyPostgres: cluster.readyPostgresInstances(),
      apiServes: cluster.apiServes(),
    };
  }

  private takeCensus(): Census {
    const { cluster } = this.watched;
    const evictableOn = (node: string): number => cluster.podsOn(node).filter(({ evictable }) => evictable).length;
    return {
      workloads: cluster.workloads(),
      evictablePodsByNode: Object.fromEntries(cluster.nodes().map(({ name }) => [name, evictableOn(name)])),
    };
  }

  private watchCloud(): void {
    const { ledger, watched } = this;
    watched.cloud.on('request', (request) => ledger.record({ type: 'hetzner-request', ...request }));
    watched.cloud.on('machine-created', ({ identity }) =>
      ledger.record({ type: 'server-created', node: identity.name }),
    );
    watched.cloud.on('machine-deleted', ({ identity }) =>
      ledger.record({ type: 'server-deleted', node: identity.name }),
    );
    for (const type of ['volume-created', 'volume-deleted'] as const) {
      watched.cloud.on(type, ({ id }) => ledger.record({ type, volume: id }));
    }
    for (const type of ['volume-attached', 'volume-detached'] as const) {
      watched.cloud.on(type, ({ id }, { identity }) => ledger.record({ type, volume: id, node: identity.name }));
    }
  }

  private watchServer(server: LabServer): void {
    const { ledger } = this;
    const { name: node, machine, guest } = server;
    // A guest that shuts down stops its pods itself, so what counts is how things stood when the button was pressed.
    let atButton: ShutdownState | undefined;
    let k3sStopped = false;
    machine.prependListener('power-button', () => {
      atButton = this.shutdownState(server);
      ledger.record({ type: 'power-button', node });
    });
    machine.prependListener('power-off', (how) => {
      const state = (how === 'graceful' ? atButton : undefined) ?? this.shutdownState(server);
      [atButton, k3sStopped] = [undefined, false];
      this.booting.add(server);
      ledger.record({ type: 'power-off', node, how, ...state });
    });
    machine.prependListener('power-on', () => ledger.record({ type: 'power-on', node }));
    machine.on('type-change', (from, to) => {
      ledger.record({ type: 'type-change', node, from: from.serverType, to: to.serverType });
    });
    guest.on('booted', () => {
      this.booting.delete(server);
      this.unborn.delete(server);
      ledger.record({ type: 'booted', node });
    });
    guest.on('k3s', (what) => {
      if (what === 'crashed') ledger.record({ type: 'k3s-crash', node });
      if (what === 'restarted' || (what === 'started' && k3sStopped)) ledger.record({ type: 'k3s-restart', node });
      k3sStopped = what === 'stopped' || what === 'crashed';
    });
    guest.on('record-written', (number) => {
      this.lastRecord = number;
      ledger.record({ type: 'record-written', node, number });
    });
    guest.on('records-found', (count) => {
      ledger.record({ type: 'records-found', node, count, lost: Math.max(0, this.lastRecord - count) });
      this.lastRecord = count;
    });
    guest.on('command', ({ command, exitCode }) => ledger.record({ type: 'ssh-command', node, command, exitCode }));
    guest.on('filesystem-grown', ({ mountPoint, by }) =>
      ledger.record({ type: 'filesystem-grown', node, mountPoint, by }),
    );
  }

  private onClusterEvent(event: ClusterEvent): void {
    const { ledger } = this;
    if (event.type === 'postgres-ready' || event.type === 'nodes-changed') ledger.lookAround();
    else if (!('node' in event) || 'pod' in event) ledger.record(event);
    else if (event.type !== 'uncordon') ledger.record({ type: event.type, node: event.node });
    else ledger.record({ type: event.type, node: event.node, staleCapacity: this.hasStaleCapacity(event.node) });
  }

  private shutdownState({ name, machine }: LabServer): ShutdownState {
    const { cloud, cluster, isPodVolume } = this.watched;
    const node = cluster.nodes().find((each) => each.name === name);
    return {
      cordoned: node?.cordoned === true,
      excludedFromLoadBalancers: node?.labels[EXCLUSION_LABEL] !== undefined,
      pods: cluster.podsOn(name).flatMap((pod) => (pod.evictable ? [`${pod.namespace}/${pod.name}`] : [])),
      volumes: cloud.volumesOf(machine.identity.id).flatMap(({ id }) => (isPodVolume(id) ? [id] : [])),
    };
  }

  /** A rough comparison is enough: a figure that differs between two types differs by at least half. */
  private hasStaleCapacity(name: string): boolean {
    const server = this.watched.servers.all().find((candidate) => candidate.name === name);
    const capacity = this.watched.cluster.nodes().find((node) => node.name === name)?.capacity;
    if (server === undefined || capacity === undefined) return false;
    const { cores, memoryGb, diskGb } = server.machine.hardware;
    const uncounted = diskGb * BYTES_PER_GB - capacity.storageBytes;
    const usual = this.uncountedBytes.get(server) ?? uncounted;
    this.uncountedBytes.set(server, usual);
    const memoryShare = capacity.memoryKiB / (memoryGb * KIB_PER_GIB);
    return (
      capacity.cores !== cores ||
      memoryShare < 0.8 ||
      memoryShare > 1 ||
      uncounted - usual > 0.1 * diskGb * BYTES_PER_GB
    );
  }
}
