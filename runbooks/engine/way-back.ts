// What follows a failure in a node's job. It ends by saying how the node stands, from fresh reads.
import { HetznerRefusal } from '../../clients/hetzner/transport.js';
import { apiIsReady } from '../../clients/kubernetes/port.js';
import { stopsApi } from '../../model/kube/etcd.js';
import { isReady } from '../../model/kube/objects.js';
import { Failure, messageOf, UsageError } from '../../model/util/errors.js';
import { LockLost } from '../exclusion/lock.js';
import { diagnose } from '../fleet/diagnostics.js';
import { attempt } from '../fleet/reader.js';
import { describeLostApi } from './lost-api.js';
import { afterLostLock } from './lost-lock.js';
import type { NodeHandle } from './node.js';
import { powerOn } from './power.js';
import type { Phase, Standing, WayBack, Work } from './procedure.js';
import { runSteps, StepTimeout } from './runner.js';
import { unstoppable } from './session.js';

export const RERUN = 'Remove the cause, then run this again.';
const NOTHING_RESET = 'Nothing was reset or restored.';

/** A failure whose message already says what state these nodes are in. */
export class NodeFailure extends Failure {
  constructor(
    readonly serverIds: readonly number[],
    message: string,
  ) {
    super(message);
  }
}

/** The node did not come back whole. It keeps its marker, which stops every other node, and only its server is started. */
export async function holdNode(work: Work, error: unknown): Promise<WayBack> {
  const { node } = work;
  const wasTried = error instanceof StepTimeout && error.step === 'power on';
  const { status } = await node.readServer().catch(() => node.server);
  return {
    steps: status === 'running' || wasTried ? [] : [{ ...powerOn(work, node), optional: true }],
    advice: `${NOTHING_RESET} Repair it (Hetzner's console shows its screen), then run this again.`,
    diagnose: true,
  };
}

export function mayStillGoOff({ guard, node }: Work): WayBack {
  const describe = ({ running, cordoned, marked, type }: Standing): string | false =>
    running &&
    cordoned &&
    marked &&
    !guard.lastSent(node, 'cut the power') &&
    `Its power was not cut, and it is still running as ${type}. It stays cordoned and marked, because it may yet go off.`;
  const advice = `Find out what is delaying the shutdown, then run this again; add --accept hard-poweroff to cut the power after the same wait. Or give up: k3s-rescale abort ${node.name}`;
  return { steps: [], describe, caveat: 'The guest was asked to shut down, and may yet go off.', advice };
}

/** Takes the phase's way back, and returns the error to end the run with. */
export async function recover(work: Work, phase: Phase, error: unknown): Promise<Failure> {
  const { session, guard, node } = work;
  const lines: (string | undefined)[] = [messageOf(error)];
  let ifItFails: string | undefined;
  const follow = async (choose: () => WayBack | Promise<WayBack>): Promise<WayBack> => {
    const wayBack = await choose();
    lines.push(wayBack.evidence);
    ({ ifItFails } = wayBack);
    await runSteps(wayBack.steps, { ...unstoppable(session, node.name), fence: guard.fence(node) });
    return wayBack;
  };
  const fallBack = async (cause: unknown): Promise<WayBack> => {
    if (cause !== error) lines.push(`Bringing it back failed too: ${messageOf(cause)}`, ifItFails);
    return cause instanceof LockLost ? afterLostLock(work) : follow(() => holdNode(work, cause)).catch(fallBack);
  };
  const wayBack = await (error instanceof LockLost
    ? fallBack(error)
    : follow(() => phase.wayBack(error)).catch(fallBack));

  const state = wayBack.epitaph ?? (await describe(node, wayBack));
  if (wayBack.diagnose) lines.push(...(await diagnose(session, node.seen)));
  const story = [...lines, state];
  const parts =
    wayBack.diagnose && (await tookApiWithIt(work))
      ? [describeLostApi(session, node.server), '\nWhat happened:', ...story, NOTHING_RESET]
      : [...story, wayBack.advice];
  const message = parts.filter(Boolean).join('\n');
  // Exit 2 says that nothing was changed.
  const isUntouched =
    work.wave.length === 1 && guard.sent.every(({ act }) => act === 'cordon' || act === 'uncordon') && !node.marker;
  return error instanceof UsageError && isUntouched
    ? new UsageError(message)
    : new NodeFailure([node.serverId], message);
}

async function tookApiWithIt({ session, guard, job, node }: Work): Promise<boolean> {
  if (job.removal) return false;
  const wentDown = node.target.marker?.shutdownAsked === true || guard.lastSent(node, 'shut down') !== undefined;
  if (!wentDown || !stopsApi(node.fleet.view, node.nodeName)) return false;
  return (await attempt(() => apiIsReady(session.kubernetes))).value === false;
}

async function describe(node: NodeHandle, wayBack: WayBack): Promise<string> {
  const [fromHetzner] = await Promise.allSettled([node.readServer()]);
  const [fromKubernetes] = await Promise.allSettled([node.readNode()]);
  const { name, type } = node;
  const { server, node: seen, marker } = node.seen;
  if (
    fromHetzner.status === 'rejected' &&
    fromHetzner.reason instanceof HetznerRefusal &&
    fromHetzner.reason.code === 'not_found'
  )
    return `The server of ${name} no longer exists.`;
  const running = server.status === 'running';
  const cordoned = seen?.spec.unschedulable === true;
  const ready = seen !== undefined && isReady(seen);
  const standing: Standing = {
    type,
    running,
    cordoned,
    marked: marker !== undefined,
    inService: running && ready && !cordoned,
  };
  const isKnown = fromHetzner.status === 'fulfilled' && fromKubernetes.status === 'fulfilled';
  const own = isKnown && wayBack.describe?.(standing);
  if (own) return own;

  const power = !running
    ? `${name} is ${server.status.toUpperCase()} as far as we know.`
    : fromHetzner.status === 'fulfilled'
      ? `${name} is running as ${type}.`
      : `Hetzner does not answer, so it is not known whether ${name} is running.`;
  const caveat = running && wayBack.caveat;
  if (fromKubernetes.status === 'rejected')
    return [power, 'Kubernetes does not answer; the node may still be cordoned and marked.', caveat]
      .filter(Boolean)
      .join(' ');
  const held = marker
    ? `It stays ${cordoned ? 'cordoned and ' : ''}marked, so no other node is touched.`
    : cordoned
      ? `It is cordoned, but has no marker from k3s-rescale. To remove the cordon: kubectl uncordon ${node.nodeName}`
      : 'It has no cordon or marker from k3s-rescale.';
  const health = ready || !running ? '' : seen ? 'Its Node is not Ready.' : 'Its Node has been deleted.';
  return [power, health, held, caveat].filter(Boolean).join(' ');
}
