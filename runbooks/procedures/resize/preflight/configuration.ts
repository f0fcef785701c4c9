import { inspectPlan, isResize, pendingChanges, plannedServers, type RuleId } from '../../../../inspector/index.js';
import { withoutInstanceKeys } from '../../../../inspector/plan.js';
import { ineffectiveEdits } from '../../../../model/cluster/overrides.js';
import { type Concern, isRefusal, refusal } from '../../../../model/consent/concern.js';
import { describeEdits } from '../../../../model/hcl/edit.js';
import { nameOf } from '../../../../model/kube/objects.js';
import { counted, listed } from '../../../../model/util/text.js';
import { hclEdits } from '../../../hcl-edits.js';
import type { Session } from '../../../engine/session.js';
import { followingWriters } from '../config-writers.js';
import type { Job, Request } from '../jobs.js';
import { asConcern, planNode } from '../node-plan.js';
import type { Survey } from '../survey.js';

/** Wherever in the plan these are, the set of nodes is about to change. */
const SCALING: readonly RuleId[] = [
  'node-count',
  'server-created',
  'server-destroyed',
  'count-to-map',
  'address-changed',
  'pool-shifted',
  'keys-changed',
  'map-renames',
];
/** These would come along with a node's own targeted plan. */
const ON_THE_SERVER: readonly RuleId[] = ['server-attribute', 'unknown-value', 'import', 'type-spelling'];

/** Whether the configuration allows each resize to be applied alone. */
export async function configurationConcerns(
  session: Session,
  survey: Survey,
  jobs: readonly Job[],
  request: Request,
): Promise<Concern[]> {
  const resizes = jobs.filter(({ changesType }) => changesType);
  const concerns = [...limitConcerns(resizes, request), ...reviewConcerns(survey, resizes, request)];
  concerns.push(...(await editsByHand(session, survey, jobs)));
  if (resizes.length === 0) return concerns;

  const addresses = new Set<string | undefined>(resizes.map(({ target }) => target.address));
  // With --to the type is not in this plan yet, so keep_disk would seem to change for nothing.
  const allowAttributes = ['keep_disk', ...(request.allowAttributes ?? [])];
  const { findings } = inspectPlan(survey.plan, { expect: 'resize', allowAttributes });
  const refusals = findings.filter(isRefusal);
  const scaling = refusals.filter(({ rule }) => SCALING.includes(rule));
  if (scaling.length > 0) {
    const message = 'The plan also adds or removes servers, and a resize cannot be combined with that.';
    concerns.push(
      refusal('scale-first', message, 'Scale first, with your usual deploy and without the new types; then resize.'),
    );
  }
  const own = refusals.filter(({ rule, address }) => ON_THE_SERVER.includes(rule) && addresses.has(address));
  concerns.push(...[...scaling, ...own].filter(({ rule }) => rule !== 'node-count').map(asConcern));
  return concerns.some(isRefusal) ? concerns : pulledIn(session, survey, resizes, request);
}

/** What is pending and that this run will not do, and edits that do nothing. None of it stops the run. */
export function leftAlone(session: Session, survey: Survey, jobs: readonly Job[]): Concern[] {
  const { project } = session;
  const resized = new Set(jobs.filter(({ changesType }) => changesType).map(({ target }) => target.address));
  const writers = followingWriters(session, survey, jobs).due.map(({ writer }) => writer);
  const others = pendingChanges(survey.plan).filter(
    ({ address }) => !resized.has(address) && !writers.includes(address),
  );
  const concerns: Concern[] = project.clusterFile ? ineffectiveEdits(project.clusterFile.config) : [];
  for (const { name, server, planned, address } of survey.nodes) {
    if (!planned?.keepDiskBefore || planned.keepDiskAfter || resized.has(address)) continue;
    concerns.push({
      rule: 'keep-disk-alone',
      severity: 'warning',
      message: `Turning keepDisk off for ${name} has no effect by itself: Hetzner grows a disk only during a change of type, so it stays ${server.primary_disk_size} GB.`,
      remedy: 'It grows with the next resize.',
    });
  }
  const notNodes = new Set<number | undefined>(survey.otherServers.map(({ id }) => id));
  for (const { name } of plannedServers(survey.plan).filter((server) => isResize(server) && notNodes.has(server.id))) {
    concerns.push({
      rule: 'resize-of-no-node',
      severity: 'warning',
      message: `A resize of ${String(name)} is pending, but it is not a node of this cluster, so it is not done here.`,
      remedy: 'If it should be a node, see why it has not joined. A plain deploy will cut its power.',
    });
  }
  if (others.length > 0) {
    const changes = listed(
      others.map(({ action, address }) => `${action} ${address}`),
      20,
    );
    concerns.push({ rule: 'other-changes', severity: 'note', message: `Left for your usual deploy: ${changes}.` });
  }
  if (survey.otherServers.length > 0) {
    const names = listed(survey.otherServers.map(({ name }) => name));
    concerns.push({
      rule: 'not-nodes',
      severity: 'note',
      message: `Servers that are not nodes, and are left alone: ${names}.`,
    });
  }
  const managed = new Set(survey.nodes.map(({ nodeName }) => nodeName));
  const unmanaged = survey.view.nodes.map(nameOf).filter((name) => !managed.has(name));
  if (unmanaged.length > 0) {
    const message = `Nodes that are not in the Terraform state, and are left alone: ${listed(unmanaged)}.`;
    concerns.push({ rule: 'not-in-state', severity: 'note', message });
  }
  return concerns;
}

