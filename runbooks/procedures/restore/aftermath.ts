import { capacityOf, isReady, nameOf, roleOf } from '../../../model/kube/objects.js';
import { describeMarker } from '../../../model/stored/marker.js';
import { Failure, messageOf, withoutAdvice } from '../../../model/util/errors.js';
import { listed } from '../../../model/util/text.js';
import { exclusively, type Holder } from '../../engine/exclusive.js';
import { Guard } from '../../engine/guard.js';
import { Heartbeats } from '../../engine/heartbeats.js';
import { writeMarker, writeSoak } from '../../engine/journal.js';
import { NodeHandle } from '../../engine/node.js';
import { done, NotYet, once, runSteps, type Step, StepTimeout, waiting } from '../../engine/runner.js';
import { type Session, stoppable } from '../../engine/session.js';
import { deliverVerdict, NotDone } from '../../engine/verdict.js';
import type { Fleet } from '../../fleet/fleet.js';
import { readFleetWithoutPlan } from '../../fleet/read.js';
import { askOnce } from '../../fleet/reader.js';
import { uncordon, unmark } from '../../steps/marking.js';
import { AgentRestarts, controllerAdvice, UNKNOWN_CONTROLLERS } from './caches.js';
import { USUAL_AGENT_UNIT } from './commands.js';
import type { FoundServers } from './servers.js';

export interface Aftermath {
  /** The nodes that could not be verified as healthy. Those that a run was working on keep their marker. */
  readonly stillMarked: readonly string[];
  /** Those of them that `prepare` had turned off for a deploy. */
  readonly prepared?: readonly string[];
  /** The nodes whose kubelet may still have the cluster from before the restore in its cache. */
  readonly notRestarted: readonly string[];
  /** What is wrong with them, and what was not checked. */
  readonly remarks: readonly string[];
  /** Lines that say which pods the operator has to restart, and how. */
  readonly stillToDo?: readonly string[];
}

interface Machines extends Pick<FoundServers, 'workers' | 'otherWorkers'> {
  readonly restored: readonly string[];
  readonly leftOut: readonly string[];
}

/**
 * A snapshot from the middle of a run brings back that run's lock, marker, cordon and hold on kured. Any snapshot also
 * removes newer markers, which are in `unfinished`. A node keeps a marker of either kind only if it is unhealthy.
 */
export async function settleAfterRestore(
  session: Session,
  unfinished: Fleet['marked'],
  { restored, leftOut, workers, otherWorkers }: Machines,
): Promise<Aftermath> {
  const holder = { session, guard: new Guard(session) };
  const agents = new AgentRestarts(workers);
  agents.cannotReach(otherWorkers ?? []);
  try {
    await session.ask('Kubernetes API', () => session.kubernetes.requireReady(), 'boot');
    // This also makes sure that the lock is going to be the restored cluster's.
    const early = await readRestored(session, restored);
    if (!otherWorkers) agents.cannotReach(workersBeside(early.whole).filter((name) => !leftOut.includes(name)));
    // Taking the lock and letting it go clears the snapshot's lock and hold.
    return await exclusively(holder, 'restore', async () => {
      await agents.carryOut(session, holder.guard);
      const { whole, unregistered } =
        workers.length > 0 ? await readRestored(session, [...restored, ...agents.restarted]) : early;
      const fleet = {
        ...whole,
        nodes: whole.nodes.filter(({ name }) => !leftOut.includes(name)),
        missingNodes: whole.missingNodes.filter(({ name }) => !unregistered.includes(name)),
      };
      const { stillMarked, prepared, remarks } = await giveBack(holder, fleet, unfinished);
      const { notRestarted } = agents;
      const isControlPlane = (name: string): boolean =>
        whole.nodes.some((node) => node.name === name && node.role === 'control-plane');
      return {
        stillMarked: [...new Set([...unregistered, ...stillMarked, ...notRestarted])],
        prepared,
        notRestarted,
        remarks: [
          ...unregistered.map((name) => `${name} has no Node in the cluster.`),
          ...remarks,
          ...agents.remarks,
          ...leftOut
            .filter((name) => !isControlPlane(name))
            .map(
              (name) =>
                `${name} was left out. If it is a worker that still runs, run there as root: systemctl restart ${USUAL_AGENT_UNIT}`,
            ),
        ],
        stillToDo: controllerAdvice(whole.view, await kubectlOf(session)),
      };
    });
  } catch (error) {
    // Such an error's advice, and its "Nothing was changed", are wrong after a completed restore.
    const cause = withoutAdvice(messageOf(error));
    throw new Failure(
      [
        'etcd has been restored, and k3s is running: do not restore again. But the cluster could not be checked for a lock or marker that came back with the snapshot:',
        cause,
        ...unfinished.map(
          ({ nodeName, marker }) => `On ${nodeName}, ${describeMarker(marker)}, and its marker may be gone.`,
        ),
        ...agents.remarks,
        UNKNOWN_CONTROLLERS,
        'Once kubectl reaches the cluster, run `k3s-rescale status`.',
      ].join('\n'),
    );
  }
}

