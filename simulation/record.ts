// What the world writes down about a history. It is all that the checker sees, and it names no type of the product's.

/** A number is a run of the product. */
export type Actor = number | 'person' | 'kured' | 'world';

/** Who does something, and when they decided to. A pause can come between the decision and the act. */
export interface Agent {
  readonly by: Actor;
  readonly decidedAt: number;
}

export type CommandName =
  | 'apply'
  | 'prepare'
  | 'finish'
  | 'abort'
  | 'kubelet apply'
  | 'replace'
  | 'retire'
  | 'scale'
  | 'restore'
  | 'snapshot'
  | 'plan'
  | 'status'
  | 'doctor'
  | 'kubelet check'
  | 'kubelet verify';

export interface Command {
  readonly name: CommandName;
  /** None means all. */
  readonly nodes?: readonly string[];
  /** As for `--to`. */
  readonly to?: string;
  /** Besides `api-downtime`, `tight-memory` and `rewind`, which every run accepts. */
  readonly accept?: readonly (
    'hard-poweroff' | 'undo-resize' | 'kill-jobs' | 'out-of-stock' | 'delete-server' | 'lose-local-data'
  )[];
  /** For `scale`, whose only "node" is a pool. */
  readonly count?: number;
  readonly maxUnavailable?: number;
  /** For `restore`. */
  readonly without?: readonly string[];
  readonly soakMs?: number;
  readonly waitForStockMs?: number;
  readonly window?: string;
  readonly noSsh?: boolean;
  /** Whether the operator has a check and hooks. */
  readonly hooks?: boolean;
  readonly surgePods?: boolean;
}

interface PodScene {
  readonly name: string;
  readonly workload: string;
  readonly serves: boolean;
  /** It was put on the node while that was cordoned, so no drain could have kept it off. */
  readonly returned: boolean;
}

export interface NodeScene {
  readonly name: string;
  /** A name may pass to a new server, and an id does not. */
  readonly id: number;
  readonly pool: string;
  readonly isControlPlane: boolean;
  /** As Hetzner words it. */
  readonly status: string;
  readonly powered: boolean;
  /** The guest has acted on the power button, and is not off yet. */
  readonly halting: boolean;
  readonly type: string;
  /** Empty if the state does not have the server. */
  readonly typeInState: string;
  /** Who turned it off, until its k3s runs again. */
  readonly downBy: Actor | undefined;
  readonly k3sRuns: boolean;
  readonly etcdIsDown: boolean;
  /** Whether systemd has been told not to start its k3s again. */
  readonly retired: boolean;
  readonly hasLocalData: boolean;
  readonly hasManifests: boolean;
  /** What its kubelet reserves, as the last k3s to start was told. */
  readonly reserved: string | undefined;
  /** Whether the filesystem fills the disk that Hetzner reports. */
  readonly grown: boolean;
  /** Whether the Node's capacity is what the guest has. */
  readonly sized: boolean;
  readonly registered: boolean;
  /** The Node's condition, which can be stale. */
  readonly ready: boolean;
  /** Whether the cloud controller has set its Node up. */
  readonly initialized: boolean;
  readonly cordonBy: Actor | undefined;
  /** The command in its marker. */
  readonly marker: string | undefined;
  /** Whether that marker says that the server is to be deleted. */
  readonly leaving: boolean;
  /** Whether the journal has it as out of service. */
  readonly inJournal: boolean;
  /** Whether it has our taint, which steers pods elsewhere. */
  readonly tainted: boolean;
  /** Who has taken it out of the load balancers. */
  readonly excludedBy: 'us' | 'person' | undefined;
  /** The pods that a drain would evict. */
  readonly pods: readonly PodScene[];
  /** The volumes that are still attached, although their pod has left. */
  readonly strayVolumes: readonly string[];
}

interface WorkloadScene {
  readonly name: string;
  readonly serving: number;
  readonly replicas: number;
  /** 0 without a budget. */
  readonly minAvailable: number;
  readonly degraded: boolean;
  /** It has our label, or more replicas than its owner wants. */
  readonly surged: boolean;
}

interface MemberScene {
  readonly name: string;
  /** The id of the member's server. */
  readonly id: number;
  readonly isLearner: boolean;
  readonly votes: boolean;
}