/** Only cluster.yaml is ours to edit. */
async function editsByHand(session: Session, { plan }: Survey, jobs: readonly Job[]): Promise<Concern[]> {
  const theirs = jobs.filter(({ needsEdit, target, work }) => needsEdit && !target.declared && work !== 'resume');
  if (theirs.length === 0) return [];
  const edits = await hclEdits(session, plan, new Map(theirs.map(({ target, to }) => [target.address, to])));
  const message = `The type of ${listed(theirs.map(({ target }) => target.name))} is set in your own Terraform files, which we do not edit.`;
  return [refusal('edit-by-hand', message, `Write this, then run "k3s-rescale apply":\n\n${describeEdits(edits)}`)];
}

function limitConcerns(resizes: readonly Job[], { maxNodes = Infinity }: Request): Concern[] {
  if (resizes.length <= maxNodes) return [];
  const message = `${counted(resizes.length, 'resize')} pending (${listed(resizes.map(({ target }) => target.name))}), and --max-nodes allows ${maxNodes}.`;
  return [refusal('max-nodes', message, 'Name the node to resize now, or take the others out of the configuration.')];
}

function reviewConcerns(survey: Survey, resizes: readonly Job[], { reviewed }: Request): Concern[] {
  if (!reviewed) return [];
  const describe = (name = '', id = 0, from = '', to = '', keepDisk = false): string =>
    `${name} (id ${id}) from ${from} to ${to}, ${keepDisk ? 'keeping' : 'growing'} its disk`;
  const isDone = (id?: number, type?: string): boolean =>
    survey.nodes.some(({ server }) => server.id === id && server.server_type.name === type);
  const seen = plannedServers(reviewed)
    .filter((server) => isResize(server) && !isDone(server.id, server.typeAfter))
    .map(({ name, id, typeBefore, typeAfter, keepDiskAfter }) =>
      describe(name, id, typeBefore, typeAfter, keepDiskAfter),
    );
  const due = resizes.map(({ target: { name, server }, to, keepDisk }) =>
    describe(name, server.id, server.server_type.name, to, keepDisk),
  );
  if (seen.toSorted().join() === due.toSorted().join()) return [];
  const message = `The reviewed plan resizes ${listed(seen) || 'nothing that is still to do'}, but this run would resize ${listed(due) || 'nothing'}.`;
  return [refusal('not-as-reviewed', message, 'Plan again, and have that reviewed.')];
}

/**
 * `-target` brings in whatever a server depends on. Dependencies join resource blocks, so one plan a block finds them.
 * Our own stack's servers do not depend on each other.
 */
async function pulledIn(
  session: Session,
  survey: Survey,
  resizes: readonly Job[],
  request: Request,
): Promise<Concern[]> {
  if (pendingChanges(survey.plan).length < 2) return [];
  const planned = resizes.filter(({ target, needsEdit }) => !target.declared && !needsEdit);
  const concerns: Concern[] = [];
  for (const job of new Map(planned.map((each) => [withoutInstanceKeys(each.target.address), each])).values()) {
    concerns.push(...(await planNode(session, survey, job, request)).refusals);
  }
  return concerns;
}
