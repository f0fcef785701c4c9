// All of this works over SSH, with the API down.
import type { GuardedFile } from '../../../clients/guest/kubelet-files.js';
import type { HetznerServer } from '../../../model/hetzner/objects.js';
import { Failure, messageOf, UsageError } from '../../../model/util/errors.js';
import type { ServerRef } from '../../engine/node.js';
import type { Run } from '../../engine/procedure.js';
import { once, runSteps, type Step, StepTimeout } from '../../engine/runner.js';
import { type Session, stoppable, unstoppable } from '../../engine/session.js';
import { RERUN } from '../../engine/way-back.js';
import { findControlPlanes } from '../../fleet/control-planes.js';
import { hostOf } from '../../fleet/guests.js';
import { Crashed, K3sWatch } from './watch-k3s.js';

/** A change on a node that has not been verified yet. */
export interface Unproven {
  readonly files: readonly GuardedFile[];
  readonly k3s: K3sWatch;
}

/** `neverLoaded` says that the k3s process is older than the change, and need not be restarted. */
export function rollBack(
  { guard }: Run,
  server: ServerRef,
  { files, k3s }: Unproven,
  { neverLoaded = false } = {},
): Step[] {
  const eachFile = (action: (file: GuardedFile) => Promise<void>) => async (): Promise<void> => {
    for (const file of files) await action(file);
  };
  return [
    once(
      'put the old file back',
      'answer',
      eachFile((file) => file.restore()),
    ),
    { ...once('restart k3s', 'boot', () => k3s.restart(guard, 'revive k3s', server)), when: () => !neverLoaded },
    k3s.staysUp(),
    once(
      'drop the copy',
      'answer',
      eachFile((file) => file.release()),
    ),
  ];
}

/** For when rolling back has failed. */
export function whereTheCopiesAre({ files }: Unproven): string {
  return files.map(({ path, copy }) => `${copy} holds the old ${path}, and is empty if there was none.`).join('\n');
}

/** The files whose change an earlier run did not finish: our drop-in, or the one that kube-hetzner writes. */
export async function findUnproven(session: Session, server: HetznerServer): Promise<Unproven | undefined> {
  const host = server.status === 'running' ? hostOf(session, server) : undefined;
  if (!host) return undefined;
  const setup = await host.readSetup();
  const candidates = [host.dropIn(setup), host.moduleFile(setup)];
  const guarded = await Promise.all(candidates.map((file) => file.isGuarded()));
  const files = candidates.filter((_, index) => guarded[index]);
  return files.length === 0 ? undefined : { files, k3s: new K3sWatch(session, host, setup.role) };
}

/** What a killed run left on this server, if k3s does not stay up with it. It only reads. */
export async function findCrashing(session: Session, server: HetznerServer): Promise<Unproven | undefined> {
  const unproven = await findUnproven(session, server).catch((error: unknown) => {
    // The preflight names a node that SSH does not reach.
    if (error instanceof UsageError || !(error instanceof Failure)) throw error;
  });
  if (!unproven) return undefined;
  try {
    await runSteps([unproven.k3s.staysUp()], stoppable(session, server.name));
    return undefined;
  } catch (error) {
    if (error instanceof Crashed || error instanceof StepTimeout) return unproven;
    throw error;
  }
}

export function askToRollBack(name: string): string {
  return `k3s does not stay up on ${name}, where an earlier run changed its settings. Put the old ones back?`;
}

/**
 * The lock and the marker are stored behind the API, which a bad file on a control plane takes down. This runs even if
 * the API answers, because in a crash loop it does so for a few seconds at a time.
 */
export async function rescueControlPlanes(run: Run): Promise<void> {
  const { session } = run;
  for (const server of await session.ask('find the control planes', () => findControlPlanes(session))) {
    const { name, id: serverId } = server;
    const unproven = await findCrashing(session, server);
    if (!unproven) continue;
    await session.confirm(askToRollBack(name));
    await runSteps(rollBack(run, { name, serverId, isControlPlane: true }, unproven), unstoppable(session, name)).catch(
      (error: unknown) => {
        throw new Failure(
          [`Rolling ${name} back failed: ${messageOf(error)}`, whereTheCopiesAre(unproven), RERUN].join('\n'),
        );
      },
    );
  }
}
