import type { GuestAccess } from '../../clients/guest/port.js';
import type { GuestFacts } from '../../model/guest/facts.js';
import type { HetznerServer } from '../../model/hetzner/objects.js';
import { bootId, capacityOf, type KubeNode } from '../../model/kube/objects.js';
import { type JournalEntry, openMarker } from '../../model/stored/journal.js';
import type { Marker, Sizes } from '../../model/stored/marker.js';
import { Failure } from '../../model/util/errors.js';
import type { Fleet, ManagedNode } from '../fleet/fleet.js';
import { type Guest, hostOf, readGuest } from '../fleet/guests.js';
import { readJournal, refreshFleet } from '../fleet/read.js';
import type { Session } from './session.js';

/** All that is known of a server while the Kubernetes API is down. */
export interface ServerRef {
  readonly name: string;
  readonly serverId: number;
  readonly isControlPlane: boolean;
}

/** The node that a run is working on. It reads each source, and remembers what that source said last. */
export class NodeHandle implements ServerRef {
  readonly name: string;
  readonly nodeName: string;
  readonly serverId: number;
  readonly isControlPlane: boolean;
  /** Its sizes before the first run that worked on it. */
  readonly before: Sizes;
  #fleet: Fleet;
  #seen: ManagedNode;
  #entry: JournalEntry | undefined;
  #guest: Guest | undefined;
  #wasOff: boolean;

  /** `target` is the node as it was when its job began. */
  constructor(
    private readonly session: Session,
    fleet: Fleet,
    readonly target: ManagedNode,
    guest = fleet.guests.answered.get(target.name),
  ) {
    this.name = target.name;
    this.nodeName = target.nodeName;
    this.serverId = target.server.id;
    this.isControlPlane = target.role === 'control-plane';
    this.#fleet = fleet;
    this.#seen = target;
    this.#entry = target.marker && fleet.journal.entries.get(this.serverId);
    this.#guest = guest;
    this.#wasOff = target.server.status === 'off';
    this.before = target.marker?.before ?? this.sizes;
  }

  /** The fleet around it, as last read. */
  get fleet(): Fleet {
    return this.#fleet;
  }

  get seen(): ManagedNode {
    return this.#seen;
  }

  get server(): HetznerServer {
    return this.#seen.server;
  }

  get type(): string {
    return this.server.server_type.name;
  }

  get marker(): Marker | undefined {
    return this.#seen.marker;
  }

  /** The journal's entry, even if it is void. */
  get entry(): JournalEntry | undefined {
    return this.#entry;
  }

  get guest(): Guest | undefined {
    return this.#guest;
  }

  get host(): GuestAccess | undefined {
    return hostOf(this.session, this.server);
  }

  /** The boot that must be over, if the server is known to have been off since. */
  get oldBootId(): string | undefined {
    return this.#wasOff || this.before.type !== this.type ? (this.marker?.before ?? this.before).bootId : undefined;
  }

  get sizes(): Sizes {
    return sizesOf(this.server, this.#seen.node, this.#guest?.facts);
  }

  /** Reads the server, the Node and the journal with all the others. */
  async readFleet(): Promise<Fleet> {
    const fleet = await refreshFleet(this.session, this.#fleet);
    this.#seen = fleet.nodes.find(({ server }) => server.id === this.serverId) ?? this.#seen;
    this.#entry = fleet.journal.entries.get(this.serverId);
    this.#wasOff ||= this.server.status === 'off';
    return (this.#fleet = fleet);
  }

  /** From now on it counts on these nodes, among which is a server that has joined since its job began. */
  surroundWith(fleet: Fleet): void {
    this.#fleet = fleet;
  }

  async readServer(): Promise<HetznerServer> {
    const server = await this.session.hetzner.server(this.serverId);
    this.#wasOff ||= server.status === 'off';
    this.#seen = { ...this.#seen, server };
    return server;
  }

  /** Reads the Node and the journal. Undefined if the Node has been deleted. */
  async readNode(): Promise<KubeNode | undefined> {
    const [node, journal] = await Promise.all([this.session.kubernetes.node(this.nodeName), readJournal(this.session)]);
    this.#entry = journal.entries.get(this.serverId);
    this.#seen = { ...this.#seen, node, marker: openMarker(this.server, node, this.#entry) };
    return node;
  }

  async requireNode(): Promise<KubeNode> {
    const node = await this.readNode();
    if (node) return node;
    throw new Failure(`Node ${this.nodeName} has been deleted from the cluster.`);
  }

  async measure(): Promise<Guest> {
    const { host } = this;
    if (!host) throw new Failure(`${this.name} cannot be measured without SSH.`);
    return (this.#guest = await readGuest(host, this.#guest?.setup));
  }
}

function sizesOf(server: HetznerServer, node: KubeNode | undefined, guest: GuestFacts | undefined): Sizes {
  return {
    type: server.server_type.name,
    diskGb: server.primary_disk_size,
    bootId: guest?.bootId ?? (node && bootId(node)),
    capacity: node ? capacityOf(node) : { cores: 0, memoryBytes: 0, storageBytes: 0 },
    guest: guest && {
      cores: guest.cores,
      memoryBytes: guest.memoryBytes,
      deviceBytes: guest.disk.bytes,
      partitionBytes: guest.partition?.bytes,
      filesystemBytes: guest.filesystem.bytes,
      mountPoint: guest.filesystem.mountPoint,
    },
  };
}
