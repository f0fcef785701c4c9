import { Conflict, NotFound } from '../../clients/kubernetes/kubectl-errors.js';
import type { Lease } from '../../model/kube/objects.js';
import { SECOND } from '../../model/util/duration.js';
import { Failure, Unreachable } from '../../model/util/errors.js';
import { type Claim, holderOf, isHeldBy, type LockAccess, writeLease } from './lease.js';

export interface LockTiming {
  /** A Lease that stays unchanged for this long has lost its holder. */
  readonly durationSeconds: number;
  readonly renewMs: number;
  /** The pause between two reads of another run's Lease, and after a failed renewal. */
  readonly pollMs: number;
}

export class LockLost extends Failure {}

/** The Lease, once it is ours. It is renewed in the background until `release` or `abandon`. */
export class Lock {
  readonly #access: LockAccess;
  readonly #claim: Claim;
  readonly #timing: LockTiming;
  readonly #over = new AbortController();
  #lease: Lease;
  #renewal: Promise<void> | undefined;
  #lastAwake: number;
  #asleepSince: number | undefined;
  #stops = 0;

  constructor(access: LockAccess, claim: Claim, lease: Lease, timing: LockTiming) {
    this.#access = access;
    this.#claim = claim;
    this.#lease = lease;
    this.#timing = timing;
    this.#lastAwake = access.clock.date();
    void this.#keepRenewing();
  }

  /** Aborted, with a `LockLost`, once the lock is released or known to be lost. */
  get signal(): AbortSignal {
    return this.#over.signal;
  }

  /**
   * When this process was suspended for long enough to lose the lock, if no renewal has succeeded since. Without a
   * suspension, an API that does not answer us has not let anybody else take the lock either.
   */
  get asleepSince(): number | undefined {
    this.#noteAwake();
    return this.#asleepSince;
  }

  /**
   * Verifies that the lock is ours by renewing it. Throws `LockLost`, or `Unreachable` if that cannot be determined.
   */
  async assertHeld(): Promise<void> {
    do {
      this.signal.throwIfAborted();
      await (this.#renewal ??= this.#renew().finally(() => (this.#renewal = undefined)));
    } while (this.asleepSince !== undefined);
  }

  /** Deletes the Lease if it is still ours. After `Unreachable` it can be called again. */
  async release(): Promise<void> {
    this.abandon();
    await this.#renewal?.catch(() => undefined);
    await this.#change((lease) => this.#access.kubernetes.deleteLock(lease)).catch((error: unknown) => {
      if (!(error instanceof LockLost)) throw error;
    });
  }

  /** Stops renewing, and leaves the Lease for the next run to take over. */
  abandon(): void {
    this.#over.abort(new LockLost('This run has released its lock.'));
  }

  /**
   * A failure in the background is not lost, because `assertHeld` runs into it again. An API outage alone never ends
   * the lock.
   */
  async #keepRenewing(): Promise<void> {
    const { renewMs, pollMs } = this.#timing;
    for (let pause = renewMs; !this.signal.aborted;) {
      pause = await this.#access.clock
        .sleep(pause, this.signal)
        .then(() => this.assertHeld())
        .then(
          () => renewMs,
          () => pollMs,
        );
    }
  }

  async #renew(): Promise<void> {
    this.#noteAwake();
    const stops = this.#stops;
    try {
      this.#lease = await this.#change((lease) => writeLease(this.#access, this.#claim, lease));
    } catch (error) {
      if (error instanceof LockLost) this.#over.abort(error);
      throw error;
    } finally {
      this.#noteAwake();
    }
    // A reply from before this process was suspended says nothing about the present.
    if (this.#stops === stops) this.#asleepSince = undefined;
  }

  /** The limit is above a request's own, and below the time after which another run takes the lock over. */
  #noteAwake(): void {
    const now = this.#access.clock.date();
    const limitMs = 0.75 * this.#timing.durationSeconds * SECOND;
    if (now - this.#lastAwake > limitMs) {
      this.#asleepSince ??= this.#lastAwake;
      this.#stops++;
    }
    this.#lastAwake = now;
  }

  /** A conflict does not always mean another run: a renewal whose reply was lost also changes the resourceVersion. */
  async #change<Result>(write: (lease: Lease) => Promise<Result>): Promise<Result> {
    for (let attempt = 0; attempt < 3; attempt++) {
      try {
        return await write(this.#lease);
      } catch (error) {
        if (!(error instanceof Conflict || error instanceof NotFound)) throw error;
      }
      const lease = await this.#access.kubernetes.readLock();
      if (!lease || !isHeldBy(lease, this.#claim)) {
        const fate = lease ? `is now held by ${holderOf(lease)}` : 'was deleted, or taken over and released';
        throw new LockLost(`This run's lock (Lease kube-system/k3s-rescale) ${fate}.`);
      }
      this.#lease = lease;
    }
    throw new Unreachable('Lease kube-system/k3s-rescale keeps changing, although this run still holds it.');
  }
}