/** The truth at one moment. */
export interface Scene {
  readonly at: number;
  /** One for each server that exists. */
  readonly nodes: readonly NodeScene[];
  /** What is left of servers that have been deleted. */
  readonly remains: readonly { readonly name: string; readonly id: number; readonly what: string }[];
  readonly members: readonly MemberScene[];
  /** The server that the kubeconfig leads to, unless that is a load balancer. */
  readonly entrance: string | undefined;
  readonly workloads: readonly WorkloadScene[];
  readonly apiUp: boolean;
  readonly hasBalancedService: boolean;
  readonly lockHolder: Actor | undefined;
  /** The apply that has Terraform's state lock, and the servers whose type it has yet to change. */
  readonly applying: { readonly by: Actor; readonly nodes: readonly string[] } | undefined;
  /** Whether kured, or an upgrade plan on any Node, is held off by us. */
  readonly held: boolean;
  /** Whether kured would be free to take a node. */
  readonly kuredIsFree: boolean;
  /** Whether every untargeted plan has a change other than a resize. */
  readonly strayChange: boolean;
  readonly faults: readonly string[];
}

export type ActName =
  | 'lock'
  | 'unlock'
  | 'hold'
  | 'release'
  | 'journal'
  | 'label'
  | 'taint'
  | 'scale'
  /** Removes our taint, our second replica or our exclusion from the load balancer. */
  | 'take-back'
  | 'edit'
  | 'snapshot'
  | 'mark'
  | 'unmark'
  | 'cordon'
  | 'uncordon'
  | 'drain'
  | 'shutdown'
  | 'poweroff'
  | 'poweron'
  | 'apply'
  | 'apply-creation'
  | 'apply-deletion'
  | 'refresh'
  | 'import'
  /** An apply found the server running. */
  | 'cut'
  | 'change-type'
  | 'create-server'
  | 'delete-server'
  | 'remove-member'
  | 'delete-node'
  /** Changes the kubeconfig. */
  | 'move-address'
  | 'retire-k3s'
  | 'reinstate-k3s'
  | 'grow'
  | 'write-file'
  | 'restart-k3s'
  | 'stop-k3s'
  | 'start-k3s'
  | 'reset-etcd';

export interface Act extends Agent {
  readonly kind: 'act';
  readonly act: ActName;
  readonly node: string | undefined;
  readonly detail: string | undefined;
}

/** What a run's checkout asks for. */
export interface Wishes {
  readonly types: Readonly<Record<string, string>>;
  readonly reserved: string;
  /** Whether it says which servers are nodes, as cluster.yaml does and plain HCL does not. */
  readonly declaresNodes: boolean;
}

/** What `status` said of one node. */
interface Reported {
  readonly name: string;
  readonly status: string | undefined;
  readonly type: string | undefined;
  readonly cordoned: boolean | undefined;
}

export interface Ending {
  /** A crash is any exception other than a `Failure`. */
  readonly exit: 0 | 1 | 2 | 'killed' | 'crashed';
  /** The error, or else the verdict's remarks. */
  readonly message: string;
  /** The refusals, warnings and notes that it showed before it began. */
  readonly concerns?: readonly string[];
  /** The nodes that the result lists, with the type that it gives each. */
  readonly results?: readonly { readonly node: string; readonly type: string | undefined }[];
  /** `isClean` if it found no drift and every source answered. */
  readonly status?: { readonly isClean: boolean; readonly nodes: readonly Reported[] };
}

export type Fact =
  | Act
  | {
      readonly kind: 'started';
      readonly run: number;
      readonly operator: string;
      readonly command: Command;
      readonly wishes: Wishes;
    }
  | ({ readonly kind: 'ended'; readonly run: number; readonly wishes: Wishes } & Ending)
  | {
      readonly kind: 'step';
      readonly run: number;
      readonly step: string;
      readonly node: string | undefined;
      readonly state: 'started' | 'done' | 'failed';
    }
  | { readonly kind: 'notice'; readonly run: number; readonly message: string }
  | { readonly kind: 'signal'; readonly run: number; readonly signal: 'stop' | 'pause' | 'resume' | 'lost-reply' }
  | { readonly kind: 'disturbance'; readonly name: string; readonly node: string | undefined }
  | { readonly kind: 'event'; readonly node: string | undefined; readonly text: string }
  /** From `calm` on nothing is disturbed, and `over` says that the reruns have had their chance. */
  | { readonly kind: 'calm' | 'over' | 'stuck' };

/** The scene is the one in which the fact came about, so it does not show an act's effect. */
export type Entry = Fact & { readonly at: number; readonly scene: Scene };

export interface Chronicle {
  readonly entries: readonly Entry[];
  /** Each scene lasts until the next one. */
  readonly scenes: readonly Scene[];
}
