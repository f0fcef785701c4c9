import { readK3sSetup } from '../../../clients/guest/k3s-setup.js';
import { type GuardedFile, guardedFiles } from '../../../clients/guest/kubelet-files.js';
import { Failure, messageOf, UsageError } from '../../../model/util/errors.js';
import type { HetznerServer } from '../../../model/hetzner/objects.js';
import { findControlPlanes } from '../../reach-api.js';
import { done, missing, runSteps, type Step, StepTimeout } from '../../engine/runner.js';
import { ask, hostOf, type Session, stoppable, unstoppable } from '../../engine/session.js';
import { Crashed, K3sWatch, staysUp } from './watch-k3s.js';

/** A node with a change that nobody has seen to be good. All of this works over SSH, with the API down. */
export interface Unproven {
  readonly session: Session;
  readonly name: string;
  readonly files: readonly GuardedFile[];
  readonly k3s: K3sWatch;
}

type Undoing = Unproven & { restored?: boolean; restarted?: boolean };

const ROLL_BACK: readonly Step<Undoing>[] = [
  {
    name: 'put the old file back',
    limit: 'answer',
    check: ({ restored }) => (restored ? done() : missing('the new file is in place')),
    async act(undoing) {
      for (const file of undoing.files) await file.restore();
      undoing.restored = true;
    },
  },
  {
    name: 'restart k3s',
    limit: 'boot',
    when: ({ restarted }) => !restarted,
    check: ({ restarted }) => (restarted ? done() : missing('k3s has not been restarted')),
    async act(undoing) {
      await undoing.k3s.restart(undoing.session.settings.timeouts.boot);
      undoing.restarted = true;
    },
  },
  staysUp,
  {
    name: 'drop the copy',
    limit: 'answer',
    async check({ files }) {
      for (const file of files) await file.release();
      return done();
    },
  },
];

/** `neverLoaded` says that the k3s process is older than the change, and need not be restarted. */
export async function rollBack(unproven: Unproven, { neverLoaded = false } = {}): Promise<void> {
  const { session, name, files } = unproven;
  try {
    await runSteps(ROLL_BACK, { ...unproven, restarted: neverLoaded }, unstoppable(session, name));
  } catch (error) {
    const copies = files.map(({ path, copy }) => `${copy} holds the old ${path}, and is empty if there was none.`);
    throw new Failure(
      [`Rolling ${name} back failed: ${messageOf(error)}`, ...copies, 'Remove the cause, then run this again.'].join(
        '\n',
      ),
    );
  }
}

export async function findUnproven(session: Session, server: HetznerServer): Promise<Unproven | undefined> {
  const host = server.status === 'running' ? hostOf(session, server) : undefined;
  if (!host) return undefined;
  const setup = await readK3sSetup(host);
  const files = await guardedFiles(host, setup);
  const k3s = new K3sWatch(host, setup.role, session.settings.timeouts.staysUp);
  return files.length === 0 ? undefined : { session, name: server.name, files, k3s };
}

/** Rolls back what a killed run left on this server, if k3s does not stay up with it. Returns whether it did. */
export async function rescue(session: Session, server: HetznerServer): Promise<boolean> {
  const unproven = await findUnproven(session, server).catch((error: unknown) => {
    // The preflight names a node that SSH does not reach.
    if (error instanceof UsageError || !(error instanceof Failure)) throw error;
  });
  if (!unproven) return false;
  try {
    await runSteps([staysUp], unproven, stoppable(session, server.name));
    return false;
  } catch (error) {
    if (!(error instanceof Crashed || error instanceof StepTimeout)) throw error;
  }
  await session.confirm(
    `k3s does not stay up on ${server.name}, where an earlier run changed its settings. Put the old ones back?`,
  );
  await rollBack(unproven);
  return true;
}

/**
 * Lock and marker are behind the API, which a bad file on a control plane takes down. An API that answers is no reason
 * to skip this: in a crash loop it does so for some seconds at a time. Returns the ids of those rolled back.
 */
export async function rescueControlPlanes(session: Session): Promise<number[]> {
  const servers = await ask(session, 'find the control planes', async () =>
    Promise.all((await findControlPlanes(session)).map((id) => session.hetzner.server(id))),
  );
  const rescued: number[] = [];
  for (const server of servers) if (await rescue(session, server)) rescued.push(server.id);
  return rescued;
}
