import { pendingChanges } from '../../../inspector/pending.js';
import { isResize, plannedServers } from '../../../inspector/servers.js';
import { type Concern, refusal, withConsent } from '../../../model/consent/concern.js';
import { withoutPrematureEdits } from '../../../model/consent/preview.js';
import { askToGoAhead, describeCluster } from '../../../model/consent/question.js';
import { formatAmount, monthlyCost } from '../../../model/hetzner/cost.js';
import { nextStart } from '../../../model/settings/window.js';
import { formatDuration } from '../../../model/util/duration.js';
import { listed } from '../../../model/util/text.js';
import { takenDown } from '../../checks/check.js';
import { runChecks } from '../../checks/list.js';
import { foresee } from '../../checks/foresee.js';
import type { RunPlan } from '../../engine/events.js';
import type { Request, Review } from '../../engine/procedure.js';
import type { Session } from '../../engine/session.js';
import type { PlannedFleet } from '../../fleet/fleet.js';
import { readFleet } from '../../fleet/read.js';
import { describeMissing, selectNodes } from '../../fleet/select.js';
import type { Unapplied } from '../../fleet/unapplied.js';
import { chooseTypes } from './choose-types.js';
import { followingWriters } from './config-writers.js';
import { costsOf } from './costs.js';
import { reviewHclEdits } from './hcl-editor.js';
import { planJobs, type ResizeJob } from './jobs.js';
import { leftAlone } from './left-alone.js';
import { inDependencyOrder, type Ordered } from './order.js';
import { describeRun } from './run-plan.js';
import { foreseeWaves } from './waves.js';

export interface ResizeReview extends Review<ResizeJob> {
  readonly fleet: PlannedFleet;
  readonly plan: RunPlan;
  /** As things stand before the run. */
  readonly unapplied: Unapplied;
}

/** The `plan` command: what `apply` would do and all that it would refuse. It changes nothing. */
export async function reviewResizes(session: Session, request: Request): Promise<ResizeReview> {
  const fleet = await readFleet(session);
  const planned = planJobs(fleet, request, session.accepted);
  const { editor, edits: hclEdits, concerns: ofEdits } = await reviewHclEdits(session, fleet, planned, request);
  const usual = planned.map((job) => ({ ...job, editor }));
  const preflight = (): Promise<[Concern[], Ordered]> =>
    Promise.all([
      runChecks('plan', { session, request, fleet, outage: usual }),
      inDependencyOrder(session, fleet, usual, request),
    ]);
  const [checked, { jobs, concerns: ofPlans }] = await session.ask('preflight', preflight, 'plan');
  const { due, concerns: ofWriters } = followingWriters(session, fleet, jobs);
  const writers = due.map(({ writer }) => writer);
  const { unapplied, concerns: left } = await leftAlone(session, fleet, { jobs, writers, request });
  // With a node to take down, the checks have refused already.
  const unreachable = takenDown(jobs).length === 0 ? outOfReach(fleet, request) : [];
  const { maxUnavailable = 1 } = request;
  const waves = maxUnavailable > 1 ? foreseeWaves(fleet.view, jobs, maxUnavailable, session.settings.drain) : undefined;
  const turns = waves?.filter((wave) => takenDown(wave).length > 0).length;
  const { concerns: ofImpact, ...foreseen } = await foresee(session, fleet, jobs, turns);
  // If the webhook cannot come back at all, the warning about a short gap would mislead.
  const isDeadlocked = checked.some(({ rule }) => rule === 'webhook-deadlock');
  const gaps = ofImpact.filter(({ rule }) => !(isDeadlocked && rule === 'webhook-gap'));
  const costs = await costsOf(session, fleet, jobs);
  const { notes: ofChoice } = chooseTypes(fleet, selectNodes(fleet, request), request.to ?? []);
  const found = withConsent(
    [
      ...ofChoice,
      ...checked,
      ...ofPlans,
      ...ofEdits,
      ...unreachable,
      ...ofWriters,
      ...left,
      ...gaps,
      ...costs.concerns,
    ],
    session.accepted,
  ).map((concern) => unlessAwaited(session, fleet, request, concern));
  const concerns = withoutPrematureEdits(found);
  const plan = {
    ...(await describeRun(session, fleet, jobs, concerns, costs)),
    ...foreseen,
    ...(hclEdits && { hclEdits }),
    ...(waves && { waves: waves.map((wave) => wave.map(({ target }) => target.name)) }),
  };

  const names = due.map(({ name }) => name);
  const settled = new Set(jobs.map(({ target }) => target.server.id));
  const idleQuestion =
    names.length > 0 ? `Restart k3s on ${listed(names)} in ${describeCluster(plan.cluster)}?` : undefined;
  return {
    ...{ fleet, jobs, concerns, plan, unapplied },
    event: { type: 'planned', plan },
    question:
      jobs.length > 0
        ? askToGoAhead(
            jobs.map(({ target }) => target.name),
            plan.cluster,
          )
        : idleQuestion,
    finalPlan: { pending: new Set(pendingChanges(fleet.plan).map(({ address }) => address)), settled },
    followUp: names.length > 0 ? writersOf(names) : undefined,
  };
}

