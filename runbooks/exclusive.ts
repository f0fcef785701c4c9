import type { Kubectl } from '../clients/kubernetes/kubectl.js';
import { Failure, messageOf } from '../model/util/errors.js';
import { isMarked } from '../model/stored/marker.js';
import { acquireLock } from './exclusion/acquire.js';
import type { Lock } from './exclusion/lock.js';
import { holdMaintenance, maintenanceAtWork, releaseMaintenance } from './exclusion/maintenance.js';
import { askUntilAnswered, type Look, runSteps, waitingOn } from './engine/runner.js';
import { ask, operator, type Session, stoppable, unstoppable } from './engine/session.js';

/**
 * Does the work as the cluster's only operator. kured and the upgrade controller are let go afterwards,
 * unless a node is still marked: they would take a second node down, or lift our cordon.
 */
export async function exclusively<T>(session: Session, command: string, work: (lock: Lock) => Promise<T>): Promise<T> {
  const { kubectl, emit, signal } = session;
  const holder = `${operator()} (pid ${process.pid}, ${command})`;
  const onWait = (message: string): void => emit({ type: 'notice', message });
  const lock = await ask(session, 'lock', () => acquireLock(kubectl, { holder, onWait, signal }));
  let result: T;
  try {
    result = await work(lock);
  } catch (error) {
    await letGo(session, lock).catch((cause: unknown) => onWait(messageOf(cause)));
    throw error;
  }
  await letGo(session, lock);
  return result;
}

export function waitForMaintenance(session: Session): Promise<void> {
  return untilIdle(session, 'wait for kured and upgrades', maintenanceAtWork);
}

export function holdOffMaintenance(session: Session): Promise<void> {
  return untilIdle(session, 'hold off kured and upgrades', holdMaintenance);
}

function untilIdle(session: Session, name: string, atWork: (kubectl: Kubectl) => Promise<string[]>): Promise<void> {
  const check = async (): Promise<Look> => waitingOn(await atWork(session.kubectl));
  return runSteps([{ name, limit: 'maintenance', check }], undefined, stoppable(session));
}

async function letGo(session: Session, lock: Lock): Promise<void> {
  const { kubectl } = session;
  if (!lock.isHeld) return;
  const release = async (): Promise<void> => {
    await lock.assertHeld();
    if (!(await kubectl.nodes()).some(isMarked)) await releaseMaintenance(kubectl);
    await lock.release();
  };
  try {
    await askUntilAnswered('unlock', 'answer', release, unstoppable(session));
  } catch (error) {
    await lock.release().catch(() => undefined);
    throw new Failure(
      `The lock, and any hold on kured and upgrades, may not have been released: ${messageOf(error)}\nThe next run takes both over and releases them.`,
    );
  }
}
