import { apiIsReady } from '../../clients/kubernetes/port.js';
import type { SavedPlan } from '../../clients/terraform/port.js';
import type { Baseline } from '../../model/kube/baseline.js';
import { stopsApi } from '../../model/kube/etcd.js';
import { Failure } from '../../model/util/errors.js';
import { mapInParallel } from '../../model/util/parallel.js';
import { listed } from '../../model/util/text.js';
import type { Fleet, ManagedNode } from '../fleet/fleet.js';
import { GUESTS_AT_ONCE } from '../fleet/guests.js';
import { isUp, membersDown } from '../fleet/others-out.js';
import { readOwners } from '../fleet/pod-owners.js';
import { refreshFleet } from '../fleet/read.js';
import { attempt } from '../fleet/reader.js';
import { explainHealth } from './explain.js';
import { Heartbeats } from './heartbeats.js';
import { type CheckResult, runSteps, StepTimeout, waitingOn, withCauses } from './runner.js';
import { type Session, stoppable } from './session.js';
import { type Judged, readTurnover } from './turnover.js';
import { CRITERIA, type NodeEvidence, nodeProblems, type PlanExpectation } from './verdict-criteria.js';

export interface Expectation extends Judged {
  /** Without it, the workloads are not judged. */
  readonly baseline?: Baseline;
  readonly finalPlan?: PlanExpectation;
  /** What the run has heard so far, which can save the wait for one more renewal of each lease. */
  readonly heartbeats?: Heartbeats;
}

export interface Verdict {
  /** What was not checked, and the nodes that were out before the run and still are. Each is a sentence. */
  readonly remarks: readonly string[];
}

/** The cluster is not as the run should have left it. */
export class NotDone extends Failure {
  constructor(
    message: string,
    /** The nodes that fail. None means that it is the workloads or the plan. */
    readonly nodes: readonly string[] = [],
    /** What is wrong with each of them. */
    readonly problems: readonly string[] = [],
  ) {
    super(message);
  }
}

export class WorkloadsWorse extends NotDone {}

/** The check that ends every command that changes something. It returns only if the command may exit 0. */
export async function deliverVerdict(session: Session, expectation: Expectation): Promise<Verdict> {
  const { clock, settings, kubernetes } = session;
  const { baseline, finalPlan: expected, subjects } = expectation;
  const witness = new Witness(session, expectation);
  // Reading the leases now lets the kubelets renew them while the plan is made.
  if (expected) await attempt(() => witness.readLeases());
  const makePlan = async (): Promise<SavedPlan> => (await session.project.terraform()).plan();
  const saved = expected && (await session.ask('final plan', makePlan, 'plan'));
  const finalPlan = expected && saved && { expected, plan: saved.plan };

  let remarks: string[] = [];
  let failing: NodeEvidence[] = [];
  let failingSince: number | undefined;
  let worse: string[] = [];
  let unsettled: string[] = [];
  const check = async (): Promise<CheckResult> => {
    const { nodes, view } = await witness.look();
    const judged = nodes.filter((node) => !wasOutBefore(node));
    failing = judged.filter((node) => nodeProblems(node).length > 0);
    failingSince = failing.length > 0 ? (failingSince ?? clock.now()) : undefined;
    if (failingSince !== undefined && clock.now() - failingSince >= settings.timeouts.answer) throw nodesFail(failing);
    if (failing.length > 0) return waitingOn(failing.flatMap(nodeProblems));

    const workloads = baseline && view && { view, baseline, owners: await readOwners(kubernetes, view, baseline) };
    const current = nodes.map(({ now }) => now);
    const turnover = expectation.turnover && (await readTurnover(session, expectation.turnover, current));
    const evidence = { nodes: judged, workloads, finalPlan, turnover };
    unsettled = CRITERIA.turnover(evidence);
    if (unsettled.length > 0) return waitingOn(unsettled);
    worse = CRITERIA.workloads(evidence);
    const [planProblem] = worse.length === 0 ? CRITERIA.plan(evidence) : [];
    if (planProblem !== undefined) throw new NotDone(planProblem);
    remarks = remarksOn(expectation, nodes);
    return waitingOn(worse);
  };
  // A workload gets the time that it has after any node's turn.
  const limit = (subjects.length > 0 || expectation.turnover) && baseline ? 'health' : 'answer';
  const explain = baseline && ((): Promise<string[]> => explainHealth(kubernetes, baseline));
  await runSteps([{ name: 'verdict', limit, check, explain }], stoppable(session)).catch((error: unknown) => {
    if (!(error instanceof StepTimeout)) throw error;
    if (!error.answered)
      throw new NotDone(`Not done: the last check of the cluster could not be made. ${error.message}\nRun this again.`);
    if (failing.length === 0 && unsettled.length > 0) throw new NotDone(notDone(unsettled));
    throw failing.length > 0 ? nodesFail(failing) : new WorkloadsWorse(notDone(worse, error.causes));
  });
  return { remarks: saved?.unseen ? [...remarks, `Not checked: ${saved.unseen}`] : remarks };
}

function nodesFail(failing: readonly NodeEvidence[]): NotDone {
  const problems = failing.flatMap(nodeProblems);
  return new NotDone(
    notDone(problems),
    failing.map(({ now }) => now.name),
    problems.map((problem) => `${problem}.`),
  );
}

function notDone(problems: readonly string[], causes: readonly string[] = []): string {
  const found = `Not done: the last check of the cluster found that ${problems.join('; ')}.`;
  return `${withCauses(found, causes)}\nSee "k3s-rescale status", repair that, then run this again.`;
}

