import { afterEditing, withoutAwaitedValues } from '../../inspector/forecast.js';
import { refusalsOf } from '../../inspector/inspect.js';
import type { Plan } from '../../inspector/plan.js';
import { isResize, plannedServers } from '../../inspector/servers.js';
import type { RuleId } from '../../inspector/verdict.js';
import { type Concern, refusal } from '../../model/consent/concern.js';
import { counted, listed } from '../../model/util/text.js';
import type { Request } from '../engine/procedure.js';
import type { PlannedFleet } from '../fleet/fleet.js';
import { asResizeConcern } from '../fleet/node-plan.js';
import { type Check, type Outage, resized } from './check.js';

type Resizes = ReturnType<typeof resized>;

/** Anywhere in the plan, these findings mean that nodes would be added or removed. */
const SCALING: readonly RuleId[] = ['server-created', 'server-destroyed'];
/** A run takes its resizes in turn, and checks each type against what Hetzner and the cluster say now. */
const HANDLED_ELSEWHERE: readonly RuleId[] = ['several-resizes', 'architecture', 'disk-too-small', 'undoes-resize'];

/** Whether the configuration allows each resize to be applied alone. */
export const configuration: Check = {
  at: ['plan'],
  run: ({ fleet, outage, request }) =>
    fleet.plan ? configurationConcerns({ ...fleet, plan: fleet.plan }, outage, request) : [],
};

function configurationConcerns(fleet: PlannedFleet, outage: Outage, request: Request): Concern[] {
  const resizes = resized(outage);
  const concerns = [...limitConcerns(resizes, request), ...reviewConcerns(fleet, resizes, request)];
  if (resizes.length === 0) return concerns;

  const addresses = new Set<string | undefined>(resizes.map(({ target }) => target.address));
  const refusals = refusalsOf(withEdits(withoutAwaitedValues(fleet.plan), resizes), {
    expect: 'resize',
    allowAttributes: request.allowAttributes,
  });
  const scaling = refusals.filter(({ rule }) => SCALING.includes(rule));
  if (scaling.length > 0) {
    const message = 'The plan also adds or removes servers, and a resize cannot be combined with that.';
    concerns.push(
      refusal(
        'scale-first',
        message,
        'Carry that out first with "k3s-rescale scale", adding --accept delete-server if a server goes. Or take that change out.',
      ),
    );
  }
  // A node's own targeted plan would have these too.
  const own = refusals.filter(({ rule, address }) => addresses.has(address) && !HANDLED_ELSEWHERE.includes(rule));
  concerns.push(...[...new Set([...scaling, ...own])].map(asResizeConcern));
  return concerns;
}

/** With --to, the new types are not in the plan yet. */
function withEdits(plan: Plan, resizes: Resizes): Plan {
  return resizes
    .filter(({ goal }) => goal.needsEdit)
    .reduce(
      (edited, { target, goal }) =>
        afterEditing(edited, target.address, { server_type: goal.to, keep_disk: goal.keepDisk }),
      plan,
    );
}

function limitConcerns(resizes: Resizes, { maxNodes = Infinity }: Request): Concern[] {
  if (resizes.length <= maxNodes) return [];
  const message = `${counted(resizes.length, 'resize')} pending (${listed(resizes.map(({ target }) => target.name))}), and --max-nodes allows ${maxNodes}.`;
  return [refusal('max-nodes', message, 'Name the node to resize now, or take the others out of the configuration.')];
}

function reviewConcerns(fleet: PlannedFleet, resizes: Resizes, { reviewed }: Request): Concern[] {
  if (!reviewed) return [];
  const describe = (name = '', id = 0, from = '', to = '', keepDisk = false): string =>
    `${name} (id ${id}) from ${from} to ${to}, ${keepDisk ? 'keeping' : 'growing'} its disk`;
  const isDone = (id?: number, type?: string): boolean =>
    fleet.nodes.some(({ server }) => server.id === id && server.server_type.name === type);
  const seen = plannedServers(reviewed)
    .filter((server) => isResize(server) && !isDone(server.id, server.typeAfter))
    .map(({ name, id, typeBefore, typeAfter, keepDiskAfter }) =>
      describe(name, id, typeBefore, typeAfter, keepDiskAfter),
    );
  const due = resizes.map(({ target: { name, server }, goal: { to, keepDisk } }) =>
    describe(name, server.id, server.server_type.name, to, keepDisk),
  );
  if (seen.toSorted().join() === due.toSorted().join()) return [];
  const message = `The reviewed plan resizes ${listed(seen) || 'nothing that is still to do'}, but this run would resize ${listed(due) || 'nothing'}.`;
  return [refusal('not-as-reviewed', message, 'Plan again, and have that reviewed.')];
}
