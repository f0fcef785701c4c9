import { refusalsOf } from '../../../inspector/inspect.js';
import { plannedServers } from '../../../inspector/servers.js';
import type { Concern } from '../../../model/consent/concern.js';
import type { PlannedFleet } from '../../fleet/fleet.js';
import { describeDoom, type Doomed } from '../../fleet/unapplied.js';

/** The warning for a plan that deletes or replaces nodes. k3s-rescale never applies that, but a deploy would. */
export function doomWarnings({ plan }: PlannedFleet, doomed: readonly Doomed[]): Concern[] {
  if (doomed.length === 0) return [];
  const addresses = new Set<string | undefined>(doomed.map(({ address }) => address));
  const replaced = refusalsOf(plan, { expect: 'routine' }).filter(
    ({ rule, address }) => rule === 'server-destroyed' && addresses.has(address),
  );
  const causes = new Set(replaced.flatMap(({ message }) => /, because (.*)/.exec(message)?.[1] ?? []));
  const because = causes.size > 0 ? ` That is because ${[...causes].join(', or ')}.` : '';
  const isRekeyed =
    doomed.some(({ action }) => action === 'delete') && plannedServers(plan).some(({ action }) => action === 'create');
  const isReplaced = doomed.some(({ action }) => action === 'replace');
  const example = doomed.find(({ action }) => action === 'replace')?.name ?? 'NODE';
  const remedy = [
    'If that is not intended, undo the edit.',
    isRekeyed &&
      'A server whose address changes, as when its type is part of a for_each key, is deleted and created again. To resize it, keep its key and name and change only its type; if you only renamed it, add a moved block.',
    doomed.some(({ action }) => action === 'delete') &&
      'If you want them deleted, "k3s-rescale scale --accept delete-server" drains and deletes one node at a time, after any additions.',
    isReplaced && `If you want a new server, run "k3s-rescale replace ${example} --to TYPE --accept delete-server".`,
  ];
  return [
    {
      rule: 'destroys-nodes',
      severity: 'warning',
      message: `THE PLAN DESTROYS NODES. A plain Terraform apply would ${describeDoom(doomed)}, with no drain, and all that is on their disks would be lost.${because}`,
      remedy: remedy.filter(Boolean).join(' '),
    },
  ];
}
