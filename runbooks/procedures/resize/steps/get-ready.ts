import { readClusterView } from '../../../../clients/kubernetes/cluster-view.js';
import { type Concern, describeConcern, isRefusal, withConsent } from '../../../../model/consent/concern.js';
import { Failure } from '../../../../model/util/errors.js';
import { initialHealthConcerns } from '../../../../model/rules/initial-health.js';
import { readGuest } from '../../../guests.js';
import { whileBusy } from '../../../power.js';
import { done, missing, type Step, waiting, waitingOn } from '../../../engine/runner.js';
import { hostOf } from '../../../engine/session.js';
import { backUp, snapshotSources } from '../../../snapshot.js';
import { withEdit } from '../jobs.js';
import { planNode } from '../node-plan.js';
import {
  absenceConcerns,
  diskRoomConcerns,
  markerConcerns,
  memberConcerns,
  powerConcerns,
} from '../preflight/cluster.js';
import { typeConcerns } from '../preflight/types.js';
import type { Turn } from '../turn.js';

/** The checks that can have changed since the run began. One that fails is given time: the last node only just came back. */
export const preflightAgain: Step<Turn> = {
  name: 'preflight',
  limit: 'answer',
  async check(turn) {
    const { session, job, run, nodeName } = turn;
    const [server, view, types] = await Promise.all([
      turn.readServer(),
      readClusterView(turn.kubectl),
      turn.hetzner.serverTypes(),
      turn.readNode(),
      run.lock.assertHeld(),
    ]);
    turn.view = view;
    const busy = whileBusy(server);
    if (busy) return busy;
    if (turn.type !== job.target.server.server_type.name) {
      throw new Failure(`${turn.name} has been changed to ${turn.type} by somebody else since this run began.`);
    }
    if (server.status === 'off' && !turn.marker?.shutdownAsked) return waiting(`${turn.name} has been turned off`);
    const now = { ...job, target: { ...job.target, server } };
    return waitingOn(
      refusalsIn(turn, [
        ...typeConcerns(now, types),
        ...absenceConcerns(session, view, now),
        ...(await othersUp(turn)),
        ...(turn.marker ? [] : await diskRoomConcerns(session, view, nodeName)),
      ]),
    );
  },
};

/** Whether every other node is in service, by the turn's view of the cluster. */
export async function othersUp({ session, run, view, name, nodeName, requiredNodes }: Turn): Promise<Concern[]> {
  const [servers, members] = await Promise.all([
    session.hetzner.servers(),
    memberConcerns(session, run.survey.nodes, name),
  ]);
  const others = new Set(run.survey.nodes.filter((other) => other.name !== name).map(({ server }) => server.id));
  return [
    ...markerConcerns(view, [nodeName]),
    ...initialHealthConcerns(view, requiredNodes, nodeName),
    ...powerConcerns(servers.filter(({ id }) => others.has(id))),
    ...members,
  ];
}

export function refusalsIn({ session }: Turn, concerns: readonly Concern[]): string[] {
  return withConsent(concerns, session.accepted).filter(isRefusal).map(describeConcern);
}

export const editConfiguration: Step<Turn> = {
  name: 'edit cluster.yaml',
  limit: 'answer',
  when: ({ job }) => job.needsEdit && job.target.declared !== undefined,
  check({ session, job }) {
    const text = session.project.clusterFile?.text ?? '';
    return withEdit(text, job) === text ? done(`${String(job.target.poolKey)} is ${job.to}`) : missing('not edited');
  },
  async act(turn) {
    const { project } = turn.session;
    turn.textBeforeEdit = project.clusterFile?.text ?? '';
    await project.edit(withEdit(turn.textBeforeEdit, turn.job));
  },
};

export const planAndInspect: Step<Turn> = {
  name: 'plan and inspect',
  limit: 'plan',
  async check(turn) {
    await inspectedPlan(turn);
    return done(`one in-place update of ${turn.job.target.address}, and no volume change`);
  },
};

/** Leaves a plan file that passed inspection in `turn.saved`, or throws. */
export async function inspectedPlan(turn: Turn): Promise<void> {
  const { session, run, job } = turn;
  turn.saved = undefined;
  // After `prepare` it is the team's own deploy that runs, and that has no -target.
  const options = { allowAttributes: run.request.allowAttributes, whole: run.command === 'prepare' };
  const { saved, refusals } = await planNode(session, run.survey, job, options);
  if (refusals.length > 0) {
    throw new Failure([`The plan for ${turn.name} is refused:`, ...refusals.map(describeConcern)].join('\n  '));
  }
  turn.saved = saved;
}

/** Once a run, and again before each control plane. */
export const snapshot: Step<Turn> = {
  name: 'snapshot',
  limit: 'snapshot',
  when: ({ run, isControlPlane, server }) => server.status === 'running' && (isControlPlane || !run.snapshotTaken),
  check: ({ snapshotTaken }) => (snapshotTaken ? done() : missing('no snapshot yet')),
  async act(turn) {
    const { session, run, job } = turn;
    const ownHost = turn.isControlPlane ? hostOf(session, turn.server) : undefined;
    const own = ownHost && (turn.guest ?? (await readGuest(ownHost)));
    const answered = own ? new Map([[turn.name, own]]) : run.survey.guests.answered;
    const [source] = [...snapshotSources({ ...run.survey.guests, answered }), ...snapshotSources(run.survey.guests)];
    if (source) await backUp(session, source, `pre-${job.to}`);
    else if (!session.accepted.includes('no-snapshot')) {
      throw new Failure(
        'No control plane that holds the datastore answers, so no snapshot can be taken. Run this again.',
      );
    }
    run.snapshotTaken = turn.snapshotTaken = true;
  },
};
