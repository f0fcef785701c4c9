import { withoutAwaitedValues } from '../../../inspector/forecast.js';
import { refusalsOf } from '../../../inspector/inspect.js';
import { describeChange, pendingChanges } from '../../../inspector/pending.js';
import { isResize, plannedServers } from '../../../inspector/servers.js';
import { ineffectiveEdits } from '../../../model/cluster/overrides.js';
import type { Concern } from '../../../model/consent/concern.js';
import { nameOf } from '../../../model/kube/objects.js';
import { groupBy } from '../../../model/util/group.js';
import { listed } from '../../../model/util/text.js';
import type { Job, Request } from '../../engine/procedure.js';
import type { Session } from '../../engine/session.js';
import { diskSetting } from '../../fleet/disk-setting.js';
import type { ManagedNode, PlannedFleet } from '../../fleet/fleet.js';
import { type IgnoredType, ignoredTypes } from '../../fleet/ignored-types.js';
import { asConcern } from '../../fleet/node-plan.js';
import { isSelected } from '../../fleet/select.js';
import { awaitsDeploy, doomedIn, type Unapplied } from '../../fleet/unapplied.js';
import { doomWarnings } from './doomed.js';

interface Scope {
  readonly request: Request;
  readonly jobs: readonly Job[];
  /** The config writers that run at the end of this run. */
  readonly writers: readonly string[];
}

/** Reports pending changes that this run will not apply, and edits that have no effect. None of them stops the run. */
export async function leftAlone(
  session: Session,
  fleet: PlannedFleet,
  { request, jobs, writers }: Scope,
): Promise<{ concerns: Concern[]; unapplied: Unapplied }> {
  const doomed = doomedIn(fleet.plan, fleet.nodes);
  const gone = new Set(doomed.map(({ address }) => address));
  const pending = fleet.nodes.filter(
    ({ address, configured, server }) => configured !== server.server_type.name && !gone.has(address),
  );
  const resized = new Set(jobs.filter(({ outage }) => outage === 'power-cycle').map(({ target }) => target.address));
  const settled = new Set(jobs.filter(({ goal }) => goal?.needsEdit).map(({ target }) => target.address));
  const left = pending.filter(({ address }) => !resized.has(address) && !settled.has(address));
  // With --to, ignore_changes is reported later, when the run looks for the edit.
  const asked = fleet.nodes.filter((node) => !node.declared && request.to === undefined && isSelected(node, request));
  const ignored = await ignoredTypes(session, fleet.plan, new Set(asked.map(({ address }) => address)));
  const namesOf = (some: readonly IgnoredType[]): string[] =>
    asked.filter((node) => some.some(({ address }) => address === node.address)).map(({ name }) => name);

  const named = new Set([...resized, ...writers, ...gone, ...pending.map(({ address }) => address)]);
  return {
    concerns: [
      ...otherChanges(fleet, named, pending.length + doomed.length > 0),
      ...idleEdits(session, fleet, resized),
      ...strangers(fleet),
      ...[...groupBy(ignored, ({ cause }) => cause)].map(([cause, alike]): Concern => ({
        rule: 'type-ignored',
        severity: 'warning',
        message: `${listed(namesOf(alike))}: ${cause}.`,
        remedy: alike[0]?.remedy,
      })),
      ...resizesLeft(left),
      ...doomWarnings(fleet, doomed),
    ],
    unapplied: {
      resizes: pending.filter((node) => !awaitsDeploy(node)).map(({ name }) => name),
      doomed,
      ignored: namesOf(ignored.filter(({ written }) => written !== undefined)),
    },
  };
}

function otherChanges({ plan }: PlannedFleet, named: ReadonlySet<string>, wouldHarm: boolean): Concern[] {
  const others = pendingChanges(withoutAwaitedValues(plan)).filter(({ address }) => !named.has(address));
  if (others.length === 0) return [];
  const changes = listed(others.map(describeChange), 20);
  const disruptions = refusalsOf(withoutAwaitedValues(plan), { expect: 'routine' })
    .filter(({ rule, address = '' }) => rule === 'server-disrupted' && !named.has(address))
    .map((finding): Concern => ({
      ...asConcern(finding),
      severity: 'warning',
      remedy: finding.fix && asConcern(finding).remedy,
    }));
  const message =
    wouldHarm || disruptions.length > 0
      ? `Also pending: ${changes}. Deploy that only once the plan takes no node down.`
      : `Left for your usual deploy: ${changes}.`;
  return [{ rule: 'other-changes', severity: 'note', message }, ...disruptions];
}

function resizesLeft(nodes: readonly ManagedNode[]): Concern[] {
  if (nodes.length === 0) return [];
  const message = `This run leaves the resize of ${listed(nodes.map(({ name }) => name))} pending.`;
  const remedy = 'Only "k3s-rescale apply" may do that: a plain Terraform apply cuts the power with no drain.';
  return [{ rule: 'resizes-left', severity: 'warning', message, remedy }];
}

function idleEdits({ project }: Session, fleet: PlannedFleet, resized: ReadonlySet<string>): Concern[] {
  const concerns: Concern[] = project.clusterFile ? ineffectiveEdits(project.clusterFile.config) : [];
  for (const node of fleet.nodes) {
    const { name, server, planned, address } = node;
    if (!planned?.keepDiskBefore || planned.keepDiskAfter || resized.has(address)) continue;
    concerns.push({
      rule: 'keep-disk-alone',
      severity: 'warning',
      message: `Turning ${diskSetting(fleet, node)} off for ${name} has no effect by itself: Hetzner grows a disk only during a change of type, so it stays ${server.primary_disk_size} GB.`,
      remedy: 'It grows with the next resize.',
    });
  }
  return concerns;
}

/** Servers that are not nodes, and nodes that are not in the state. */
function strangers(fleet: PlannedFleet): Concern[] {
  const concerns: Concern[] = [];
  const notNodes = new Set<number | undefined>(fleet.otherServers.map(({ id }) => id));
  for (const { name } of plannedServers(fleet.plan).filter((server) => isResize(server) && notNodes.has(server.id))) {
    concerns.push({
      rule: 'resize-of-no-node',
      severity: 'warning',
      message: `A resize of ${String(name)} is pending, but it is not a node of this cluster, so it is not done here.`,
      remedy: 'If it should be a node, see why it has not joined. A plain deploy will cut its power.',
    });
  }
  if (fleet.otherServers.length > 0) {
    const names = listed(fleet.otherServers.map(({ name }) => name));
    concerns.push({
      rule: 'not-nodes',
      severity: 'note',
      message: `Servers that are not nodes, and are left alone: ${names}.`,
    });
  }
  const managed = new Set(fleet.nodes.map(({ nodeName }) => nodeName));
  const unmanaged = fleet.view.nodes.map(nameOf).filter((name) => !managed.has(name));
  if (unmanaged.length > 0) {
    const message = `Nodes that are not in the Terraform state, and are left alone: ${listed(unmanaged)}.`;
    concerns.push({ rule: 'not-in-state', severity: 'note', message });
  }
  return concerns;
}
