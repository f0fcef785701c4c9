import type { StateServer } from '../../clients/terraform/state.js';
import type { Plan } from '../../inspector/plan.js';
import type { PlannedServer } from '../../inspector/servers.js';
import type { ClusterNode } from '../../model/cluster/nodes.js';
import type { HetznerServer, HetznerType, Pricing } from '../../model/hetzner/objects.js';
import type { KubeNode, Role } from '../../model/kube/objects.js';
import type { ClusterView } from '../../model/kube/view.js';
import type { LastResize } from '../../model/stored/history.js';
import type { Journal } from '../../model/stored/journal.js';
import type { Marker } from '../../model/stored/marker.js';
import type { GuestReadings } from './guests.js';

/** A server of the Terraform state that is a node of the cluster. */
export interface ManagedNode {
  /** The server's name. */
  readonly name: string;
  /** The Node's name, which need not be the same. */
  readonly nodeName: string;
  readonly role: Role;
  readonly server: HetznerServer;
  /** Undefined if the Node has been deleted while a run was at work on it. */
  readonly node: KubeNode | undefined;
  /** Undefined only in a fleet that was read without Terraform. */
  readonly inState: StateServer | undefined;
  readonly address: string;
  /** `POOL/KEY`, where the configuration reveals it. */
  readonly poolKey: string | undefined;
  /** Its entry in cluster.yaml, through which we can edit its type. */
  readonly declared: ClusterNode | undefined;
  readonly planned: PlannedServer | undefined;
  /** The type that the configuration asks for. */
  readonly configured: string;
  /** The work that a run has begun on it, from the Node or from the journal. */
  readonly marker: Marker | undefined;
  readonly lastResize: LastResize | undefined;
}

/** Configuration, state, Hetzner, guests and Kubernetes, joined. */
export interface Fleet {
  /** In the order in which a run takes them: workers first, then by name. */
  readonly nodes: readonly ManagedNode[];
  /** In the state but not in the cluster, such as a NAT router. */
  readonly otherServers: readonly HetznerServer[];
  /** Those of `otherServers` that should be nodes. */
  readonly missingNodes: readonly HetznerServer[];
  /** Every node that a run has not finished with, also those of other projects. */
  readonly marked: readonly { readonly nodeName: string; readonly marker: Marker }[];
  readonly state: readonly StateServer[] | undefined;
  readonly view: ClusterView;
  readonly journal: Journal;
  /** The plan of everything that is pending, with no -target. It is the work list, and is never applied. */
  readonly plan: Plan | undefined;
  readonly guests: GuestReadings;
  readonly types: readonly HetznerType[];
  readonly pricing: Pricing;
}

export interface PlannedFleet extends Fleet {
  readonly plan: Plan;
}

/** The type that a node is to have. */
export interface TypeGoal {
  readonly to: string;
  /** Undefined for a type that Hetzner does not list. */
  readonly toType: HetznerType | undefined;
  readonly keepDisk: boolean;
  /** The configuration has yet to ask for `to`. */
  readonly needsEdit: boolean;
}
