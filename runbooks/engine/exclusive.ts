import { describePrecautions } from '../../model/kube/precautions.js';
import { Failure, messageOf, Unreachable } from '../../model/util/errors.js';
import { acquireLock, LockTaken } from '../exclusion/acquire.js';
import { LockLost } from '../exclusion/lock.js';
import { holdMaintenance, maintenanceAtWork, releaseMaintenance } from '../exclusion/maintenance.js';
import { attempt } from '../fleet/reader.js';
import type { Guard } from './guard.js';
import { reconcileJournal } from './journal.js';
import { removePrecautions } from './precautions.js';
import { askUntilAnswered, NotYet, once, runSteps, type Step, waitingOn } from './runner.js';
import { type Session, stoppable, unstoppable } from './session.js';

export interface Holder {
  readonly session: Session;
  readonly guard: Guard;
}

/**
 * Does the work as the cluster's only operator. kured and the upgrade controller are let go afterwards,
 * unless a node is still marked: they would take a second node down, or lift our cordon.
 */
export async function exclusively<T>(holder: Holder, command: string, work: () => Promise<T>): Promise<T> {
  const { session, guard } = holder;
  // A run that has started a server must not be stopped before it has learnt why the server was off.
  const options = guard.sent.length > 0 ? unstoppable(session) : stoppable(session);
  await askUntilAnswered('lock', 'answer', () => takeLock(holder, command, options.signal), options);
  let result: T;
  try {
    result = await work();
  } catch (error) {
    await letGo(holder).catch((cause: unknown) => session.emit({ type: 'notice', message: messageOf(cause) }));
    throw error;
  }
  await letGo(holder);
  return result;
}

const regaining = new WeakMap<Guard, Promise<boolean>>();

/**
 * Takes the lock again after it was lost, and says whether that worked. It waits a while for a run that holds it. The
 * nodes of a wave share one attempt and its lock, so that none releases the lock during another's repair.
 */
export function regainLock(holder: Holder): Promise<boolean> {
  const { session, guard } = holder;
  const take = (): Promise<void> =>
    lockForCleaningUp(holder).catch((error: unknown) => {
      throw error instanceof LockTaken ? new NotYet('another run holds the lock') : error;
    });
  const result =
    regaining.get(guard) ??
    attempt(() => askUntilAnswered('lock', 'answer', take, unstoppable(session)))
      .then(({ problem }) => problem === undefined)
      .finally(() => regaining.delete(guard));
  regaining.set(guard, result);
  return result;
}

function lockForCleaningUp(holder: Holder): Promise<void> {
  return requireLock(holder).catch((error: unknown) => {
    if (error instanceof LockLost) return takeLock(holder, 'cleaning up');
    throw error;
  });
}

export function requireLock({ guard }: Holder): Promise<void> {
  return guard.lock?.assertHeld() ?? Promise.reject(new LockLost('This run has no lock.'));
}

export function waitForMaintenance(session: Session): Promise<void> {
  const check: Step['check'] = async () => waitingOn(await maintenanceAtWork(session));
  return runSteps([{ name: 'wait for kured and upgrades', limit: 'maintenance', check }], stoppable(session));
}

export function holdOffMaintenance(holder: Holder): Promise<void> {
  const { session } = holder;
  const hold = async (): Promise<void> => {
    const atWork = await holdMaintenance(session, () => requireLock(holder));
    if (atWork.length > 0) throw new NotYet(atWork.join('; '));
  };
  return runSteps([once('hold off kured and upgrades', 'maintenance', hold)], stoppable(session));
}

async function takeLock({ session, guard }: Holder, command: string, signal?: AbortSignal): Promise<void> {
  const { operator, process } = session.workstation;
  const onWait = (message: string): void => session.emit({ type: 'notice', message });
  // A lock that seemed lost may still be ours. Unless it is released, it would look like another live run's.
  await guard.lock?.release();
  guard.lock = await acquireLock(session, { holder: `${operator} (pid ${process.pid}, ${command})`, onWait, signal });
}

async function letGo(holder: Holder): Promise<void> {
  const { session, guard } = holder;
  const permit = (): Promise<void> => requireLock(holder);
  const release = async (): Promise<void> => {
    try {
      // A run that has lost its lock still owes the release of its holds, unless another run is at work and will see to it.
      await lockForCleaningUp(holder);
      const isAnyMarked = await reconcileJournal(session, permit);
      if (!isAnyMarked) await releaseMaintenance(session, permit);
      const removed = describePrecautions(await removePrecautions(session, permit, isAnyMarked));
      if (removed) session.emit({ type: 'notice', message: `Removed what k3s-rescale had added: ${removed}.` });
      await guard.lock?.release();
    } catch (error) {
      // The marker keeps others out, and the Lease that we cannot reach is taken over by the next run.
      if (error instanceof LockTaken || (error instanceof Unreachable && hasStoppedControlPlane(guard))) return;
      throw error instanceof LockLost ? new NotYet(error.message) : error;
    }
  };
  try {
    await askUntilAnswered('unlock', 'answer', release, unstoppable(session));
  } catch (error) {
    await guard.lock?.release().catch(() => undefined);
    throw new Failure(
      `The lock, and any hold on kured and upgrades, may not have been released: ${messageOf(error)}\nThe next run takes both over and releases them, and removes any taint or second replica that k3s-rescale added.`,
    );
  } finally {
    guard.lock?.abandon();
  }
}

function hasStoppedControlPlane({ sent }: Guard): boolean {
  const last = sent.at(-1);
  return (
    last !== undefined && last.subject.isControlPlane && (last.act === 'shut down' || last.act === 'cut the power')
  );
}

/** Writes to the journal, once the lock is seen to be ours. */
export function record(run: Holder, write: () => Promise<void>): Promise<void> {
  return run.session.ask('journal', () => requireLock(run).then(write));
}
