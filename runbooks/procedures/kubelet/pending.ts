import { configWriters } from '../../../inspector/kube-hetzner.js';
import { describeChange, pendingChanges } from '../../../inspector/pending.js';
import { type Concern, refusal } from '../../../model/consent/concern.js';
import { listed } from '../../../model/util/text.js';
import type { ManagedNode, PlannedFleet } from '../../fleet/fleet.js';
import type { Assessment } from './assess.js';

/** What else the plan has pending, and what that means for these nodes' settings. */
export function pendingConcerns(fleet: PlannedFleet, jobs: readonly Assessment[]): Concern[] {
  return [...pendingResizes(fleet, jobs), ...otherChanges(fleet, jobs)];
}

function pendingResizes({ nodes }: PlannedFleet, jobs: readonly Assessment[]): Concern[] {
  const pending = nodes
    .filter(awaitsResize)
    .map(({ name, configured, server }) => `${name} (${server.server_type.name} to ${configured})`);
  if (pending.length === 0 || jobs.length === 0) return [];
  const fact = `A resize is still pending: ${listed(pending)}.`;
  const remedy = 'Run "k3s-rescale apply" first.';
  return jobs.some(({ intent }) => intent.module)
    ? [refusal('resize-pending', `${fact} Targeting one config writer would carry it out too, with no drain.`, remedy)]
    : [refusal('resize-pending', `${fact} Reservations come after the resize.`, remedy, 'tight-memory')];
}

function otherChanges({ plan, nodes }: PlannedFleet, jobs: readonly Assessment[]): Concern[] {
  const resizes = nodes.filter(awaitsResize).map(({ address }) => address);
  const ours = new Set([...jobs.map(({ intent }) => intent.module?.writer.address), ...resizes]);
  const others = pendingChanges(plan).filter(({ address }) => !ours.has(address));
  if (others.length === 0) return [];
  const writers = new Set(configWriters(plan).map(({ address }) => address));
  const changes = listed(others.map(describeChange));
  const remedy = others.some(({ address }) => writers.has(address))
    ? 'A plain Terraform apply would run all those config writers, and restart their nodes at once.'
    : undefined;
  return [{ rule: 'other-changes', severity: 'warning', message: `Also pending, and left alone: ${changes}.`, remedy }];
}

function awaitsResize({ configured, server }: ManagedNode): boolean {
  return configured !== server.server_type.name;
}
