import { pendingChanges } from '../../../inspector/pending.js';
import { isResize, plannedServers } from '../../../inspector/servers.js';
import { ineffectiveEdits } from '../../../model/cluster/overrides.js';
import type { Concern } from '../../../model/consent/concern.js';
import { nameOf } from '../../../model/kube/objects.js';
import { listed } from '../../../model/util/text.js';
import type { Job } from '../../engine/procedure.js';
import type { Session } from '../../engine/session.js';
import type { PlannedFleet } from '../../fleet/fleet.js';

/** What is pending and that this run will not do, and edits that do nothing. None of it stops the run. */
export function leftAlone(
  { project }: Session,
  fleet: PlannedFleet,
  jobs: readonly Job[],
  writers: readonly string[],
): Concern[] {
  const resized = new Set(jobs.filter(({ outage }) => outage === 'power-cycle').map(({ target }) => target.address));
  const others = pendingChanges(fleet.plan).filter(
    ({ address }) => !resized.has(address) && !writers.includes(address),
  );
  const concerns: Concern[] = project.clusterFile ? ineffectiveEdits(project.clusterFile.config) : [];
  for (const { name, server, planned, address } of fleet.nodes) {
    if (!planned?.keepDiskBefore || planned.keepDiskAfter || resized.has(address)) continue;
    concerns.push({
      rule: 'keep-disk-alone',
      severity: 'warning',
      message: `Turning keepDisk off for ${name} has no effect by itself: Hetzner grows a disk only during a change of type, so it stays ${server.primary_disk_size} GB.`,
      remedy: 'It grows with the next resize.',
    });
  }
  const notNodes = new Set<number | undefined>(fleet.otherServers.map(({ id }) => id));
  for (const { name } of plannedServers(fleet.plan).filter((server) => isResize(server) && notNodes.has(server.id))) {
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
