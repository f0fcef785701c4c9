import { EventEmitter } from 'node:events';
import { join } from 'node:path';
import { closest, distance } from 'fastest-levenshtein';
import type { Cloud } from './cloud/cloud.js';
import { LabUsageError } from './errors.js';
import type { Faults } from './faults.js';
import type { Guest } from './guest/guest-types.js';
import { startGuest } from './guest/guest.js';
import { BootstrapData } from './guest/k3s/bootstrap-data.js';
import { Ports } from './kubernetes/control-plane/ports.js';
import type { LabCluster } from './kubernetes/lab-cluster.js';
import type { Machine } from './machine.js';
import type { NodeKind, NodeKindName } from './node-kind.js';

export interface LabServer {
  readonly name: string;
  /** `POOL/KEY`, where the layout can tell. */
  readonly node: string | undefined;
  /** None for a server that runs no k3s, such as a NAT router. */
  readonly role: 'control-plane' | 'worker' | undefined;
  readonly kind: NodeKindName;
  readonly machine: Machine;
  readonly guest: Guest;
}

interface ServersOptions {
  readonly cloud: Cloud;
  readonly cluster: LabCluster;
  readonly faults: Faults;
  /** Each guest gets a directory in here. */
  readonly directory: string;
  readonly nodeOf: (machine: Machine) => string | undefined;
  /** Without it, the workers are simulated like all other servers. */
  readonly workers?: NodeKind | undefined;
}

/** Gives each server that the cloud creates a guest, and joins that to the cluster. */
export class Servers extends EventEmitter<{ added: [LabServer]; removed: [LabServer] }> {
  private readonly running = new Map<Machine, LabServer>();
  private readonly starting = new Map<Machine, Promise<LabServer>>();
  private readonly bootstrapData = new BootstrapData();
  private readonly ports = new Ports();
  /** By name, so that rescale.yaml still leads to a server that has been built again. */
  private readonly sshPorts = new Map<string, number>();
  private readonly removals = new Map<string, Promise<void>>();
  private readonly simulated: NodeKind = {
    name: 'simulated',
    start: (machine, directory, sshPort) => {
      const { cloud, cluster, faults } = this.options;
      const hasVolumes = (): boolean => cloud.volumesOf(machine.identity.id).length > 0;
      const runtime = roleIn(machine.identity.userData) && cluster.runtimeFor(machine);
      return startGuest({
        machine,
        directory,
        faults,
        runtime,
        sshPort,
        bootstrapData: this.bootstrapData,
        hasVolumes,
        routeToNeighbour: this.sshPortAt,
      });
    },
  };

  constructor(private readonly options: ServersOptions) {
    super();
    options.cloud.on('machine-created', (machine) => this.starting.set(machine, this.add(machine)));
    options.cloud.on('machine-deleted', (machine) => this.removals.set(machine.identity.name, this.remove(machine)));
  }

  /** Control planes first, then by pool and key. */
  all(): LabServer[] {
    const order = new Intl.Collator('en', { numeric: true });
    const rank = ({ role, node, name }: LabServer): string => `${role ?? 'zzz'} ${node ?? name}`;
    return [...this.running.values()].sort((a, b) => order.compare(rank(a), rank(b)));
  }

  /** The loopback port that stands for port 22 of a private address. Nothing else is forwarded. */
  readonly sshPortAt = (host: string, port: number): number | undefined =>
    this.all().find(({ machine }) => machine.privateIp === host && port === 22)?.guest.sshPort;

  async whenListening(): Promise<void> {
    await Promise.all(this.starting.values());
  }

  /** By the server's name, or by `POOL/KEY`. */
  find(wanted: string): LabServer {
    // `control-plane` also finds the `hcl` layout's pool `control_plane`, because release 0.1.0 used that name.
    const server = this.all().find(({ name, node }) => [name, node, node?.replace('_', '-')].includes(wanted));
    if (server !== undefined) return server;
    const known = this.all().flatMap(({ name, node }) => (node === undefined ? [name] : [name, node]));
    const nearest = known.length === 0 ? '' : closest(wanted.toLowerCase(), known);
    const isAlike = distance(wanted.toLowerCase(), nearest) < 0.4 * Math.max(wanted.length, nearest.length);
    const hint = isAlike ? ` Did you mean "${nearest}"?` : '';
    throw new LabUsageError(`The lab has no node "${wanted}".${hint}`);
  }

  private async add(machine: Machine): Promise<LabServer> {
    const { directory, nodeOf, workers } = this.options;
    const { id, name, userData } = machine.identity;
    const role = roleIn(userData);
    const kind = (role === 'worker' ? workers : undefined) ?? this.simulated;
    // A predecessor must have given up its port and its kubelet.
    await this.removals.get(name);
    const sshPort = this.sshPorts.get(name) ?? (await this.ports.reserve());
    this.sshPorts.set(name, sshPort);
    const guest = await kind.start(machine, join(directory, String(id)), sshPort);
    const server = { name, node: nodeOf(machine), role, kind: kind.name, machine, guest };
    this.running.set(machine, server);
    this.emit('added', server);
    return server;
  }

  private async remove(machine: Machine): Promise<void> {
    const server = await this.starting.get(machine);
    if (server === undefined) return;
    this.starting.delete(machine);
    this.running.delete(machine);
    this.emit('removed', server);
    await server.guest.close();
    await this.options.cluster.removeMachine(machine);
  }
}

function roleIn(userData: string): LabServer['role'] {
  if (/sh\s+-s\s+-\s+server/.test(userData)) return 'control-plane';
  return /sh\s+-s\s+-\s+agent/.test(userData) ? 'worker' : undefined;
}
