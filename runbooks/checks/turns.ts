import { capacityOf } from '../../model/kube/objects.js';
import type { Turn } from '../../model/scheduling/forecast.js';
import type { Job } from '../engine/procedure.js';

/** A guest sees less memory than its type advertises, by about the same share on each type. */
export function turnOf({ target: { nodeName, node, server }, goal, removal }: Job): Turn {
  if (removal) return { nodeName, leaves: true, arriving: removal.arriving };
  if (!node || !goal?.toType) return { nodeName };
  const memoryBytes = (capacityOf(node).memoryBytes * goal.toType.memory) / server.server_type.memory;
  return { nodeName, capacityAfter: { cores: goal.toType.cores, memoryBytes } };
}
