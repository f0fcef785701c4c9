// Runs the phases of the nodes that go out together. Most waves have one node.
import { Failure, messageOf } from '../../model/util/errors.js';
import { LockLost } from '../exclusion/lock.js';
import type { Emit } from './events.js';
import type { Arrival, Phase, Run, Work } from './procedure.js';
import { type RunnerOptions, runSteps } from './runner.js';
import { stoppable, unstoppable } from './session.js';
import { NodeFailure, recover } from './way-back.js';

export interface Turn {
  readonly work: Work;
  /** Within a wave, those that are taken `together` come first, and have the same steps. */
  readonly phases: readonly Phase[];
  readonly onFailure: () => Promise<void>;
  /** It is given the time at which each step ended, by the step's name. */
  readonly onDone: (ends: ReadonlyMap<string, number>) => Promise<void>;
}

type Member = Turn & { readonly ends: Map<string, number> };

/** Before it throws, every node that failed has taken its way back. */
export async function runWave(turns: readonly Turn[]): Promise<void> {
  const members = turns.map((turn): Member => ({ ...turn, ends: new Map() }));
  const shared = turns.length > 1 ? (turns[0]?.phases.filter(({ together }) => together).length ?? 0) : 0;
  for (let index = 0; index < shared; index++) {
    const causes = await inLockstep(members, index);
    const [culprit, cause] = [...causes][0] ?? [];
    if (!culprit) continue;
    const byAnother =
      cause instanceof LockLost ? cause : new Failure(`The wave ends, because of ${culprit.work.node.name}.`);
    const culpritsFirst = members.toSorted((a, b) => Number(causes.has(b)) - Number(causes.has(a)));
    await all(culpritsFirst.map((member) => fail(member, member.phases[index], causes.get(member) ?? byAnother)));
  }
  await all(
    members.map(async (member) => {
      for (const phase of member.phases.slice(shared)) {
        await runPhase(member, phase, phase.steps).catch((error: unknown) => fail(member, phase, error));
      }
      await member.onDone(member.ends);
    }),
  );
}

/** Returns what went wrong, for each node that failed. */
async function inLockstep(members: readonly Member[], index: number): Promise<Map<Member, unknown>> {
  const causes = new Map<Member, unknown>();
  const hasFailed = (): boolean => causes.size > 0;
  const steps = members[0]?.phases[index]?.steps ?? [];
  for (let at = 0; at < Math.max(steps.length, 1) && !hasFailed(); at++) {
    const take = async (member: Member): Promise<void> => {
      const phase = member.phases[index];
      if (!phase) return;
      await runPhase(member, phase, phase.steps.slice(at, at + 1)).catch((error: unknown) => causes.set(member, error));
    };
    if (steps[at]?.atOnce) await Promise.all(members.map(take));
    else for (const member of members) if (!hasFailed()) await take(member);
  }
  return causes;
}

async function runPhase({ work, ends }: Member, phase: Phase, steps: Phase['steps']): Promise<void> {
  const { session, guard, node } = work;
  const emit: Emit = (event) => {
    if (event.type === 'step-done') ends.set(event.step, session.clock.now());
    session.emit(event);
  };
  const options: RunnerOptions = {
    ...(phase.stoppable ? stoppable : unstoppable)(session, node.name),
    emit,
    fence: guard.fence(node),
  };
  // A phase with no steps is a point at which the run may stop.
  options.signal?.throwIfAborted();
  await runSteps(steps, options);
}

async function fail({ work, onFailure }: Member, phase: Phase | undefined, error: unknown): Promise<never> {
  try {
    throw phase ? await recover(work, phase, error) : error;
  } finally {
    await onFailure();
  }
}

/** Waits for all of them, and throws one error that tells of each node that failed. */
async function all(turns: readonly Promise<void>[]): Promise<void> {
  const outcomes = await Promise.allSettled(turns);
  const errors = outcomes.flatMap((outcome): unknown[] => (outcome.status === 'rejected' ? [outcome.reason] : []));
  if (errors.length === 0) return;
  if (errors.length === 1) throw errors[0];
  const lines = errors.flatMap((error) => messageOf(error).split('\n'));
  // Advice that all share is given once, at the end.
  const message = lines.filter((line, index) => line.startsWith(' ') || lines.lastIndexOf(line) === index).join('\n');
  throw new NodeFailure(
    errors.flatMap((error) => (error instanceof NodeFailure ? error.serverIds : [])),
    message,
  );
}

/** A new server takes no node out, so a failure has only its own creation to take back. */
export async function bringIn({ session, guard }: Run, { name, steps, wayBack }: Arrival): Promise<void> {
  const fence = guard.fence({ name, serverId: 0, isControlPlane: false });
  try {
    await runSteps(steps, { ...stoppable(session, name), fence });
  } catch (error) {
    const back = wayBack();
    const lines = [messageOf(error)];
    await runSteps(back.steps, { ...unstoppable(session, name), fence }).catch((cause: unknown) => {
      lines.push(`Undoing that failed too: ${messageOf(cause)}`);
    });
    throw new NodeFailure([], [...lines, back.describe()].join('\n'));
  }
}
