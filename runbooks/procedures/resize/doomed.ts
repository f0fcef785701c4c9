import { refusalsOf } from '../../../inspector/inspect.js';
import { plannedServers } from '../../../inspector/servers.js';
import type { Concern } from '../../../model/consent/concern.js';
import type { PlannedFleet } from '../../fleet/fleet.js';
import { describeDoom, type Doomed } from '../../fleet/unapplied.js';

/** The warning for a plan that deletes or replaces nodes. No command of ours applies that, and a deploy would. */
export function doomWarnings({ plan, nodes }: PlannedFleet, doomed: readonly Doomed[]): Concern[] {
  if (doomed.length === 0) return [];
  const addresses = new Set<string | undefined>(doomed.map(({ address }) => address));
  const replaced = refusalsOf(plan, { expect: 'routine' }).filter(
    ({ rule, address }) => rule === 'server-destroyed' && addresses.has(address),
  );
  const causes = new Set(replaced.flatMap(({ message }) => /, because (.*)/.exec(message)?.[1] ?? []));
  const because = causes.size > 0 ? ` That is because ${[...causes].join(', or ')}.` : '';
  const isRekeyed =
    doomed.some(({ action }) => action === 'delete') && plannedServers(plan).some(({ action }) => action === 'create');
  const [example = 'NODE'] = nodes.filter(({ address }) => addresses.has(address)).map(({ nodeName }) => nodeName);
  const remedy = [
    'If that is not meant, take the edit back.',
    isRekeyed &&
      'A server whose address changes, as when its type is part of a for_each key, is deleted and made anew. To resize it, keep its key and name and change only its type; after a mere renaming, add a moved block.',
    `If it is meant, empty one node at a time before the deploy: "kubectl drain ${example} --ignore-daemonsets", and "kubectl delete node ${example}" once its pods and data are safe elsewhere.`,
  ];
  return [
    {
      rule: 'destroys-nodes',
      severity: 'warning',
      message: `THE PLAN DESTROYS NODES. A plain apply would ${describeDoom(doomed)}, with no drain, and all that is on their disks would be lost.${because}`,
      remedy: remedy.filter(Boolean).join(' '),
    },
  ];
}