/** Reads the evidence, and remembers from look to look whose lease it has seen move. */
class Witness {
  private readonly heartbeats: Heartbeats;
  private readonly renewed = new Set<string>();
  private readonly beganAt: number;
  private firstLookAt: number | undefined;

  constructor(
    private readonly session: Session,
    private readonly expectation: Expectation,
  ) {
    this.heartbeats = expectation.heartbeats ?? new Heartbeats(session);
    this.beganAt = session.clock.date();
  }

  async readLeases(): Promise<void> {
    await mapInParallel(this.expectation.start.nodes, GUESTS_AT_ONCE, ({ nodeName }) =>
      this.heartbeats.listen(nodeName),
    );
  }

  private async noteRenewals(): Promise<void> {
    const { heartbeats, renewed } = this;
    const awaited = this.expectation.start.nodes.filter(({ nodeName }) => !renewed.has(nodeName));
    await mapInParallel(awaited, GUESTS_AT_ONCE, async ({ nodeName }) => {
      if ((await heartbeats.listen(nodeName)) || heartbeats.hasMoved(nodeName, this.beganAt)) renewed.add(nodeName);
    });
  }

  async look(): Promise<{ nodes: NodeEvidence[]; view: Fleet['view'] | undefined }> {
    const { session } = this;
    const { start, subjects } = this.expectation;
    const seenInCluster = !(await this.apiWentWithHandover());
    const firstLookAt = (this.firstLookAt ??= session.clock.date());
    if (seenInCluster) await this.noteRenewals();
    const sized = subjects.filter(({ standard }) => standard === 'sized');
    // The slow reads wait until every lease has moved, without which the verdict cannot pass.
    const allRenewed = start.nodes.every((node) => this.renewed.has(node.nodeName) || wasOut(node));
    const [state] = await Promise.all([
      sized.length > 0 && allRenewed
        ? session.project.terraform().then((terraform) => terraform.stateServers())
        : undefined,
      mapInParallel(allRenewed ? sized.filter(({ node }) => node.guest) : [], GUESTS_AT_ONCE, ({ node }) =>
        node.measure(),
      ),
    ]);
    const fleet = seenInCluster ? await refreshFleet(session, start) : undefined;
    const current = fleet?.nodes ?? (await this.fromHetznerAlone());
    const alive = await this.stillAlive(fleet?.nodes ?? [], firstLookAt);
    const nodes = current.map((seen, index): NodeEvidence => {
      const subject = subjects.findLast(({ node }) => node.serverId === seen.server.id);
      return {
        standard: subject?.standard,
        earlier: subject?.node.seen ?? start.nodes[index] ?? seen,
        now: { ...seen, inState: state?.find(({ id }) => id === seen.server.id) },
        seenInCluster,
        heardFrom: alive.includes(seen.nodeName),
        guest: subject?.node.guest?.facts,
      };
    });
    return { nodes, view: fleet?.view };
  }

  /** A kubelet may have died since it renewed its lease, during the final plan or the wait for a workload. */
  private async stillAlive(nodes: readonly ManagedNode[], after: number): Promise<string[]> {
    const renewed = nodes.filter(({ server, nodeName }) => server.status === 'running' && this.renewed.has(nodeName));
    const alive = await mapInParallel(renewed, GUESTS_AT_ONCE, async ({ nodeName }) =>
      (await this.heartbeats.wasAliveAfter(nodeName, after)) ? [nodeName] : [],
    );
    return alive.flat();
  }

  /**
   * Whether the API is down because a control plane was handed over. If the other members should have kept it up, it
   * may only be out of our reach, and they must then report that they are healthy.
   */
  private async apiWentWithHandover(): Promise<boolean> {
    const { session } = this;
    const { start, subjects } = this.expectation;
    const off = subjects.find(({ node, standard }) => standard === 'handed-over' && node.isControlPlane)?.node;
    if (!off || (await apiIsReady(session.kubernetes))) return false;
    const others = start.nodes.filter(({ server }) => server.id !== off.serverId);
    return stopsApi(start.view, off.nodeName) || (await membersDown(session, others)).length === 0;
  }

  private async fromHetznerAlone(): Promise<ManagedNode[]> {
    const servers = new Map((await this.session.hetzner.servers()).map((server) => [server.id, server]));
    return this.expectation.start.nodes.map((node) => ({
      ...node,
      server: servers.get(node.server.id) ?? node.server,
    }));
  }
}

function wasOut(node: ManagedNode): boolean {
  return !isUp(node) || node.marker !== undefined;
}

function wasOutBefore({ standard, earlier }: NodeEvidence): boolean {
  return standard === undefined && wasOut(earlier);
}

function remarksOn({ start }: Expectation, nodes: readonly NodeEvidence[]): string[] {
  const stillOut = [
    // There is no telling whether they would have been heard from in time.
    ...nodes.filter(wasOutBefore).flatMap((node) => nodeProblems({ ...node, heardFrom: true })),
    ...start.missingNodes.map(({ name }) => `${name} has no Node in the cluster`),
  ];
  const unmeasured = nodes.filter(({ standard, guest }) => standard === 'sized' && !guest).map(({ now }) => now.name);
  return [
    ...stillOut.map((problem) => `Warning: ${problem}. It was out of service before this run, and was left as it is.`),
    ...(unmeasured.length > 0
      ? [`Not checked: the guest of ${listed(unmeasured)}, because SSH did not reach it or is not used.`]
      : []),
    ...(nodes.some(({ seenInCluster }) => !seenInCluster)
      ? ['Not checked: the Nodes, because the Kubernetes API is down while this control plane is off.']
      : []),
  ];
}
