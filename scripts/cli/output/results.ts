import { formatDuration } from '../../../model/duration.js';
import { formatBytes } from '../../../model/quantity.js';
import type { NodeResult } from '../../../runbooks/events.js';
import { change } from './run-plan.js';
import { table } from './table.js';

/** Before and after, as Kubernetes measured it. */
export function describeResults(results: readonly NodeResult[]): string {
  const bytes = (before: number, after: number): string => change(formatBytes(before), formatBytes(after));
  const rows = results.map(({ node, before, after, outOfServiceMs }) => [
    node,
    change(before.type, after.type),
    change(before.capacity.cores, after.capacity.cores),
    bytes(before.capacity.memoryBytes, after.capacity.memoryBytes),
    bytes(before.capacity.storageBytes, after.capacity.storageBytes),
    outOfServiceMs === undefined ? '-' : formatDuration(outOfServiceMs),
  ]);
  return [
    table([['node', 'type', 'cores', 'memory', 'storage', 'out for'], ...rows]),
    ...results.flatMap(remarks),
  ].join('\n');
}

function remarks({ node, before, after, keepDisk, apiDowntimeMs }: NodeResult): string[] {
  return [
    keepDisk && before.type !== after.type && `${node}: the disk stayed at ${after.diskGb} GB (keepDisk).`,
    !after.guest && `${node}: the guest's hardware, partition and filesystem were not verified.`,
    apiDowntimeMs && `The Kubernetes API was down for about ${formatDuration(apiDowntimeMs)}, while ${node} was out.`,
  ].filter((line) => typeof line === 'string');
}