async function giveBack(
  holder: Holder,
  fleet: Fleet,
  unfinished: Fleet['marked'],
): Promise<Pick<Aftermath, 'stillMarked' | 'prepared' | 'remarks'>> {
  const { session } = holder;
  if (fleet.journal.soak) await session.ask('journal', () => writeSoak(session, undefined));
  const nodes = fleet.nodes.map((target) => new NodeHandle(session, fleet, target));
  for (const node of nodes) await release(holder, node, unfinished);
  const prepared = nodes.filter(({ marker, server }) => marker?.command === 'prepare' && server.status === 'off');
  for (const node of prepared) await cordonAgain(holder, node);
  const subjects = nodes.map((node) => ({ node, standard: 'serving' as const }));
  try {
    const { remarks } = await deliverVerdict(session, { start: fleet, subjects });
    return { stillMarked: [], remarks };
  } catch (error) {
    if (!(error instanceof NotDone) || error.nodes.length === 0) throw error;
    return { stillMarked: error.nodes, prepared: prepared.map(({ name }) => name), remarks: error.problems };
  }
}

/** The workers that are in the snapshot but not in the Terraform state. */
function workersBeside({ view, nodes }: Fleet): string[] {
  const all = view.nodes.filter((node) => roleOf(node) === 'worker').map(nameOf);
  return all.filter((name) => !nodes.some(({ nodeName }) => nodeName === name));
}

/** The start of a command that reaches this cluster, whichever the operator's shell points at. */
async function kubectlOf({ kubernetes, settings }: Session): Promise<string[]> {
  const { kubeconfig } = settings.kubernetes;
  const { context } = await kubernetes.identity();
  return ['kubectl', ...(kubeconfig === undefined ? [] : ['--kubeconfig', kubeconfig]), '--context', context];
}

/** A server that is newer than the snapshot gets some time to register. Without a Node, it is not in the fleet. */
async function readRestored(
  session: Session,
  restored: readonly string[],
): Promise<{ whole: Fleet; unregistered: string[] }> {
  const { clock, settings } = session;
  const deadline = clock.now() + settings.timeouts.answer / 2;
  return session.ask('read the nodes', async () => {
    const whole = await readFleetWithoutPlan({ ...session, guests: undefined, ask: askOnce });
    const unregistered = restored.filter((name) => whole.otherServers.some((server) => server.name === name));
    if (unregistered.length > 0 && clock.now() < deadline) throw new NotYet(`${listed(unregistered)} has no Node`);
    return { whole, unregistered };
  });
}

async function release({ session, guard }: Holder, node: NodeHandle, unfinished: Fleet['marked']): Promise<void> {
  const newer = unfinished.find(({ marker }) => marker.serverId === node.serverId)?.marker;
  if (!newer && !node.marker) return;
  const markAgain = async (): Promise<void> => {
    const seen = await node.readNode();
    // The snapshot decides whether the Node's cordon is ours.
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
async function cordonAgain({ session, guard }: Holder, node: NodeHandle): Promise<void> {
  const cordon = async (): Promise<void> => {
    const [seen, { marker }] = [await node.readNode(), node];
    if (marker && seen && !seen.spec.unschedulable) await guard.cordon(node, () => ({ ...marker, cordonIsOurs: true }));
  };
  await runSteps([{ ...once('cordon', 'answer', cordon), optional: true }], stoppable(session, node.name));
}

/** The Node's status is as old as the snapshot until its kubelet reports again. */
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