/** With `--wait-for-stock`, a problem that waiting can solve is not a refusal. But a node that is out cannot wait. */
function unlessAwaited({ settings, clock }: Session, fleet: PlannedFleet, request: Request, concern: Concern): Concern {
  const { waitForStockMs: limitMs } = request;
  const isOut = fleet.marked.length > 0 || fleet.nodes.some(({ server }) => server.status !== 'running');
  if (limitMs === undefined || isOut) return concern;
  const opens = settings.window && nextStart(settings.window, clock.date(), settings.nodeEstimate);
  const passes =
    concern.risk === 'out-of-stock' ||
    (concern.rule === 'outside-window' && (opens ?? Infinity) < clock.date() + limitMs);
  if (!passes) return concern;
  const remedy = `The run waits for up to ${formatDuration(limitMs)}.${describeCandidates(fleet, request)}`;
  return { rule: concern.rule, severity: 'warning', message: concern.message, remedy };
}

/** The plan shows one type for each node, and the wait may end with another. */
function describeCandidates(fleet: PlannedFleet, request: Request): string {
  const { to = [] } = request;
  const location = selectNodes(fleet, request)[0]?.server.location.name ?? '';
  const candidates = to
    .flatMap((name) => fleet.types.find((type) => type.name === name) ?? [])
    .map(
      (type) =>
        `${type.name} (${formatAmount(monthlyCost(type, location)?.net)} ${fleet.pricing.currency} per month, ${type.disk} GB disk)`,
    );
  return to.length > 1
    ? ` Without asking again, it then takes the first that is in stock of ${candidates.join(' and ')}.`
    : '';
}

/** A run over all nodes cannot succeed while a node that needs a resize has lost its Node object. */
function outOfReach({ plan, missingNodes }: PlannedFleet, { names, role, to }: Request): Concern[] {
  if (names.length > 0 || role) return [];
  const pending = new Set(plannedServers(plan).flatMap((server) => (isResize(server) ? server.id : [])));
  return missingNodes
    .filter(({ id, server_type: type }) => (to === undefined ? pending.has(id) : !to.includes(type.name)))
    .map((server) => refusal('node-not-ready', `${server.name} cannot be resized.`, describeMissing(server)));
}

/** kube-hetzner's config writers run as they would in `kubelet apply`, with its checks and its rollback. */
function writersOf(names: readonly string[]): Review['followUp'] {
  return {
    command: 'kubelet apply',
    names,
    notice: `Running the config writer of ${listed(names)}.`,
    explain: (message) =>
      `Every resize is done, but a config writer of ${listed(names)} is still pending.\n${message}\n"k3s-rescale kubelet apply" runs those that are left.`,
  };
}
