// A server's targeted plan brings in whatever it depends on, so a server cannot be resized before its dependencies.
import { withoutAwaitedValues } from '../../../inspector/forecast.js';
import { pendingChanges } from '../../../inspector/pending.js';
import { withoutInstanceKeys } from '../../../inspector/plan.js';
import { isResize, plannedServers } from '../../../inspector/servers.js';
import type { Concern } from '../../../model/consent/concern.js';
import { groupBy } from '../../../model/util/group.js';
import { listed } from '../../../model/util/text.js';
import type { Request } from '../../engine/procedure.js';
import type { Session } from '../../engine/session.js';
import type { PlannedFleet } from '../../fleet/fleet.js';
import { hasMoves, NodePlan } from '../../fleet/node-plan.js';
import { wishOf } from './hcl-editor.js';
import type { ResizeJob } from './jobs.js';

export interface Ordered {
  readonly jobs: ResizeJob[];
  readonly concerns: Concern[];
}

/** The jobs in an order that Terraform allows, with the refusals that each one's plan will have at its turn. */
export async function inDependencyOrder(
  session: Session,
  fleet: PlannedFleet,
  usual: readonly ResizeJob[],
  request: Request,
): Promise<Ordered> {
  const plans = new Map<ResizeJob, NodePlan>();
  for (const job of samples(fleet, usual, request)) {
    plans.set(job, await NodePlan.make(session, fleet, job.target, request));
  }
  const dependencies = new Map([...plans].map(([job, plan]) => [blockOf(job), new Set(plan.dependencies)]));
  const dependsOn = (job: ResizeJob, other: ResizeJob): boolean =>
    job.work === 'resize' && (dependencies.get(blockOf(job))?.has(other.target.address) ?? false);
  const jobs = sorted(usual, dependsOn);

  const refusals = new Map<string, Concern>();
  const earlier = new Set<string>();
  for (const job of jobs) {
    const plan = plans.get(job);
    const found = (wishOf(job) ? plan?.refusalsAfterEdit(job.goal, earlier) : plan?.refusals(job.goal, earlier)) ?? [];
    // A change that several blocks depend on gets the remedy for the first of them.
    for (const concern of found) if (!refusals.has(concern.message)) refusals.set(concern.message, concern);
    if (job.outage === 'power-cycle' || job.goal.needsEdit) earlier.add(job.target.address);
  }
  const ahead = usual.filter((job, index) => usual.slice(0, index).some((other) => dependsOn(other, job)));
  return { jobs, concerns: [...refusals.values(), ...orderNote(ahead)] };
}

/**
 * Dependencies are between resource blocks, so one plan per block finds them, and none is needed if one block has all
 * the changes. The servers of our own stack do not depend on each other.
 */
function samples(fleet: PlannedFleet, jobs: readonly ResizeJob[], { write }: Request): ResizeJob[] {
  const { plan } = fleet;
  const pending = new Set(
    plannedServers(withoutAwaitedValues(plan)).flatMap((server) => (isResize(server) ? server.address : [])),
  );
  const candidates = jobs.filter(
    (job) =>
      job.outage === 'power-cycle' && !job.target.declared && (wishOf(job) ? write : pending.has(job.target.address)),
  );
  const firsts = [...groupBy(candidates, blockOf).values()].flatMap((block) => block.slice(0, 1));
  const changing = [...pendingChanges(plan), ...firsts.map(({ target }) => target)];
  const blocks = new Set(changing.map(({ address }) => withoutInstanceKeys(address)));
  return blocks.size > 1 || hasMoreThanChanges(fleet) ? firsts : [];
}

/** Only a node's own plan shows whether these are in its way. */
function hasMoreThanChanges(fleet: PlannedFleet): boolean {
  const { invocations, deferred, failedChecks, unknownKeys } = fleet.plan;
  return hasMoves(fleet) || [invocations, deferred, failedChecks, unknownKeys].some((found) => found.length > 0);
}

/** As near to the usual order as the dependencies allow. A node that is out already stays first. */
function sorted(usual: readonly ResizeJob[], dependsOn: (job: ResizeJob, other: ResizeJob) => boolean): ResizeJob[] {
  const left = [...usual];
  const isFree = (job: ResizeJob): boolean => !left.some((other) => other !== job && dependsOn(job, other));
  return usual.flatMap(() => left.splice(Math.max(left.findIndex(isFree), 0), 1));
}

function orderNote(ahead: readonly ResizeJob[]): Concern[] {
  if (ahead.length === 0) return [];
  const names = listed([...new Set(ahead.map(({ target }) => target.name))]);
  const message = `Terraform's dependencies set the order: other servers of this run depend on ${names}, and so come later.`;
  return [{ rule: 'dependency-order', severity: 'note', message }];
}

function blockOf({ target }: ResizeJob): string {
  return withoutInstanceKeys(target.address);
}
