// What a procedure tells the engine, and what the engine gives it.
import type { Plan } from '../../inspector/plan.js';
import type { Concern } from '../../model/consent/concern.js';
import type { Baseline } from '../../model/kube/baseline.js';
import type { KubeNode } from '../../model/kube/objects.js';
import type { Soak } from '../../model/stored/journal.js';
import type { Successor } from '../../model/stored/marker.js';
import type { ApiRoute } from '../fleet/api-route.js';
import type { Fleet, ManagedNode, TypeGoal } from '../fleet/fleet.js';
import type { Selection } from '../fleet/select.js';
import type { NodeResult, RunEvent } from './events.js';
import type { Guard } from './guard.js';
import type { NodeHandle } from './node.js';
import type { Step } from './runner.js';
import type { Session } from './session.js';
import type { PlanExpectation, Standard, Turnover } from './verdict-criteria.js';

/** What the operator asked for. */
export interface Request extends Selection {
  /** In lower case, and in order of preference. Without it, each node's type is the configuration's. */
  readonly to?: readonly string[];
  /** How long to wait for a type that is sold out. Without it, such a type is refused. */
  readonly waitForStockMs?: number;
  /** Lets `to` and `keepDisk` edit the operator's own Terraform files. */
  readonly write?: boolean;
  /** Has the configuration keep the disk of each server that is resized. */
  readonly keepDisk?: boolean;
  readonly maxNodes?: number;
  /** How many workers may be out at a time. Without it, one. */
  readonly maxUnavailable?: number;
  /** For `scale`: how many nodes the pool is to have. */
  readonly count?: number;
  /** The plan that a reviewer saw. */
  readonly reviewed?: Plan;
  /** Server attributes that may change together with the type. */
  readonly allowAttributes?: readonly string[];
}

/** One node's part in a run. */
export interface Job {
  readonly target: ManagedNode;
  /** `return` is for a node that is out already, and `none` for work that disturbs no pod. */
  readonly outage: 'power-cycle' | 'restart' | 'return' | 'none';
  readonly goal?: TypeGoal;
  /** It carries on the work that the node's marker stands for. A marker refuses any other job. */
  readonly resumes?: boolean;
  /** The node does not come back: its server is deleted. */
  readonly removal?: Removal;
}

interface Removal {
  /** The Nodes that will have joined since the job before, as they are foreseen. */
  readonly arriving: readonly KubeNode[];
  /** The pods that no other node takes, as `namespace/name`. The health gate does not wait for them. */
  readonly stranded: readonly string[];
  readonly successor?: Successor;
}

/** Whether the job takes a node out of service that is in service now. */
export function beginsOutage({ outage, target }: Job): boolean {
  return (outage === 'power-cycle' || outage === 'restart') && !target.marker;
}

/** What all parts of one command share. */
export interface Run {
  readonly session: Session;
  readonly request: Request;
  readonly guard: Guard;
  readonly route: ApiRoute;
  /** Every procedure that this release has. */
  readonly procedures: () => Promise<readonly Procedure[]>;
}

/** What the steps of one job work with. It does not change. */
export interface Work extends Run {
  /** The procedure's, for the marker. */
  readonly command: string;
  readonly job: Job;
  readonly node: NodeHandle;
  /** How healthy the cluster was before, which it must be again. */
  readonly baseline: Baseline;
  /** The work on each node that goes out together with this one, which is among them. */
  readonly wave: readonly Work[];
  /** The jobs that follow its wave in this run. */
  readonly later: readonly Job[];
  /** The soak that would begin now, if one follows this job. */
  readonly soak: () => Soak | undefined;
}

export interface Phase {
  readonly steps: readonly Step[];
  /** Whether a signal may stop the run in it. */
  readonly stoppable: boolean;
  /** The nodes of a wave go through it step by step, and a failure of one sends all of them on their way back. */
  readonly together?: boolean;
  /** Chooses what to do about a failure in it. After a lost lock the engine decides instead. */
  readonly wayBack: (error: unknown) => WayBack | Promise<WayBack>;
}

/** How a node stands, by fresh reads. */
export interface Standing {
  readonly type: string;
  /** The server runs, and the Node is Ready and has no cordon. */
  readonly inService: boolean;
  readonly running: boolean;
  readonly marked: boolean;
  readonly cordoned: boolean;
}

