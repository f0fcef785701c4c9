import { refusalsOf } from '../../../inspector/inspect.js';
import { describeChange, pendingChanges } from '../../../inspector/pending.js';
import type { Plan } from '../../../inspector/plan.js';
import { isResize, plannedServers } from '../../../inspector/servers.js';
import { describeConcern } from '../../../model/consent/concern.js';
import { describeMarker, finishingCommand } from '../../../model/stored/marker.js';
import { Failure } from '../../../model/util/errors.js';
import { listed } from '../../../model/util/text.js';
import type { Procedure } from '../../engine/procedure.js';
import type { ManagedNode } from '../../fleet/fleet.js';
import { handBackPhases, reviewHandBack } from './hand-back.js';
import type { ResizeJob } from './jobs.js';
import { resumedOutage } from './resumed-outage.js';

/** The second half of a resize, after somebody's own deploy. */
export const finish: Procedure<ResizeJob> = {
  command: 'finish',
  purpose: 'hands back',
  leaves: 'sized',
  async review(run) {
    const review = await reviewHandBack(run);
    const targets = review.jobs.map(({ target }) => target);
    for (const { name, marker } of targets) {
      if (!marker?.removal) continue;
      throw new Failure(
        `${name} is not being resized: ${describeMarker(marker)}. Nothing was changed.\nRun "k3s-rescale ${finishingCommand(marker, name)}" or "k3s-rescale abort ${name}".`,
      );
    }
    const explain = (plan: Plan, nodes: readonly ManagedNode[]): string | undefined =>
      targets.map((target) => whatIsMissing(plan, target, nodes.find(({ name }) => name === target.name) ?? target))[0];
    const settled = new Set(targets.map(({ server }) => server.id));
    return { ...review, finalPlan: { pending: new Set(), settled, explain } };
  },
  phases: (work) => handBackPhases(work, { asItIs: false }),
  resultOf: resumedOutage,
};

/** The deploy must have resized the node, and left nothing pending. */
function whatIsMissing(plan: Plan, { name, marker, server }: ManagedNode, now: ManagedNode): string | undefined {
  const type = now.server.server_type.name;
  const back = `${name} is running, verified and back in service as ${type}`;
  const isUnchanged = type === (marker?.before.type ?? server.server_type.name);
  const missed = plannedServers(plan).find((planned) => planned.id === server.id && isResize(planned));
  if (missed && isUnchanged) {
    const differ = `${back}, but the configuration says ${String(missed.typeAfter)}, so config and server differ.`;
    return marker?.command === 'apply'
      ? `It was not resized: ${differ}`
      : `The deploy did not resize it: ${differ}\nSee why the deploy failed, then prepare it again.`;
  }
  if (marker && marker.to.type !== type && isUnchanged)
    return `It was prepared for ${marker.to.type}, and the deploy never happened: ${back}.`;
  const pending = pendingChanges(plan).map(describeChange);
  const refusals = refusalsOf(plan, { expect: 'no-op' }).map(describeConcern);
  if (refusals.length === 0) return undefined;
  return `${back}, but the plan is not empty: ${listed(pending.length > 0 ? pending : refusals)}.\nCheck that this checkout is the one that was deployed.`;
}
