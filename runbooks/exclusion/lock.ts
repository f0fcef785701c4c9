import { Conflict, type Kubectl, NotFound } from '../../clients/kubernetes/kubectl.js';
import { Failure, Unreachable } from '../../model/util/errors.js';
import type { Lease } from '../../model/kube/objects.js';
import { type Claim, deleteLease, holderOf, isHeldBy, readLease, writeLease } from './lease.js';

export interface LockTiming {
  /** A Lease that stays unchanged for this long has lost its holder. */
  readonly durationSeconds: number;
  readonly renewMs: number;
  /** The pause between two looks at another's Lease, and after a renewal that failed. */
  readonly pollMs: number;
}

export class LockLost extends Failure {}

/** The Lease, once it is ours. It is renewed in the background until `release`. */
export class Lock {
  readonly #kubectl: Kubectl;
  readonly #claim: Claim;
  readonly #timing: LockTiming;
  #lease: Lease;
  #ended: LockLost | undefined;
  #timer: NodeJS.Timeout | undefined;
  #renewal: Promise<void> | undefined;

  constructor(kubectl: Kubectl, claim: Claim, lease: Lease, timing: LockTiming) {
    this.#kubectl = kubectl;
    this.#claim = claim;
    this.#lease = lease;
    this.#timing = timing;
    this.#renewIn(timing.renewMs);
  }

  /** False once it is released, or known to be lost. */
  get isHeld(): boolean {
    return this.#ended === undefined;
  }

  /** Proves that the lock is ours by renewing it. Throws `LockLost`, or `Unreachable` if there is no telling. */
  async assertHeld(): Promise<void> {
    if (this.#ended) throw this.#ended;
    await (this.#renewal ??= this.#renew());
  }

  /** Deletes the Lease if it is still ours. After `Unreachable` it can be called again. */
  async release(): Promise<void> {
    this.#ended ??= new LockLost('This run has released its lock.');
    clearTimeout(this.#timer);
    await this.#renewal?.catch(() => undefined);
    await this.#change((lease) => deleteLease(this.#kubectl, lease)).catch((error: unknown) => {
      if (!(error instanceof LockLost)) throw error;
    });
  }

  async #renew(): Promise<void> {
    let pause = this.#timing.pollMs;
    try {
      this.#lease = await this.#change((lease) => writeLease(this.#kubectl, this.#claim, lease));
      pause = this.#timing.renewMs;
    } catch (error) {
      if (error instanceof LockLost) this.#ended = error;
      throw error;
    } finally {
      this.#renewal = undefined;
      this.#renewIn(pause);
    }
  }

  /** A failure in the background is not lost: `assertHeld` meets it again. Time without an API never ends the lock. */
  #renewIn(milliseconds: number): void {
    clearTimeout(this.#timer);
    if (this.#ended) return;
    this.#timer = setTimeout(() => void this.assertHeld().catch(() => undefined), milliseconds).unref();
  }

  /** A conflict need not be a rival: a renewal whose reply was lost has moved the resourceVersion too. */
  async #change<Result>(write: (lease: Lease) => Promise<Result>): Promise<Result> {
    for (let attempt = 0; attempt < 3; attempt++) {
      try {
        return await write(this.#lease);
      } catch (error) {
        if (!(error instanceof Conflict || error instanceof NotFound)) throw error;
      }
      const lease = await readLease(this.#kubectl);
      if (!lease || !isHeldBy(lease, this.#claim)) {
        const fate = lease ? `is now held by ${holderOf(lease)}` : 'was deleted';
        throw new LockLost(
          `This run's lock (Lease kube-system/k3s-rescale) ${fate}. Once no other run is at work, run this again.`,
        );
      }
      this.#lease = lease;
    }
    throw new Unreachable('Lease kube-system/k3s-rescale keeps changing, although this run still holds it.');
  }
}
