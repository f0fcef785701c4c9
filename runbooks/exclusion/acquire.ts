import { randomUUID } from 'node:crypto';
import { Conflict, type Kubectl } from '../../clients/kubernetes/kubectl.js';
import { MINUTE, SECOND } from '../../model/util/duration.js';
import { Failure, Unreachable } from '../../model/util/errors.js';
import type { Lease } from '../../model/kube/objects.js';
import { pause } from '../pause.js';
import { type Claim, holderOf, isHeldBy, processOf, readLease, writeLease } from './lease.js';
import { Lock, type LockTiming } from './lock.js';
import { fateOf, thisProcess } from '../../clients/workstation/process.js';

export interface LockOptions {
  /** What others are told: user, host, pid and command. It is stored in the cluster, so it must hold no secret. */
  readonly holder: string;
  readonly onWait?: (text: string) => void;
  readonly signal?: AbortSignal;
  readonly timing?: LockTiming;
}

const TIMING: LockTiming = { durationSeconds: 20, renewMs: 5 * SECOND, pollMs: SECOND };
const GIVE_UP_MS = 3 * MINUTE;

/** Takes Lease kube-system/k3s-rescale, also from a holder that has died. A live holder is a `Failure` that names it. */
export async function acquireLock(kubectl: Kubectl, options: LockOptions): Promise<Lock> {
  const { holder, timing = TIMING } = options;
  const claim: Claim = {
    identity: randomUUID(),
    description: holder,
    process: thisProcess(),
    durationSeconds: timing.durationSeconds,
  };
  const deadline = performance.now() + GIVE_UP_MS;
  let lease = await readLease(kubectl);

  for (let attempt = 0; ; attempt++) {
    try {
      if (attempt > 0) lease = await readLease(kubectl);
      // A write whose reply was lost may have succeeded.
      if (lease && isHeldBy(lease, claim)) return new Lock(kubectl, claim, lease, timing);
      if (lease?.spec.holderIdentity) lease = await outwait(kubectl, lease, { ...options, timing });
      return new Lock(kubectl, claim, await writeLease(kubectl, claim, lease), timing);
    } catch (error) {
      if (error instanceof Conflict) {
        // Whoever has just written it is alive.
        const winner = await readLease(kubectl);
        if (winner?.spec.holderIdentity && !isHeldBy(winner, claim)) throw heldBy(winner);
      } else if (!(error instanceof Unreachable)) throw error;
      if (performance.now() > deadline) throw error;
      await pause(timing.pollMs, options.signal);
    }
  }
}

/** Who holds the lock, if anyone, for commands that only read. The holder may have died since its last renewal. */
export async function describeHolder(kubectl: Kubectl): Promise<string | undefined> {
  const lease = await readLease(kubectl);
  if (!lease?.spec.holderIdentity) return undefined;
  const process = processOf(lease);
  return process && fateOf(process) === 'dead' ? undefined : holderOf(lease);
}

/**
 * Returns the Lease once its holder is known to be dead, or undefined if it was released. The times in the Lease come
 * from another machine's clock, so the only evidence is that we watched it not change. An API gap starts that afresh.
 */
async function outwait(
  kubectl: Kubectl,
  first: Lease,
  options: LockOptions & { timing: LockTiming },
): Promise<Lease | undefined> {
  const { timing, signal, onWait } = options;
  const process = processOf(first);
  const fate = process ? fateOf(process) : 'unknown';
  if (fate === 'dead') return first;
  if (fate === 'alive') throw heldBy(first);

  const seconds = Math.min(first.spec.leaseDurationSeconds ?? timing.durationSeconds, MINUTE / SECOND);
  onWait?.(`the lock is held by ${holderOf(first)}; taking it over unless it is renewed within ${seconds}s`);
  for (let watched = 0; watched < seconds * SECOND;) {
    const start = performance.now();
    await pause(timing.pollMs, signal);
    const lease = await readLease(kubectl);
    if (!lease?.spec.holderIdentity) return lease;
    if (lease.metadata.resourceVersion !== first.metadata.resourceVersion) throw heldBy(lease);
    // A look that took long may have spanned a gap, in which the holder could not renew.
    watched += Math.min(performance.now() - start, timing.renewMs);
  }
  return first;
}

function heldBy(lease: Lease): Failure {
  return new Failure(
    `Another run holds the lock on this cluster: ${holderOf(lease)}.\n` +
      'Nothing was changed. Wait for it to end, or stop it, then run this again.',
  );
}
