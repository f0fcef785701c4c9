// Warns of what is lost with a server. The checks of its pods and its disk are in `checks/removal.ts`, and each turn
// repeats those.
import { about, type Concern, refusal } from '../../../model/consent/concern.js';
import { describeHandMade, handMadeOn } from '../../../model/kube/hand-made.js';
import { listed } from '../../../model/util/text.js';
import type { MoveList } from './move-list.js';
import { type Departure, isRebuild } from './moves.js';

export function departureConcerns({ fleet, moves }: MoveList): Concern[] {
  const departures = moves.filter((move) => move.kind === 'retire');
  if (departures.length === 0) return [];
  const those = (has: (target: NonNullable<Departure['target']>) => unknown): string[] =>
    departures.flatMap(({ target }) => (target && has(target) ? target.name : []));
  const volumes = fleet.plan.changes.filter(({ type, managed }) => managed && type === 'hcloud_volume');
  const message = `This deletes ${listed(
    those(() => true),
    20,
  )} for good, with all that is on ${departures.length > 1 ? 'their disks' : 'its disk'}.`;
  const spares = departures
    .filter((move) => isRebuild(move) && !move.sharesSuccessor)
    .map(({ successor }) => successor?.label ?? '');
  return [
    refusal('delete-server', message, 'If that is meant, add --accept delete-server.', 'delete-server'),
    ...departures.flatMap((move) => {
      // A server that is recreated keeps its volumes, and the plan before its drain is held to that.
      const own =
        isRebuild(move) || move.isUnused
          ? []
          : volumes.filter(({ before }) => move.target?.server.volumes.includes(Number(before.id)));
      const lost = `Terraform's volume ${listed(own.map(({ address }) => address))} is attached to ${move.label}. The volume would be deleted with the server or left unattached, and its data would not follow the pods.`;
      return own.length > 0
        ? refusal('local-data', lost, 'Copy what is needed from it, or resize the node in place.', 'lose-local-data')
        : [];
    }),
    ...about(
      those(({ server }) => server.public_net.ipv4 ?? server.public_net.ipv6),
      'address-goes',
      'warning',
      'The public addresses of these servers do not pass to another, so DNS, allow-lists and reverse DNS must follow',
    ),
    ...about(
      those(({ server }) => server.public_net.floating_ips?.length),
      'floating-ip',
      'warning',
      'Floating IPs will be unassigned, unless you first move them off',
    ),
    ...about(
      those(({ server }) => server.backup_window),
      'backups-go',
      'warning',
      "Hetzner deletes a server's backups with it, and keeps only those that were turned into snapshots",
    ),
    ...about(
      spares,
      'spare',
      'note',
      'A count keeps its indexes, so each server is recreated at its own address. A temporary spare runs the pods meanwhile',
    ),
    ...departures.flatMap(labelNote),
  ];
}

function labelNote({ target, successor }: Departure): Concern[] {
  const handMade = describeHandMade(handMadeOn(target?.node));
  const fate = successor ? 'are carried over to its successor' : 'go with it';
  return about(handMade, 'labels-and-taints', 'note', `The labels and taints of ${String(target?.name)} ${fate}`);
}
