import { claimOf, nameOf, type Pod } from '../kube/objects.js';
import { affinityFilter, antiAffinityFilter } from './neighbours.js';
import { type Filter, nodeFilters, passes, reaches } from './node-filters.js';
import type { Occupancy } from './occupancy.js';
import type { Room } from './room.js';
import { spreadFilter } from './spread.js';

/** The filters that arriving pods can make this pod fail, but never make it pass. */
export function crowdingFilters(pod: Pod, cluster: Occupancy): Filter[] {
  const needs = cluster.needsOf(pod);
  return [antiAffinityFilter(pod, cluster), (room) => room.shortage(needs)];
}

/** The filters that depend on where other pods are now. */
function podFilters(pod: Pod, cluster: Occupancy): Filter[] {
  return [affinityFilter(pod, cluster), spreadFilter(pod, cluster), ...crowdingFilters(pod, cluster)];
}

/** The nodes that would take the pod if other pods were no concern. */
export function suitableRooms(pod: Pod, cluster: Occupancy): Room[] {
  const filters = nodeFilters(pod, cluster.needsOf(pod).volumes);
  return cluster.rooms.filter((room) => passes(filters, room));
}

/** Those of some suitable nodes that take the pod now. */
export function admitting(pod: Pod, rooms: readonly Room[], cluster: Occupancy): Room[] {
  const filters = podFilters(pod, cluster);
  return rooms.filter((room) => passes(filters, room));
}

/** The first in rank of those that take the pod now. A node is filtered only if it would beat the best so far. */
export function bestAdmitting(
  pod: Pod,
  rooms: readonly Room[],
  cluster: Occupancy,
  compare: (a: Room, b: Room) => number,
): Room | undefined {
  const filters = podFilters(pod, cluster);
  let best: Room | undefined;
  for (const room of rooms) if ((!best || compare(room, best) < 0) && passes(filters, room)) best = room;
  return best;
}

/**
 * Why no node but `home` accepts a pod. It names the obstacle on the nodes that come closest, because that is the
 * easiest to fix.
 */
export function obstacleOf(pod: Pod, home: Room, cluster: Occupancy): string {
  const others = cluster.rooms.filter((room) => room !== home);
  if (others.length === 0) return 'there is no other node';
  const { volumes } = cluster.needsOf(pod);
  const local = volumes.find((volume) => !others.some((room) => reaches(room, volume)));
  if (local) return `volume ${claimOf(local) ?? nameOf(local)} is tied to this node`;

  let left = others;
  let reasons: string[] = [];
  for (const filter of [...nodeFilters(pod, volumes), ...podFilters(pod, cluster)]) {
    if (left.length === 0) break;
    reasons = left.flatMap((room) => filter(room) ?? []);
    left = left.filter((room) => filter(room) === undefined);
  }
  const [reason = 'no room'] = reasons.sort();
  return `${reason} on ${reasons.filter((each) => each === reason).length} of ${others.length} other nodes`;
}
