import { Failure, messageOf, UsageError } from '../../../model/util/errors.js';
import { isBusy } from '../../../model/hetzner/objects.js';
import { afterUncordonHooks } from '../../operator/steps.js';
import { diagnose } from '../../diagnostics.js';
import { workloadsHealthy } from '../../health-gate.js';
import { LockLost } from '../../exclusion/lock.js';
import { uncordon, unmark } from '../../marking.js';
import { powerOn } from '../../power.js';
import { askUntilAnswered, runSteps, StepTimeout } from '../../engine/runner.js';
import { unstoppable } from '../../engine/session.js';
import { BRING_BACK, SETTLE } from './procedure.js';
import type { Turn } from './turn.js';

/** A failure whose message already says what state the node is in. */
export class NodeFailure extends Failure {}

const RERUN = 'Remove the cause, then run this again.';

/** Something failed, or the operator stopped us, before the server was seen off. */
export async function afterFailureInService(turn: Turn, error: unknown): Promise<never> {
  const { session, name, job, times } = turn;
  if (error instanceof LockLost) throw stopped(error, `${name} is left to the run that has the lock now.`);
  // An earlier run, or this one, may have sent a shutdown that the guest has yet to act on.
  const mayGoOff = times.shutdown !== undefined || (job.work === 'resume' && job.target.marker?.shutdownAsked === true);
  if (mayGoOff) {
    const server = await turn.readServer().catch(() => undefined);
    const hasRestarted = times.shutdown === undefined && turn.guest && turn.guest.facts.bootId !== turn.before.bootId;
    if (server?.status !== 'running' || isBusy(server) || hasRestarted) return afterFailedChange(turn, error);
    throw stopped(
      error,
      `Its power was not cut, and it is still running as ${turn.type}. It stays cordoned and marked, because it may yet go off.`,
      `See what holds the guest, then run this again; add --accept hard-poweroff to cut the power after the same wait. Or give up: k3s-rescale abort ${name}`,
    );
  }

  try {
    await askUntilAnswered('look at the node', 'answer', () => turn.readNode(), unstoppable(session, name));
    if (turn.marker) await giveBack(turn);
  } catch (cause) {
    throw stopped(
      error,
      `The server was not touched, but ${name} may still be ${turn.marker?.cordonIsOurs === false ? '' : 'cordoned and '}marked: ${messageOf(cause)}`,
      RERUN,
    );
  }
  const undone = await undoEdit(turn);
  const cordon =
    times.cordoned === undefined && !job.target.marker ? 'the node was not cordoned' : 'our cordon is lifted';
  if (error instanceof UsageError) throw new UsageError(`${error.message}\n${name} was not touched.${undone}`);
  throw stopped(
    error,
    `${name} is in service as ${turn.type}: the server was not touched, and ${cordon}.${undone}`,
    RERUN,
  );
}

/** The server is off, or Hetzner is at work on it. It goes back into service at whatever type it has. */
export async function afterFailedChange(turn: Turn, error: unknown): Promise<never> {
  const { session, name, job } = turn;
  try {
    await runSteps(BRING_BACK, turn, unstoppable(session, name));
    turn.times.uncordoned = performance.now();
    await runSteps(SETTLE, turn, unstoppable(session, name));
  } catch (cause) {
    return afterFailedReturn(
      turn,
      new Failure(`${messageOf(error)}\nBringing it back failed too: ${messageOf(cause)}`),
    );
  }
  const differs = turn.type === job.to ? '' : ` The configuration says ${job.to}, so config and server differ.`;
  throw stopped(
    error,
    `${name} is running, verified and back in service as ${turn.type}.${differs}`,
    differs && `${RERUN} Or put ${turn.type} back in the configuration.`,
  );
}

/** The node did not come back whole, or the workloads did not. It keeps its marker, which stops every other node. */
export async function afterFailedReturn(turn: Turn, error: unknown): Promise<never> {
  const { session, name, nodeName } = turn;
  await Promise.allSettled([turn.readServer(), turn.readNode()]);
  const powerOnFailed = error instanceof StepTimeout && error.step === powerOn.name;
  const wasOff = turn.server.status === 'off';
  if (wasOff && !powerOnFailed) await runSteps([powerOn], turn, unstoppable(session, name)).catch(() => undefined);

  const { server, marker, node, type } = turn;
  if (marker && !wasOff && turn.times.uncordoned !== undefined) {
    throw stopped(
      error,
      `${name} is verified and in service as ${type}, but stays marked, so no other node is touched.`,
      `Run this again to finish, or "k3s-rescale abort ${name}" to stop waiting.`,
    );
  }
  const power =
    server.status === 'running' ? `is running as ${type}` : `is ${server.status.toUpperCase()} as far as we know`;
  const held = `It stays ${node.spec.unschedulable ? 'cordoned and ' : ''}marked, so no other node is touched.`;
  throw stopped(
    error,
    ...(await diagnose(session, { server, nodeName, role: turn.isControlPlane ? 'server' : 'agent' })),
    `${name} ${power}. ${marker ? held : 'It has no cordon or marker of ours.'} Nothing was reset or restored.`,
    "Mend it (Hetzner's console shows its screen), then run this again.",
  );
}

async function giveBack(turn: Turn): Promise<void> {
  const { session, name } = turn;
  const options = unstoppable(session, name);
  await runSteps([uncordon, afterUncordonHooks], turn, options);
  await waitBrieflyForWorkloads(turn);
  await runSteps([unmark], turn, options);
}

/** So that a prompt rerun does not take pods that are still starting for the normal state. It stops nothing. */
export async function waitBrieflyForWorkloads(turn: Turn): Promise<void> {
  const { session, name } = turn;
  await runSteps([{ ...workloadsHealthy, limit: 'answer' }], turn, unstoppable(session, name)).catch((error: unknown) =>
    session.emit({ type: 'notice', message: `Not waiting any longer. ${messageOf(error)}` }),
  );
}

async function undoEdit({ session: { project }, textBeforeEdit }: Turn): Promise<string> {
  if (textBeforeEdit === undefined || textBeforeEdit === project.clusterFile?.text) return '';
  try {
    await project.edit(textBeforeEdit);
    return ' Its edit of cluster.yaml is undone.';
  } catch (error) {
    return ` Its edit of cluster.yaml may remain: ${messageOf(error)}`;
  }
}

function stopped(error: unknown, ...lines: string[]): NodeFailure {
  return new NodeFailure([messageOf(error), ...lines].filter(Boolean).join('\n'));
}
