import { ADDONS } from '../addons/list.js';
import type { ClusterView } from '../kube/view.js';

/** The unfinished switchovers that a cordon of this node starts, one line each. */
export function pendingSwitchovers(view: ClusterView, nodeName: string): string[] {
  return ADDONS.flatMap((addon) => addon.switchovers?.pending(view, nodeName) ?? []);
}
