import { Conflict, NotFound } from '../../clients/kubernetes/kubectl-errors.js';
import type { Lease } from '../../model/kube/objects.js';
import { MINUTE, SECOND } from '../../model/util/duration.js';
import { Failure, Unreachable } from '../../model/util/errors.js';
import { type Claim, fateOfHolder, holderOf, isHeldBy, type LockAccess, writeLease } from './lease.js';
import { Lock, type LockTiming } from './lock.js';

export interface LockOptions {
  /** What others are told: user, host, pid and command. It is stored in the cluster, so it must hold no secret. */
  readonly holder: string;
  readonly onWait?: (text: string) => void;
  readonly signal?: AbortSignal;
  readonly timing?: LockTiming;
}

/** Another run holds the lock, and is alive. */
export class LockTaken extends Failure {}

const TIMING: LockTiming = { durationSeconds: 20, renewMs: 5 * SECOND, pollMs: SECOND };
const GIVE_UP_MS = 3 * MINUTE;

/** Takes Lease kube-system/k3s-rescale, also from a holder that has died. */
export async function acquireLock(access: LockAccess, options: LockOptions): Promise<Lock> {
  const { kubernetes, clock, workstation } = access;
  const { holder, timing = TIMING } = options;
  const claim: Claim = {
    identity: workstation.uniqueId(),
    description: holder,
    durationSeconds: timing.durationSeconds,
  };
  const deadline = clock.now() + GIVE_UP_MS;
  let lease = await kubernetes.readLock();

  for (let attempt = 0; ; attempt++) {
    try {
      if (attempt > 0) lease = await kubernetes.readLock();
      // A write whose reply was lost may have succeeded.
      if (lease && isHeldBy(lease, claim)) return new Lock(access, claim, lease, timing);
      if (lease?.spec.holderIdentity) lease = await outwait(access, lease, { ...options, timing });
      return new Lock(access, claim, await writeLease(access, claim, lease), timing);
    } catch (error) {
      if (error instanceof Conflict) {
        // Whoever has just written it is alive, unless that was the last request of a process that was killed here.
        const winner = await kubernetes.readLock();
        const isAnothers = winner?.spec.holderIdentity && !isHeldBy(winner, claim);
        if (isAnothers && fateOfHolder(access, winner) !== 'dead') throw heldBy(winner);
      } else if (!(error instanceof Unreachable || error instanceof NotFound)) throw error;
      if (clock.now() > deadline) throw error;
      await clock.sleep(timing.pollMs, options.signal);
    }
  }
}

/** Who holds the lock, if anyone, for commands that only read. The holder may have died since its last renewal. */
export async function describeHolder(access: LockAccess): Promise<string | undefined> {
  const lease = await access.kubernetes.readLock();
  return !lease?.spec.holderIdentity || fateOfHolder(access, lease) === 'dead' ? undefined : holderOf(lease);
}

/**
 * Returns the Lease once its holder is known to be dead, or undefined if it was released. The times in the Lease come
 * from another machine's clock, so the only evidence is that it does not change while we watch. An API outage restarts
 * the watch.
 */
async function outwait(
  access: LockAccess,
  first: Lease,
  options: LockOptions & { timing: LockTiming },
): Promise<Lease | undefined> {
  const { kubernetes, clock } = access;
  const { timing, signal, onWait } = options;
  const fate = fateOfHolder(access, first);
  if (fate === 'dead') return first;
  if (fate === 'alive') throw heldBy(first);
  if (fate === 'suspended') throw heldBy(first, 'It is suspended on this machine: resume it with "fg", or kill it');

  const seconds = Math.min(first.spec.leaseDurationSeconds ?? timing.durationSeconds, MINUTE / SECOND);
  onWait?.(`the lock is held by ${holderOf(first)}; taking it over unless it is renewed within ${seconds}s`);
  for (let watched = 0; watched < seconds * SECOND;) {
    const start = clock.now();
    await clock.sleep(timing.pollMs, signal);
    const lease = await kubernetes.readLock();
    if (!lease?.spec.holderIdentity) return lease;
    if (lease.metadata.resourceVersion !== first.metadata.resourceVersion) throw heldBy(lease);
    // A slow read may have spanned an API outage, during which the holder could not renew.
    watched += Math.min(clock.now() - start, timing.renewMs);
  }
  return first;
}

function heldBy(lease: Lease, remedy = 'Wait for it to end, or stop it'): LockTaken {
  return new LockTaken(
    `Another run holds the lock on this cluster: ${holderOf(lease)}.\n` +
      `Nothing was changed. ${remedy}, then run this again.`,
  );
}
