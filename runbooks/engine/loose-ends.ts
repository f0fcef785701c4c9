// Before the lock is released: servers that this run, or an earlier one, would otherwise leave in the wrong power state.
import { finishingCommand, type Marker } from '../../model/stored/marker.js';
import { formatDuration } from '../../model/util/duration.js';
import { Failure, UsageError, withoutNothingChanged } from '../../model/util/errors.js';
import { readBareFleet } from '../fleet/read.js';
import { attempt } from '../fleet/reader.js';
import { isSelected } from '../fleet/select.js';
import type { Guard } from './guard.js';
import { NodeHandle } from './node.js';
import { noApplyAtWork, powerOn, shutDown } from './power.js';
import { handsBack, type Procedure, type Run } from './procedure.js';
import { askUntilAnswered, runSteps, type Step } from './runner.js';
import { type Session, unstoppable } from './session.js';

interface Ending {
  readonly failed: boolean;
  /** The servers whose way back has been taken already. */
  readonly recovered?: readonly number[];
}

/** Returns a sentence for each server that it switched, or could not. It needs neither a configuration nor SSH. */
export async function tieUpLooseEnds(run: Run, procedure: Procedure, { failed, recovered }: Ending): Promise<string[]> {
  const { session, guard, request } = run;
  if (!failed && !guard.sent.some(({ unlocked }) => unlocked)) return [];
  const unreached = procedure.leaves === 'handed-over' && recovered === undefined ? stillHandedOver(run) : [];
  if (guard.lock?.signal.aborted !== false) return failed ? unreached : [];
  const quietly = { ...unstoppable(session), emit: (): void => undefined };
  const { value: fleet } = await attempt(() =>
    askUntilAnswered('read the cluster', 'answer', () => readBareFleet(session), quietly),
  );
  if (!fleet) return failed ? unreached : [];
  const lines: string[] = [];
  for (const target of fleet.nodes) {
    const { marker, server } = target;
    const weShutItDown = guard.lastSent({ serverId: server.id }, 'shut down') !== undefined;
    // A server whose Node or etcd member is gone would come back as a stranger, or as a cluster of its own.
    if (marker?.removal && (!target.node || target.role === 'control-plane')) continue;
    // A hand-over that fails is taken back, also if somebody has removed its marker.
    if (!(marker?.shutdownAsked === true || (weShutItDown && procedure.leaves === 'handed-over'))) continue;
    const node = new NodeHandle(session, fleet, target);
    const isOurs = weShutItDown || (handsBack(procedure) && isSelected(target, request));
    const isRunning = server.status === 'running' && !server.locked;
    if (marker?.command === 'prepare' && !isOurs) {
      const weStartedIt = guard.lastSent(node, 'power on', 'undo the shutdown') !== undefined;
      if (isRunning && weStartedIt && node.type !== marker.to.type) lines.push(await turnOffAgain(run, node, marker));
    } else if (failed && !isRunning && !recovered?.includes(node.serverId)) {
      lines.push(await start(run, node));
    }
  }
  return lines;
}

/** A failed node's state is read before the clean-up, which can take minutes if it gets no answer or starts a server. */
export function ageOfReport({ clock, settings }: Session, reportedAt: number): string[] {
  const age = clock.now() - reportedAt;
  if (age <= settings.timeouts.answer) return [];
  return [`The state given above was read ${formatDuration(age)} ago. To read it again, run "k3s-rescale status".`];
}

/** Adds the loose ends to an error. A refusal says that nothing was changed; whether that is true, only the guard knows. */
export function withWhatWasDone(error: unknown, { sent }: Guard, looseEnds: readonly string[]): unknown {
  if (!(error instanceof Error)) return error;
  const early = sent
    .filter(({ unlocked }) => unlocked)
    .map(({ act, subject: { name } }) =>
      act === 'power on'
        ? `The Kubernetes API was down, so this run powered on ${name}.`
        : `This run put the old settings back on ${name}, and restarted its k3s.`,
    );
  const cause = sent.length > 0 ? withoutNothingChanged(error.message) : error.message;
  const truthful = [cause, ...new Set([...early, ...looseEnds])].join('\n');
  if (truthful === error.message) return error;
  // Exit 2 says that nothing was changed, too.
  if (error instanceof UsageError && sent.length > 0) return new Failure(truthful);
  error.message = truthful;
  return error;
}

/** Without the lock and the API, a hand-over cannot be taken back. The operator must at least hear of it. */
function stillHandedOver({ guard }: Run): string[] {
  const name = guard.sent.findLast(({ act }) => act === 'shut down')?.subject.name;
  return name === undefined
    ? []
    : [`This run turned ${name} off, and has not started it. To go back: k3s-rescale abort ${name}`];
}

/**
 * Shuts down a prepared server that this run started in order to read the journal. The deploy that it waits for would
 * cut its power.
 */
async function turnOffAgain(run: Run, node: NodeHandle, { by }: Marker): Promise<string> {
  const { name } = node;
  const fact = `"prepare" by ${by} had turned ${name} off for a deploy`;
  const problem = await problemWith(run, node, () => Promise.resolve(), [shutDown(run, node)]);
  return problem === undefined
    ? `${fact}, so it was shut down again. Deploy, then run "k3s-rescale finish ${name}".`
    : `${fact}, and shutting it down again failed: ${problem}\nA deploy now would cut its power. First run "k3s-rescale prepare ${name}" again.`;
}

async function start(run: Run, node: NodeHandle): Promise<string> {
  const { name } = node;
  const ask = (): Promise<void> => run.session.confirm(`This run cannot go on, and ${name} was left off. Power it on?`);
  const problem = await problemWith(run, node, ask, [noApplyAtWork(run, node), powerOn(run, node)]);
  if (problem !== undefined) {
    const command = node.marker ? finishingCommand(node.marker, name) : `abort ${name}`;
    return `${name} was left off, and it is still off: ${problem}\nTo bring it back, run "k3s-rescale ${command}".`;
  }
  const how = run.guard.lastSent(node, 'power on') ? 'was powered on' : 'is running again';
  const next = node.marker ? ` It is still marked: run this again, or "k3s-rescale abort ${name}".` : '';
  return `${name}, which was left off, ${how}.${next}`;
}

async function problemWith(
  { session, guard }: Run,
  node: NodeHandle,
  ask: () => Promise<void>,
  steps: Step[],
): Promise<string | undefined> {
  try {
    await ask();
    await runSteps(steps, { ...unstoppable(session, node.name), fence: guard.fence(node) });
    return undefined;
  } catch (error) {
    if (error instanceof Failure) return error.message;
    throw error;
  }
}
