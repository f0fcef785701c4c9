// A run that has lost its lock does not know what others have done since. It takes back only its own last acts.
import { apiIsReady } from '../../clients/kubernetes/port.js';
import { isBusy } from '../../model/hetzner/objects.js';
import { finishingCommand } from '../../model/stored/marker.js';
import { Failure } from '../../model/util/errors.js';
import { readBareFleet } from '../fleet/read.js';
import { regainLock } from './exclusive.js';
import { removeMarker, unlessChanged } from './journal.js';
import { powerOn } from './power.js';
import type { WayBack, Work } from './procedure.js';
import { done, once, runSteps, type Step, waiting } from './runner.js';
import { unstoppable } from './session.js';

/** Makes its repairs, and returns a way back with no steps left. */
export async function afterLostLock(work: Work): Promise<WayBack> {
  const { session, guard, node } = work;
  const attempt = (...steps: Step[]): Promise<void> =>
    runSteps(steps, unstoppable(session, node.name)).catch((error: unknown) => {
      if (!(error instanceof Failure)) throw error;
      session.emit({ type: 'notice', message: error.message });
    });
  const isApiUp = (): Promise<boolean> => apiIsReady(session.kubernetes).catch(() => false);
  if (await hasBeenDeleted(work))
    return {
      steps: [],
      epitaph: `${node.name} is deleted.`,
      advice: 'Once no run is at work, run "k3s-rescale status".',
    };
  const lastStart = (): unknown => guard.lastSent(node, 'power on', 'undo the shutdown');
  const earlierStart = lastStart();

  await attempt(withdrawCordon(work), shutdownEnded(work));
  let hasLock = (await isApiUp()) && (await regainLock(work));
  if (await isOursToStart(work, hasLock)) {
    await attempt(powerOn(work, node, hasLock ? undefined : 'undo the shutdown'));
    if (!hasLock && !(await isApiUp())) {
      await attempt(once('Kubernetes API', 'boot', () => session.kubernetes.requireReady()));
      hasLock = await regainLock(work);
    }
  }

  const { marker } = node;
  const next = marker ? `"k3s-rescale ${finishingCommand(marker, node.name)}"` : '"k3s-rescale status"';
  const advice = [
    lastStart() !== earlierStart && `This run powered ${node.name} on again.`,
    hasLock
      ? `No other run is active now. Run ${next}.`
      : `It is left to the run that has the lock now. Once no run is active, run ${next}.`,
  ];
  return { steps: [], advice: advice.filter(Boolean).join(' ') };
}

/** A cordon that came after another run's would make two nodes that are out. */
function withdrawCordon({ session, guard, node }: Work): Step {
  const withdraw = async (): Promise<undefined> => {
    const { marked } = await readBareFleet(session);
    const seen = await node.readNode();
    const { marker } = node;
    if (!seen || !marker || marker.shutdownAsked || marked.length < 2) return;
    await unlessChanged(seen, guard.withdrawCordon(seen, marker));
    await node.readNode();
    await removeMarker(session, node);
  };
  return { ...once('uncordon', 'answer', withdraw), when: () => guard.lastSent(node, 'cordon')?.unconfirmed === true };
}

/** A server can be started only once it has gone off. */
function shutdownEnded({ session: { clock, settings }, guard, node }: Work): Step {
  const sent = guard.lastSent(node, 'shut down', 'cut the power');
  return {
    name: 'wait for the shutdown',
    limit: 'resize',
    when: () => sent !== undefined,
    async check() {
      const server = await node.readServer();
      const mayGoOff = server.status === 'running' && clock.now() - (sent?.endedAt ?? 0) < settings.timeouts.shutdown;
      // A shutdown that is known to have taken effect is over, whatever the server does now.
      const isPending = mayGoOff && (sent?.unconfirmed === true || node.oldBootId === undefined);
      return isBusy(server) || isPending ? waiting('the guest may still act on the shutdown') : done();
    },
  };
}

async function hasBeenDeleted({ session, guard, node }: Work): Promise<boolean> {
  if (!guard.lastSent(node, 'delete the server')) return false;
  const servers = await session.hetzner.servers().catch(() => undefined);
  return servers?.every(({ id }) => id !== node.serverId) === true;
}

async function isOursToStart({ guard, job, node }: Work, hasLock: boolean): Promise<boolean> {
  const sent = guard.lastSent(node, 'shut down', 'cut the power', 'change the type');
  if (job.removal && (node.isControlPlane || guard.lastSent(node, 'delete the Node'))) return false;
  if (!sent && !node.target.marker?.shutdownAsked) return false;
  const [server, cluster] = await Promise.allSettled([node.readServer(), node.readNode()]);
  if (server.status === 'fulfilled' && server.value.status === 'running') return false;
  if (cluster.status === 'rejected') return sent?.unconfirmed === true;
  const { marker } = node;
  if (!marker) return sent !== undefined;
  // A marked node is the lock holder's, and a prepared one waits for a deploy.
  return hasLock && marker.command !== 'prepare';
}
