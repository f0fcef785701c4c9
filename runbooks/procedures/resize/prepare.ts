import { typesNeedingKubernetes } from '../../../inspector/cluster-clients.js';
import { type Concern, refusal, withConsent } from '../../../model/consent/concern.js';
import { askToGoAhead } from '../../../model/consent/question.js';
import { stopsApi } from '../../../model/kube/etcd.js';
import { listed } from '../../../model/util/text.js';
import type { Procedure, Review, Run } from '../../engine/procedure.js';
import type { ManagedNode, PlannedFleet } from '../../fleet/fleet.js';
import { planNodes } from '../../fleet/node-plan.js';
import { selectOne } from '../../fleet/select.js';
import { TypeChange } from './change-type.js';
import { TypeEdit } from './edit.js';
import type { ResizeJob } from './jobs.js';
import { takeOut } from './phases.js';
import { type ResizeReview, reviewResizes } from './review.js';

/** The first half of a resize, for a pipeline that runs the deploy itself. It ends with the node drained and its server off. */
export const prepare: Procedure<ResizeJob> = {
  command: 'prepare',
  purpose: 'resizes',
  leaves: 'handed-over',
  runsHooks: true,
  review,
  phases: (work, job) => takeOut(work, job, new TypeEdit(work.wave), new TypeChange(work.wave, true)),
  announce: () => undefined,
};

/** The team's deploy has no -target, so the whole plan must be this one resize. */
async function review({ session, request }: Run): Promise<Review<ResizeJob> & Pick<ResizeReview, 'unapplied'>> {
  const { fleet, jobs, plan: whole, unapplied } = await reviewResizes(session, request);
  const target = selectOne(fleet, request);
  const job = jobs.find(
    (each) => each.target.name === target.name && each.outage === 'power-cycle' && !each.goal.needsEdit,
  );
  const inspect = async (): Promise<Concern[]> => {
    if (job) return (await planNodes(session, fleet, [job], { ...request, whole: true })).refusals;
    const message = `No resize of ${target.name} is pending: it is ${target.server.server_type.name}, and so is the configuration.`;
    return [refusal('no-resize', message, 'Change its type first.')];
  };
  const unfinished = jobs
    .filter((each) => each !== job && each.outage !== 'none')
    .map(({ target: { name }, reasons }) =>
      refusal(
        'unfinished',
        `${name} needs attention first: ${reasons.join('; ')}.`,
        `Run "k3s-rescale finish ${name}" or "k3s-rescale abort ${name}".`,
      ),
    );
  // Drop the notes about what `apply` would leave pending or run afterwards: here the deploy does all of that.
  const others = whole.concerns.filter(({ rule }) => !/^(other-changes$|resizes-left$|writer-)/.test(rule));
  const inspected = await session.ask('plan and inspect', inspect, 'plan');
  const ofApi = job ? withConsent(deployNeedsApi(fleet, target), session.accepted) : [];
  const concerns = [...inspected, ...unfinished, ...ofApi, ...others];
  return {
    ...{ fleet, concerns, unapplied, jobs: job ? [job] : [] },
    event: { type: 'planned', plan: { ...whole, concerns } },
    question: askToGoAhead([target.name], whole.cluster),
  };
}

/** The deploy refreshes all of the state while the node is off. `apply` saves its plan before, and targets the server. */
function deployNeedsApi({ plan, view }: PlannedFleet, { name, nodeName, role }: ManagedNode): Concern[] {
  const types = role === 'control-plane' ? typesNeedingKubernetes(plan) : [];
  if (types.length === 0) return [];
  const fact = `Your deploy needs a Kubernetes API for ${listed(types)}`;
  const instead = `Run "k3s-rescale apply ${name}" instead, which plans before the shutdown.`;
  if (!stopsApi(view, nodeName)) {
    const message = `${fact}. If its provider is given the address of ${name}, it cannot plan while that is off.`;
    return [{ rule: 'deploy-needs-api', severity: 'warning', message, remedy: instead }];
  }
  const message = `${fact}, and this cluster's API stops when ${name} does. The deploy could not even plan, and ${name} would stay off.`;
  const remedy = `${instead} If they belong to another cluster, add --accept deploy-needs-api.`;
  return [refusal('deploy-needs-api', message, remedy, 'deploy-needs-api')];
}
