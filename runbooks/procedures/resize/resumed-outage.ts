import type { NodeResult } from '../../engine/events.js';
import type { Work } from '../../engine/procedure.js';

/**
 * How long a node was out of service, if an earlier run cordoned it and this one uncordoned it. The start comes from
 * the marker, and so perhaps from another machine's clock.
 */
export function resumedOutage({ session: { clock }, guard, node }: Work): Pick<Partial<NodeResult>, 'outOfServiceMs'> {
  const { marker, node: found } = node.target;
  const uncordon = guard.lastSent(node, 'uncordon');
  if (!marker?.cordonIsOurs || !uncordon || found?.spec.unschedulable === false) return {};
  const ms = Math.round(clock.date() - (clock.now() - uncordon.at) - Date.parse(marker.since));
  return ms >= 0 ? { outOfServiceMs: ms } : {};
}
