import type { Contents } from './etcd.js';
import type { Host } from './host.js';

export const JOURNAL = 'k3s-rescale-journal';

/** Whether the product's journal has this server as out of service. This is all that the world knows of its format. */
export function isInJournal({ configMaps }: Contents, { id }: Host): boolean {
  return configMaps.get(JOURNAL)?.[`server-${id}`] !== undefined;
}
