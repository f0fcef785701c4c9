import { inspectPlan, pendingChanges } from '../../../inspector/index.js';
import { describeConcern, isRefusal, refusal } from '../../../model/consent/concern.js';
import { Failure, UsageError } from '../../../model/util/errors.js';
import { markerOf } from '../../../model/stored/marker.js';
import { listed } from '../../../model/util/text.js';
import { Pace } from '../../operator/pace.js';
import type { NodeResult } from '../../engine/events.js';
import { exclusively } from '../../exclusive.js';
import { findUnproven, rescueControlPlanes, rollBack } from '../kubelet/roll-back.js';
import { reachApi } from '../../reach-api.js';
import { ask, type Session } from '../../engine/session.js';
import { waitForOtherApplies } from '../../state-lock.js';
import { beginsOutage, jobAsItIs, type Request } from './jobs.js';
import { startWhatWasLeftOff } from './left-off.js';
import { planNode } from './node-plan.js';
import { agreeOn, type Review, reviewResizes } from './review.js';
import { selectNodes, type Survey, type SurveyedNode, surveyWithoutPlan } from './survey.js';
import { takeOut, takeTurn } from './take-turn.js';
import { startRun, Turn } from './turn.js';

/** The first half, for a pipeline that runs the deploy itself. It ends with the node drained and its server off. */
export async function prepareNode(
  session: Session,
  name: string,
  options: Pick<Request, 'allowAttributes'>,
): Promise<{ node: string; to: string }> {
  const request = { ...options, names: [name] };
  await reachApi(session);
  return exclusively(session, `prepare ${name}`, async (lock) => {
    const {
      survey,
      jobs: [job],
    } = await agreeOn(session, () => reviewHandover(session, name, request));
    if (!job) throw new Failure('There is nothing to prepare.');
    const turn = new Turn(startRun(session, lock, survey, request, 'prepare'), job);
    // The question, or the wait for kured, may have outlasted the window.
    await new Pace(session, [{ node: turn.name, takesNodeOut: beginsOutage(job) }]).clearNext();
    turn.announce(1, 1);
    try {
      // The marker keeps others out from here on, and the API may be about to go down with the node.
      await takeOut(turn, async () => (turn.isControlPlane ? lock.release() : undefined));
    } finally {
      turn.closeRoutes();
    }
    return { node: job.target.name, to: job.to };
  });
}

/** The second half. It needs nothing from the machine that ran `prepare`. */
export async function finishNode(session: Session, name: string): Promise<NodeResult> {
  const result = await bringBack(session, name, 'finish');
  const terraform = await session.project.terraform();
  const { plan } = await ask(session, 'final plan', () => terraform.plan(), 'plan');
  const { resizes, findings } = inspectPlan(plan, { expect: 'no-op' });
  const back = `${result.node} is running, verified and back in service as ${result.after.type}`;
  const missed = resizes.find(({ node }) => node === result.node);
  if (missed && result.before.type === result.after.type) {
    throw new Failure(
      `The deploy did not resize it: ${back}, but the configuration says ${missed.after.type}, so config and server differ.\nSee why the deploy failed, then prepare it again.`,
    );
  }
  if (result.handedOverFor !== undefined && result.before.type === result.after.type) {
    throw new Failure(`It was prepared for ${result.handedOverFor}, and the deploy never happened: ${back}.`);
  }
  const pending = pendingChanges(plan).map(({ action, address }) => `${action} ${address}`);
  const refusals = findings.filter(isRefusal).map(describeConcern);
  if (refusals.length > 0) {
    throw new Failure(
      `${back}, but the plan is not empty: ${listed(pending.length > 0 ? pending : refusals)}.\nCheck that this checkout is the one that was deployed.`,
    );
  }
  return result;
}

/** The way back: the node returns to service at whatever type its server has. The configuration is left as it is. */
export function abortNode(session: Session, name: string): Promise<NodeResult> {
  return bringBack(session, name, 'abort');
}

async function bringBack(
  session: Session,
  name: string,
  command: 'finish' | 'abort',
): Promise<NodeResult & { handedOverFor?: string }> {
  if (command === 'abort' && !(await session.kubectl.readyz())) await rescueControlPlanes(session);
  await reachApi(session, { handedBack: true });
  return exclusively(session, `${command} ${name}`, async (lock) => {
    const survey = await surveyWithoutPlan(session).catch(async (error: unknown) => {
      throw await startWhatWasLeftOff(session, error, ['apply', 'prepare']);
    });
    const target = theNode(survey, name);
    const { context, server } = await session.kubectl.identity();
    await session.confirm(
      `Power on ${target.name} of ${context} (${server}) if it is off, verify it, and lift our cordon?`,
    );
    const run = { ...startRun(session, lock, survey, { names: [name] }, 'apply'), givesUp: command === 'abort' };
    const turn = new Turn(run, jobAsItIs(survey, target));
    turn.announce(1, 1);
    if (target.server.status === 'off') await waitForOtherApplies(session);
    const unproven = target.marker?.command === 'kubelet apply' && (await findUnproven(session, target.server));
    if (unproven) await rollBack(unproven);
    const result = await takeTurn(turn);
    session.emit({ type: 'node-finished', result });
    const marker = markerOf(target.node);
    return { ...result, handedOverFor: marker && marker.to.type !== marker.before.type ? marker.to.type : undefined };
  });
}

/** The team's deploy has no -target, so the whole plan must be this one resize. */
async function reviewHandover(session: Session, name: string, request: Request): Promise<Review> {
  const review = await reviewResizes(session, request);
  const { survey, jobs, plan } = review;
  const target = theNode(survey, name);
  const job = jobs.find((each) => each.target === target && each.changesType && !each.needsEdit);
  const others = jobs.filter((each) => each !== job && each.disrupts);
  const refusals = job
    ? (
        await ask(
          session,
          'plan and inspect',
          () => planNode(session, survey, job, { ...request, whole: true }),
          'plan',
        )
      ).refusals
    : [
        refusal(
          'no-resize',
          `No resize of ${target.name} is pending: it is ${target.server.server_type.name}, and so is the configuration.`,
          'Change its type first.',
        ),
      ];
  for (const other of others) {
    refusals.push(
      refusal(
        'unfinished',
        `${other.target.name} needs attention first: ${other.reasons.join('; ')}.`,
        `Run "k3s-rescale finish ${other.target.name}" or "k3s-rescale abort ${other.target.name}".`,
      ),
    );
  }
  const concerns = [...refusals, ...plan.concerns.filter(({ rule }) => !/^(other-changes$|writer-)/.test(rule))];
  return { survey, jobs: job ? [job] : [], plan: { ...plan, concerns } };
}

function theNode(survey: Survey, name: string): SurveyedNode {
  const [node, ...more] = selectNodes(survey.nodes, { names: [name] });
  if (node && more.length === 0) return node;
  throw new UsageError(
    `"${name}" is a pool, and this takes one node, such as ${String(node?.poolKey)}. Nothing was changed.`,
  );
}
