// What must be so for a command to say that it is done. Each criterion is pure, and is given fresh reads.
import { describeChange, pendingChanges } from '../../inspector/pending.js';
import type { Plan } from '../../inspector/plan.js';
import { plannedServers } from '../../inspector/servers.js';
import type { GuestFacts } from '../../model/guest/facts.js';
import { checkHardware, describeMeasurement } from '../../model/guest/growth.js';
import type { Baseline } from '../../model/kube/baseline.js';
import { type EtcdMember, membershipProblems } from '../../model/kube/members.js';
import { bootId, isReady, type KubeNode, serverIdOf } from '../../model/kube/objects.js';
import type { OwnerReadings } from '../../model/kube/owners.js';
import type { ClusterView } from '../../model/kube/view.js';
import { healthProblems } from '../../model/rules/health.js';
import { describeMarker } from '../../model/stored/marker.js';
import { listed } from '../../model/util/text.js';
import type { ManagedNode } from '../fleet/fleet.js';
import { mismatchesOf } from '../fleet/mismatches.js';

/**
 * What a node is held to. `serving` is in service and heard from. `sized` is that, with guest, Node and state matching
 * its server. `handed-over` is off, cordoned and marked. A node that the run did not work on must be no worse than it was.
 */
export type Standard = 'serving' | 'sized' | 'handed-over';

export interface PlanExpectation {
  /** The addresses whose changes were pending before, and may still be. */
  readonly pending: ReadonlySet<string>;
  /** The ids of the servers whose type the configuration must agree with. */
  readonly settled: ReadonlySet<number>;
  /** The procedure's own words for a plan that shows its work to be incomplete. */
  readonly explain?: (plan: Plan, nodes: readonly ManagedNode[]) => string | undefined;
}

export interface NodeEvidence {
  readonly standard: Standard | undefined;
  /** At the start of the run or, for a node that it worked on, at the end of that work. */
  readonly earlier: ManagedNode;
  readonly now: ManagedNode;
  /** False if the Kubernetes API is down with a control plane that was handed over. */
  readonly seenInCluster: boolean;
  /** Its kubelet has renewed the Node's lease lately, and has given a sign of life since the final plan. */
  readonly heardFrom: boolean;
  /** Measured for this verdict. */
  readonly guest: GuestFacts | undefined;
}

/** The servers that a run has created and deleted. */
export interface Turnover {
  /** By server id. */
  readonly arrived: readonly number[];
  readonly departed: readonly {
    readonly name: string;
    readonly serverId: number;
    readonly nodeUid: string | undefined;
  }[];
  /** A control plane is among them. */
  readonly changesMembers: boolean;
}

export interface TurnoverEvidence {
  readonly expected: Turnover;
  readonly servers: readonly { readonly id: number }[];
  readonly state: readonly { readonly id: number }[];
  readonly kubeNodes: readonly KubeNode[];
  /** The ids of the servers that are judged as nodes. */
  readonly nodeIds: readonly number[];
  readonly members: readonly EtcdMember[] | undefined;
}

interface Evidence {
  readonly turnover?: TurnoverEvidence;
  readonly nodes: readonly NodeEvidence[];
  readonly workloads:
    { readonly view: ClusterView; readonly baseline: Baseline; readonly owners: OwnerReadings } | undefined;
  readonly finalPlan: { readonly plan: Plan; readonly expected: PlanExpectation } | undefined;
}

type Criterion = (evidence: Evidence) => string[];

function ofEachNode(judge: (node: NodeEvidence) => string | false | undefined): Criterion {
  return ({ nodes }) =>
    nodes.flatMap((node) => {
      const problem = judge(node);
      return problem ? `${node.now.name} ${problem}` : [];
    });
}

const servesPods = ({ standard, seenInCluster }: NodeEvidence): boolean => seenInCluster && standard !== 'handed-over';

