import { messageOf, UsageError } from '../../../model/util/errors.js';
import { type Marker, markerOf } from '../../../model/stored/marker.js';
import { oneServer, powerOn } from '../../power.js';
import { runSteps } from '../../engine/runner.js';
import { type Session, unstoppable } from '../../engine/session.js';
import { NodeFailure } from './recovery.js';

/**
 * A run that cannot go on still starts the server that one of `commands` left off, which needs no Terraform and no SSH.
 * Returns the error to end with.
 */
export async function startWhatWasLeftOff(
  session: Session,
  error: unknown,
  commands: readonly Marker['command'][],
): Promise<unknown> {
  const nodes = await session.kubectl.nodes().catch(() => []);
  for (const node of nodes) {
    const marker = markerOf(node);
    if (!marker || !commands.includes(marker.command)) continue;
    const { name } = node.metadata;
    const server = await session.hetzner.server(marker.serverId).catch(() => undefined);
    if (!server || (server.status === 'running' && !server.locked)) continue;
    try {
      await session.confirm(`This run cannot go on, and an earlier one left ${name} off. Power it on?`);
      await runSteps([powerOn], oneServer(session.hetzner, server.id), unstoppable(session, name));
    } catch (cause) {
      const Kind = error instanceof UsageError ? UsageError : NodeFailure;
      return new Kind(`${messageOf(error)}\nAn earlier run left ${name} off, and it is still off: ${messageOf(cause)}`);
    }
    return new NodeFailure(
      `${messageOf(error)}\nOnly ${name}, which an earlier run left off, was powered on. It is still cordoned and marked: run this again, or "k3s-rescale abort ${name}".`,
    );
  }
  return error;
}
