import { formatBytes } from '../util/quantity.js';
import { counted, listed } from '../util/text.js';
import { type Load, shareOf } from './demand.js';
import { type Breach, FULLEST_DISK } from './judge.js';
import type { Resource } from './member.js';
import type { Shortage } from './placement.js';

export const RESOURCE_NAMES: Readonly<Record<Resource, string>> = { cpu: 'CPU', memory: 'memory' };

export function percent(share: number): string {
  return Number.isFinite(share) ? `${Math.round(share * 100)}%` : 'more than all';
}

export function describeAmount(resource: Resource | 'disk', amount: number): string {
  return resource === 'cpu' ? `${Number((amount / 1000).toFixed(2))} cores` : formatBytes(amount);
}

export function describeLoad(load: Load, room = 'left after kubelet reservations'): string {
  const { resource, node, isGone, pod } = load;
  const amounts = `${describeAmount(resource, load.need)} of ${describeAmount(resource, load.room)}`;
  const figures = `${percent(shareOf(load))} of the ${RESOURCE_NAMES[resource]} that is ${room} (${amounts})`;
  if (pod) return `without ${node}, the best node for ${pod} would use ${figures}`;
  return isGone ? `without ${node}, the pods would use ${figures}` : `the pods on ${node} use ${figures}`;
}

export function describeShortage({ kind, node = '', pods }: Shortage): string {
  const some = `${counted(pods.length, 'pod')} (${listed(pods, 3)})`;
  if (kind === 'pending') return `${some} cannot be scheduled now, and would be on larger nodes`;
  if (kind === 'overfull') return `the pods that can run only on ${node} would request more than it has`;
  return `without ${node}, ${some} might find no node with room for the requests`;
}

export function describeBreach(breach: Breach, margin: number): string {
  switch (breach.kind) {
    case 'use':
      return `${describeLoad(breach.load)}; a margin of ${percent(margin)} allows ${percent(1 / (1 + margin))}`;
    case 'requests':
      return describeShortage(breach.shortage);
    case 'disk':
      return `the files on ${breach.node} take ${percent(breach.share)} of the disk, and the limit is ${percent(FULLEST_DISK)}`;
    case 'pressure':
      return `${breach.node} has ${breach.condition}`;
    case 'minimum':
      return 'a k3s server needs 2 cores and 2 GB';
    case 'no-history':
      return `there is no recent ${RESOURCE_NAMES[breach.resource]} history of a whole week`;
    case 'recent-kills':
      return 'pods have been OOM-killed or evicted there';
    case 'other-pools':
      return 'the pods of other pools need its room if one of their nodes is lost';
  }
}