export const CRITERIA = {
  power: ofEachNode(({ standard, now: { server } }) => {
    const wanted = standard === 'handed-over' ? 'off' : 'running';
    return server.status !== wanted && `is ${server.status}, and should be ${wanted}`;
  }),

  ready: ofEachNode((evidence) => {
    const { node } = evidence.now;
    return servesPods(evidence) && (node ? !isReady(node) && 'is not Ready' : 'has no Node in the cluster');
  }),

  /** `Ready` outlives a dead kubelet by most of a minute; a lease that moves does not. */
  heartbeat: ofEachNode(
    (evidence) => servesPods(evidence) && !evidence.heardFrom && 'has a kubelet that does not renew its lease',
  ),

  marker: ofEachNode(({ standard, seenInCluster, now: { marker, node, server } }) => {
    if (!seenInCluster) return undefined;
    if (standard !== 'handed-over') return marker && `is marked: ${describeMarker(marker)}`;
    if (marker?.command === 'prepare' && node?.spec.unschedulable !== false) return undefined;
    return `${server.status === 'off' ? 'is off, and ' : ''}is no longer cordoned and marked`;
  }),

  sizes: ofEachNode(({ standard, earlier, now, guest }) => {
    const { name: type, cores, memory: memoryGb } = now.server.server_type;
    if (standard === 'handed-over') return undefined;
    if (type !== earlier.server.server_type.name) return `has been changed to ${type} by somebody else`;
    if (standard !== 'sized') return undefined;
    if (guest && now.node && bootId(now.node) !== guest.bootId)
      return 'has a kubelet that has not reported since the boot';
    const hardware = guest && checkHardware(guest, { cores, memoryGb }).find(({ ok }) => !ok);
    const mismatch = hardware
      ? describeMeasurement(hardware)
      : mismatchesOf(now, guest).find(({ kind }) => kind !== 'server-off')?.message;
    return mismatch && `does not match its server: ${mismatch}`;
  }),

  turnover({ turnover }) {
    if (!turnover) return [];
    const { expected, servers, state, kubeNodes, nodeIds, members } = turnover;
    const remains = expected.departed.flatMap(({ name, serverId, nodeUid }) => [
      servers.some(({ id }) => id === serverId) && `server ${name} still exists`,
      state.some(({ id }) => id === serverId) && `the Terraform state still has ${name}`,
      kubeNodes.some((node) => node.metadata.uid === nodeUid || serverIdOf(node) === serverId) &&
        `the cluster still has the Node of ${name}`,
    ]);
    const lost = expected.arrived
      .filter((arrived) => !nodeIds.includes(arrived) || state.every(({ id }) => id !== arrived))
      .map((id) => `the new server ${id} is not both in the Terraform state and a node of the cluster`);
    return [...remains, ...lost, ...(members ? membershipProblems(members, kubeNodes) : [])].filter(
      (problem) => typeof problem === 'string',
    );
  },

  workloads: ({ workloads }) =>
    workloads ? healthProblems(workloads.view, workloads.baseline, [], workloads.owners) : [],

  plan({ finalPlan, nodes }) {
    if (!finalPlan) return [];
    const { plan, expected } = finalPlan;
    const explained = expected.explain?.(
      plan,
      nodes.map(({ now }) => now),
    );
    if (explained !== undefined) return [explained];
    const differing = plannedServers(plan)
      .filter(
        ({ id = NaN, typeBefore, typeAfter }) => expected.settled.has(id) && typeBefore !== typeAfter?.toLowerCase(),
      )
      .map(
        ({ name, typeBefore, typeAfter }) =>
          `${String(name)} is ${String(typeBefore)} and the configuration says ${String(typeAfter)}`,
      );
    if (differing.length > 0) {
      return [
        `Every node of this run is in service, but config and server differ: ${listed(differing)}.\nIf this checkout is stale, update it; otherwise correct the configuration.`,
      ];
    }
    const fresh = pendingChanges(plan).filter(({ address }) => !expected.pending.has(address));
    if (fresh.length === 0) return [];
    const changes = listed(fresh.map(describeChange));
    return [
      `Every node of this run is in service, but the plan has changes that it did not have before: ${changes}.\nA volume or address may not have survived. Read the plan before your next deploy.`,
    ];
  },
} satisfies Record<string, Criterion>;

export function nodeProblems(node: NodeEvidence): string[] {
  const evidence = { nodes: [node], workloads: undefined, finalPlan: undefined };
  const found = Object.values(CRITERIA).flatMap((criterion: Criterion) => criterion(evidence));
  // The first is the cause of the others.
  return found.slice(0, 1);
}
