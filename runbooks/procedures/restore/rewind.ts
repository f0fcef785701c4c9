import { adviceAfterStop, Failure, messageOf } from '../../../model/util/errors.js';
import { askUntilAnswered, type RunnerOptions } from '../../engine/runner.js';
import { noteOldData, start } from './commands.js';
import { type KeptData, oldDataBeforeRestore, replacedData } from './old-data.js';
import { pathsOn } from './paths.js';
import { cleanUp, replaceData, stage, stopEverywhere } from './procedure.js';
import type { K3sServer } from './servers.js';
import * as steps from './steps.js';
import type { Restore } from './steps.js';

/**
 * Replaces etcd's data on every server. A signal can stop it until k3s is first stopped. An upload can take minutes, so
 * `lastLook` is called just before that point, and throws to cancel the restore.
 */
export async function rewind(
  restore: Restore,
  options: RunnerOptions,
  lastLook: () => Promise<void>,
): Promise<KeptData[]> {
  const { first, peers, apiOnly } = restore;
  const members = [first, ...peers];
  const everyone = [...apiOnly, ...peers, first];
  const toTheEnd = { ...options, signal: undefined };
  const [before, running] = await Promise.all([oldDataBeforeRestore(members), thoseRunning(everyone)]);
  const newlyKept = (): Promise<KeptData[]> => replacedData(members, before);
  // A peer that an earlier run has emptied needs its drop-in until it has joined, and no peer may start with its old data.
  const wasCutShort =
    (await newlyKept()).length > 0 ||
    members.some((server) => server.setup.files.some(({ path }) => path === pathsOn(server).dropIn));

  const callOff = async (error: unknown): Promise<never> => {
    if (wasCutShort) throw unfinished(error, await newlyKept().catch(() => []), options.signal);
    await cleanUp(restore, toTheEnd).catch(() => undefined);
    throw new Failure(`${messageOf(error)}\nk3s was not stopped, and its data was not touched.`);
  };
  try {
    await stage(restore, options);
    await steps.run(restore, first, noteOldData(first, JSON.stringify(before)));
    options.signal?.throwIfAborted();
  } catch (error) {
    return callOff(error);
  }

  const backOut = async (error: unknown): Promise<never> => {
    const outcomes: string[] = [];
    for (const server of running) {
      const outcome = await steps.run(restore, server, start(server)).then(
        () => `k3s is starting again on ${server.name}.`,
        (cause: unknown) => `k3s may be stopped on ${server.name}: ${messageOf(cause)}`,
      );
      outcomes.push(outcome);
    }
    await cleanUp(restore, toTheEnd).catch(() => undefined);
    throw new Failure([messageOf(error), 'The data was not replaced.', ...outcomes].join('\n'));
  };

  let hasBegun = false;
  const beforeAct = async (): Promise<void> => {
    if (!hasBegun) await lastLook();
    hasBegun = true;
  };
  await stopEverywhere(restore, { ...toTheEnd, fence: { beforeLook: () => undefined, beforeAct } }).catch(
    (error: unknown) => (hasBegun && !wasCutShort ? backOut(error) : callOff(error)),
  );
  try {
    await replaceData(restore, toTheEnd);
    const kept = await askUntilAnswered('find the replaced data', 'answer', newlyKept, toTheEnd);
    await cleanUp(restore, toTheEnd);
    return kept;
  } catch (error) {
    const kept = await newlyKept().catch(() => undefined);
    if (!(error instanceof steps.ResetRefused) || kept?.length !== 0 || wasCutShort)
      throw unfinished(error, kept ?? []);
    return backOut(error);
  }
}

async function thoseRunning(servers: readonly K3sServer[]): Promise<K3sServer[]> {
  const states = await Promise.all(servers.map((server) => server.guest.k3s('server').state()));
  return servers.filter((_, index) => states[index]?.activeState !== 'inactive');
}

function unfinished(error: unknown, kept: readonly KeptData[], signal?: AbortSignal): Failure {
  const message = [
    messageOf(error),
    'The restore is not finished, and the Kubernetes API may be down. Containers keep running.',
    ...kept.map(({ server, path }) => `The data from before is in ${server}:${path}`),
    'Remove the cause, then run the same command again: it starts over, and keeps what it replaces.',
  ].join('\n');
  return new Failure(adviceAfterStop(message, signal));
}
