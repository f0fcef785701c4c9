// Which nodes a command names, and in what order they go.
import { poolKeyAt } from '../../../inspector/servers.js';
import { spareOn } from '../../../model/stored/spare.js';
import { UsageError } from '../../../model/util/errors.js';
import { listed } from '../../../model/util/text.js';
import type { Request } from '../../engine/procedure.js';
import type { Session } from '../../engine/session.js';
import type { ManagedNode } from '../../fleet/fleet.js';
import { isUp } from '../../fleet/others-out.js';
import { isSelected, namesOf } from '../../fleet/select.js';
import { DELETION } from './deletion.js';
import { siblingOf } from './foresight.js';
import { isFounder } from './joining.js';
import type { MoveList } from './move-list.js';
import { nodeAt, withNodes } from './moves.js';

/**
 * The nodes that the request names. One that an earlier run has deleted is not an error, so that the same command can
 * finish the rest.
 */
export function named(list: MoveList, request: Request, session: Session): ManagedNode[] {
  if (request.names.length === 0) throw new UsageError('Name the nodes. Nothing was changed.');
  const everyone = withStrays(list);
  const known = new Set(everyone.flatMap(namesOf));
  const unknown = request.names.filter((name) => !known.has(name));
  const [wrong] = unknown.filter((name) => !wasDeletedByUs(list, name, session));
  if (wrong !== undefined) {
    // No similar name is suggested, because that would offer a healthy node for deletion.
    const isInState = list.fleet.state?.some(({ name, address }) => name === wrong || poolKeyAt(address) === wrong);
    const hint = isInState
      ? 'Its server no longer exists. Take it out of the configuration, or create it again with "k3s-rescale scale".'
      : '"k3s-rescale status" lists them.';
    throw new UsageError(`There is no node or pool "${wrong}". Nothing was changed. ${hint}`);
  }
  if (unknown.length > 0) session.emit({ type: 'notice', message: `An earlier run has deleted ${listed(unknown)}.` });
  return everyone.filter((node) => isSelected(node, request));
}

function wasDeletedByUs({ fleet }: MoveList, name: string, { project }: Session): boolean {
  const isAwaited = fleet.nodes.some(({ node }) => poolKeyAt(spareOn(node)?.awaited?.address ?? '') === name);
  const tellsOfIt = ({ header, entries }: ReturnType<typeof project.recentRuns>[number]): boolean =>
    entries.some(
      (entry) =>
        entry.type === 'step-started' &&
        entry.step === DELETION &&
        (entry.node === name || (name.includes('/') && argumentsOf(header.commandLine).includes(name))),
    );
  return isAwaited || project.recentRuns().some(tellsOfIt);
}

/** The command line separates its arguments with spaces, and the library logs its call with JSON. */
function argumentsOf(commandLine: string): string[] {
  return commandLine.split(/[ "]/);
}

/** The nodes, and the servers that should be nodes and are not. */
export function withStrays(list: MoveList): readonly ManagedNode[] {
  const { fleet } = list;
  const strays = (fleet.state ?? [])
    .filter(({ id, address }) => fleet.missingNodes.some((server) => server.id === id) || siblingOf(fleet, address))
    .flatMap(({ address }) => nodeAt(fleet, address, list.roleAt(address)) ?? []);
  return withNodes(fleet, strays).nodes;
}

/** What was begun comes first, and then a node that is down. The control plane that others join comes last. */
export function inOrder({ fleet, roster }: MoveList, targets: readonly ManagedNode[]): ManagedNode[] {
  const rank = (target: ManagedNode): number => {
    if (target.marker) return 0;
    if (!isUp(target)) return 1;
    const isJoined = roster.bootstrap
      ? target.address === roster.bootstrap
      : isFounder(fleet.guests.answered.get(target.name));
    return target.role === 'worker' ? 2 : 3 + Number(isJoined);
  };
  return targets.toSorted((a, b) => rank(a) - rank(b));
}
