import type { Pod } from '../kube/objects.js';
import { ADDONS } from './list.js';

/** Whether an add-on says that this pod is of no use on any other node. */
export function servesOnlyItsNode(pod: Pod): boolean {
  return ADDONS.some((addon) => addon.servesOnlyItsNode?.(pod));
}
