import { isBusy } from '../../../model/hetzner/objects.js';
import type { Standing, WayBack, Work } from '../../engine/procedure.js';
import { askUntilAnswered } from '../../engine/runner.js';
import { unstoppable } from '../../engine/session.js';
import { mayStillGoOff, RERUN } from '../../engine/way-back.js';
import { giveBack, returnToService } from '../../steps/give-back.js';
import type { TypeEdit } from './edit.js';
import type { ResizeJob } from './jobs.js';

/** Recovers from a failure or a stop before this run changed the type. The server's current state decides how. */
export async function beforeChange(work: Work, job: ResizeJob, edit: TypeEdit): Promise<WayBack> {
  const { session, guard, node } = work;
  const { name } = node;
  const found = node.target.marker;
  const wasSent = guard.lastSent(node, 'shut down') !== undefined;
  const server = await node.readServer().catch(() => undefined);

  if (found?.command === 'prepare' && found.shutdownAsked && node.marker?.command === 'prepare' && !wasSent) {
    const advice = `It stays prepared for a deploy. After that, run "k3s-rescale finish ${name}"; or give up: k3s-rescale abort ${name}`;
    return { steps: [edit.undo(work)], advice };
  }
  // An earlier run, or this one, may have sent a shutdown that the guest has yet to act on.
  if (wasSent || found?.shutdownAsked) {
    const hasRestarted =
      node.oldBootId !== undefined || (node.guest && node.guest.facts.bootId !== node.before.bootId && !wasSent);
    return !server || server.status !== 'running' || isBusy(server) || hasRestarted
      ? afterChange(work, job)
      : mayStillGoOff(work);
  }

  await askUntilAnswered('look at the node', 'answer', () => node.readNode(), unstoppable(session, name));
  if (node.marker && server?.status === 'off') return afterChange(work, job);
  const cordon = found || guard.lastSent(node, 'cordon') ? 'our cordon is lifted' : 'the node was not cordoned';
  return {
    steps: [edit.undo(work), ...giveBack(work, { hooks: true })],
    describe: ({ inService, marked, type }) =>
      inService &&
      !marked &&
      `${name} is in service as ${type}: the server was not touched, and ${cordon}.${edit.outcome}`,
    advice: RERUN,
  };
}

/** The server is off, or Hetzner is working on it. It goes back into service at whatever type it has. */
export function afterChange(work: Work, { goal }: ResizeJob): WayBack {
  const { name } = work.node;
  const describe = ({ inService, marked, type }: Standing): string | false => {
    const differs = ` The configuration says ${goal.to}, so config and server differ. To keep ${type}, put it back in the configuration.`;
    return (
      inService &&
      !marked &&
      `${name} is running, verified and back in service as ${type}.${type === goal.to ? '' : differs}`
    );
  };
  const phases = returnToService({ ...work, soak: () => undefined }, { hooks: true });
  return { steps: phases.flatMap(({ steps }) => steps), describe, advice: RERUN };
}