export interface WayBack {
  readonly steps: readonly Step[];
  /** What to say of the node once the steps have passed. Where it returns nothing, the engine states the bare facts. */
  readonly describe?: (standing: Standing) => string | false;
  /** Said in place of both, once the server no longer exists. */
  readonly epitaph?: string;
  /** Added to those bare facts. */
  readonly caveat?: string;
  readonly advice: string;
  /** What was found out about the cause, to follow the error. */
  readonly evidence?: string;
  /** What the operator needs to know if the steps fail. */
  readonly ifItFails?: string;
  /** Also quotes Hetzner's actions, the Node's conditions and events, and k3s's journal. */
  readonly diagnose?: boolean;
}

/** What a procedure means to do, and all that speaks against it. Making it changes nothing. */
export interface Review<J extends Job = Job> {
  readonly fleet: Fleet;
  readonly jobs: readonly J[];
  readonly concerns: readonly Concern[];
  /** Shows it to the operator. Without it, each concern is shown as a notice. */
  readonly event?: RunEvent;
  /** Asked before anything is changed. */
  readonly question?: string;
  /** Added to a refusal. */
  readonly wayOut?: string;
  /** Run after the operator has agreed, before the first job. */
  readonly firstSteps?: readonly Step[];
  /** What the verdict holds a last plan to. Without it, no plan is made. */
  readonly finalPlan?: PlanExpectation;
  /** A server that is created before the jobs. */
  readonly arrival?: Arrival;
  /** Where nodes come and go, each move is a round of its own, made from a fresh fleet and under the same consent. */
  readonly next?: () => Promise<Round>;
  /** The jobs of later rounds, as far as they can be foreseen, and how many turns those rounds take in all. */
  readonly later?: { readonly jobs: readonly Job[]; readonly turns: number };
  /** In the last round: the nodes that came and went, for the verdict. */
  readonly turnover?: Turnover;
  /** Another procedure that the run ends with, and how to word its failure. */
  readonly followUp?: {
    readonly command: string;
    readonly names: readonly string[];
    readonly notice: string;
    readonly explain: (message: string) => string;
  };
}

export interface Round {
  readonly procedure: Procedure;
  readonly review: Review;
}

/** A new server that joins the cluster without taking over from another node. */
export interface Arrival {
  readonly name: string;
  readonly steps: readonly Step[];
  readonly wayBack: () => { readonly steps: readonly Step[]; readonly describe: () => string };
  /** Asked once the steps have passed. */
  readonly result: () => NodeResult;
}

export interface Finished<J extends Job = Job> {
  readonly job: J;
  readonly node: NodeHandle;
  readonly result: NodeResult;
}

export interface Procedure<J extends Job = Job> {
  /** Its name on the command line and in markers. */
  readonly command: string;
  /** What the verdict holds its nodes to. */
  readonly leaves: Standard;
  /**
   * What it does about a server that is off. One that `resizes` may start it in order to finish its resize. One that
   * `hands back` was called to bring the named node back, whoever left it so. One that `gives up` does the same, and
   * does not hold the workloads to their baseline.
   */
  readonly purpose?: 'resizes' | 'hands back' | 'gives up';
  /** Whether the operator's hooks run around its work, and so also when that is aborted. */
  readonly runsHooks?: boolean;
  /** Asked first, before any wait for kured and upgrades. If it finds damage to repair, that is all that the run does. */
  reviewDamage?(run: Run): Promise<Review<J> | undefined>;
  review(run: Run): Promise<Review<J>>;
  /** Which of the jobs that are left go out together next. Without it, the first goes alone. */
  nextWave?(run: Run, left: readonly J[], finished: readonly Job[]): Promise<readonly J[]>;
  /** Called when a job may start, while no node of this run is out. It throws to end the run there. */
  beforeTurn?(run: Run, job: J): Promise<void>;
  phases(work: Work, job: J): readonly Phase[] | Promise<readonly Phase[]>;
  /** What it adds to the result of a job that is done. */
  resultOf?(work: Work, job: J): Partial<NodeResult>;
  /** The event for a job that is done. Without this, it is `node-finished`. */
  announce?(finished: Finished<J>): RunEvent | undefined;
  /** Before the lock is taken: repairs, over SSH alone, what a killed run of it may have done to the API. */
  rescue?(run: Run): Promise<void>;
  /** For `abort`: takes back what an unfinished run of it changed on the node. */
  undo?(work: Work): Promise<readonly Step[]>;
  /** For `abort`, where that takes more than bringing the marked node back: the question to ask, and the first round. */
  abandon?(run: Run, fleet: Fleet, target: ManagedNode): Promise<Pick<Review, 'concerns' | 'question' | 'next'>>;
}

export function handsBack({ purpose }: Procedure): boolean {
  return purpose === 'hands back' || purpose === 'gives up';
}
