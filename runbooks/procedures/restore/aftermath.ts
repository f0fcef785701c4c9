import { capacityOf, isReady } from '../../../model/kube/objects.js';
import { describeMarker } from '../../../model/stored/marker.js';
import { Failure, messageOf } from '../../../model/util/errors.js';
import { listed } from '../../../model/util/text.js';
import { exclusively } from '../../engine/exclusive.js';
import { Guard } from '../../engine/guard.js';
import { Heartbeats } from '../../engine/heartbeats.js';
import { writeMarker, writeSoak } from '../../engine/journal.js';
import { NodeHandle } from '../../engine/node.js';
import { done, NotYet, once, runSteps, type Step, StepTimeout, waiting } from '../../engine/runner.js';
import { type Session, stoppable } from '../../engine/session.js';
import { deliverVerdict, NotDone } from '../../engine/verdict.js';
import type { Fleet } from '../../fleet/fleet.js';
import { readFleetWithoutPlan } from '../../fleet/read.js';
import { uncordon, unmark } from '../../steps/marking.js';

export interface Aftermath {
  /** The nodes that are not seen to be well. Those that a run was working on keep their marker. */
  readonly stillMarked: readonly string[];
  /** Those of them that `prepare` had turned off for a deploy. */
  readonly prepared?: readonly string[];
  /** What is wrong with them, and what was not checked. */
  readonly remarks: readonly string[];
}

/**
 * A snapshot from the middle of a run brings back that run's lock, marker, cordon and hold on kured, and any snapshot
 * takes away the markers that are newer, which are in `unfinished`. A node keeps either kind only if it is not well.
 */
export async function settleAfterRestore(
  session: Session,
  unfinished: Fleet['marked'],
  { restored, leftOut }: Record<'restored' | 'leftOut', readonly string[]>,
): Promise<Aftermath> {
  const holder = { session, guard: new Guard(session) };
  try {
    await session.ask('Kubernetes API', () => session.kubernetes.requireReady(), 'boot');
    const { whole, unregistered } = await readRestored(session, restored);
    const fleet = {
      ...whole,
      nodes: whole.nodes.filter(({ name }) => !leftOut.includes(name)),
      missingNodes: whole.missingNodes.filter(({ name }) => !unregistered.includes(name)),
    };
    const absent = unregistered.map((name) => `${name} has no Node in the cluster.`);
    // Taking the lock and letting it go clears the snapshot's lock and hold.
    return await exclusively(holder, 'restore', async () => {
      if (fleet.journal.soak) await session.ask('journal', () => writeSoak(session, undefined));
      const nodes = fleet.nodes.map((target) => new NodeHandle(session, fleet, target));
      for (const node of nodes) await release(holder, node, unfinished);
      const prepared = nodes.filter(({ marker, server }) => marker?.command === 'prepare' && server.status === 'off');
      for (const node of prepared) await cordonAgain(holder, node);
      const subjects = nodes.map((node) => ({ node, standard: 'serving' as const }));
      try {
        const { remarks } = await deliverVerdict(session, { start: fleet, subjects });
        return { stillMarked: unregistered, remarks: [...absent, ...remarks] };
      } catch (error) {
        if (!(error instanceof NotDone) || error.nodes.length === 0) throw error;
        return {
          stillMarked: [...unregistered, ...error.nodes],
          prepared: prepared.map(({ name }) => name),
          remarks: [...absent, ...error.problems],
        };
      }
    });
  } catch (error) {
    // What such an error advises, and its word that nothing was changed, are not for a restore that is done.
    const cause = messageOf(error).replace(/\s*Nothing was changed\..*/g, '');
    const lost = unfinished.map(
      ({ nodeName, marker }) => `\nOn ${nodeName}, ${describeMarker(marker)}, and its marker may be gone.`,
    );
    throw new Failure(
      `etcd has been restored, and k3s is running: do not restore again. But the cluster could not be checked for a lock or marker that came back with the snapshot:\n${cause}${lost.join('')}\n` +
        'Once kubectl reaches the cluster, run `k3s-rescale status`.',
    );
  }
}

/** A control plane that is newer than the snapshot gets some time to register. Without a Node, it is not in the fleet. */
async function readRestored(
  session: Session,
  restored: readonly string[],
): Promise<{ whole: Fleet; unregistered: string[] }> {
  const { clock, settings } = session;
  const deadline = clock.now() + settings.timeouts.answer / 2;
  return session.ask('read the nodes', async () => {
    const whole = await readFleetWithoutPlan({ ...session, guests: undefined, ask: (_, question) => question() });
    const unregistered = restored.filter((name) => whole.otherServers.some((server) => server.name === name));
    if (unregistered.length > 0 && clock.now() < deadline) throw new NotYet(`${listed(unregistered)} has no Node`);
    return { whole, unregistered };
  });
}

async function release(
  { session, guard }: { session: Session; guard: Guard },
  node: NodeHandle,
  unfinished: Fleet['marked'],
): Promise<void> {
  const newer = unfinished.find(({ marker }) => marker.serverId === node.serverId)?.marker;
  if (!newer && !node.marker) return;
  const markAgain = async (): Promise<void> => {
    const seen = await node.readNode();
    // Whose cordon the Node has is for the snapshot to say.
    if (seen && newer) await writeMarker(session, seen, { ...newer, cordonIsOurs: node.marker?.cordonIsOurs ?? false });
    await node.readNode();
  };
  const options = { ...stoppable(session, node.name), fence: guard.fence(node) };
  await runSteps([{ ...once('journal', 'answer', markAgain), when: () => newer !== undefined }], options);
  if (node.server.status !== 'running' || !node.seen.node) return;
  const work = { session, guard, node, soak: (): undefined => undefined };
  await runSteps([reportsAgain(session, node), uncordon(work), unmark(work)], options).catch((error: unknown) => {
    if (!(error instanceof StepTimeout)) throw error;
  });
}

/** The deploy starts its server, and the node must take no pods until `finish` has verified it. */
async function cordonAgain({ session, guard }: { session: Session; guard: Guard }, node: NodeHandle): Promise<void> {
  const cordon = async (): Promise<void> => {
    const [seen, { marker }] = [await node.readNode(), node];
    if (marker && seen && !seen.spec.unschedulable) await guard.cordon(node, () => ({ ...marker, cordonIsOurs: true }));
  };
  await runSteps([{ ...once('cordon', 'answer', cordon), optional: true }], stoppable(session, node.name));
}

/** What the Node says is as old as the snapshot, until its kubelet has been heard from. */
function reportsAgain(session: Session, node: NodeHandle): Step {
  const heartbeats = new Heartbeats(session);
  return {
    name: 'the Node reports again',
    limit: 'answer',
    async check() {
      await heartbeats.listen(node.nodeName);
      if (!heartbeats.hasMoved(node.nodeName)) return waiting('its kubelet has not been heard from');
      const seen = await node.requireNode();
      const [{ cores }, wanted] = [capacityOf(seen), node.server.server_type.cores];
      if (cores !== wanted) return waiting(`the Node has ${cores} cores, the server ${wanted}`);
      return isReady(seen) ? done() : waiting('the Node is not Ready');
    },
  };
}
