// A Node stays `Ready` for most of a minute after its kubelet dies. The time in its lease comes from another machine's
// clock, so only a change of that time counts.
import { SECOND } from '../../model/util/duration.js';
import { attempt } from '../fleet/reader.js';
import type { Session } from './session.js';

const DEFAULT_LEASE_SECONDS = 40;
/** How much of the lease's duration a renewal counts for. A kubelet renews after each quarter. */
const FRESH_PART = 0.75;
const ANSWER_LIMIT_MS = 5 * SECOND;

interface Look {
  readonly renewTime: string | undefined;
  readonly at: number;
  /** The lease was last renewed after this date, which is that of the look before the one that saw the change. */
  readonly renewedAfter: number | undefined;
}

/** Tells which kubelets are alive, from one look to the next. */
export class Heartbeats {
  private readonly looks = new Map<string, Look>();
  /** The kubelets that did not answer the last time, and the date since which they have not. */
  private readonly silentSince = new Map<string, number>();
  /** These may be behind a firewall, where each question would cost a timeout. They are not asked again. */
  private readonly timedOut = new Set<string>();

  constructor(private readonly session: Session) {}

  /** Whether the lease has been seen to move, and did so after that date. */
  hasMoved(nodeName: string, after = -Infinity): boolean {
    const renewedAfter = this.looks.get(nodeName)?.renewedAfter;
    return renewedAfter !== undefined && renewedAfter >= after;
  }

  /** Reads the lease, and returns whether it has moved lately. */
  async listen(nodeName: string): Promise<boolean> {
    const { kubernetes, clock, settings } = this.session;
    const at = clock.date();
    const { renewTime, leaseDurationSeconds = DEFAULT_LEASE_SECONDS } =
      (await kubernetes.nodeLease(nodeName))?.spec ?? {};
    const last = this.looks.get(nodeName);
    const renewedAfter = last && renewTime !== undefined && renewTime !== last.renewTime ? last.at : last?.renewedAfter;
    this.looks.set(nodeName, { renewTime, at, renewedAfter });
    const freshMs = Math.max(FRESH_PART * leaseDurationSeconds * SECOND, 2 * settings.timeouts.poll);
    return renewedAfter !== undefined && clock.date() - renewedAfter <= freshMs;
  }

  /** A kubelet that answers is alive. One that does not must have renewed its lease lately, and after it fell silent. */
  async isAlive(nodeName: string): Promise<boolean> {
    if (await this.answers(nodeName)) return true;
    return (await this.listen(nodeName)) && this.hasMoved(nodeName, this.silentSince.get(nodeName));
  }

  /** As `isAlive`, but the renewal must have come after that date, however long ago it is. */
  async wasAliveAfter(nodeName: string, date: number): Promise<boolean> {
    if (await this.answers(nodeName)) return true;
    await this.listen(nodeName);
    return this.hasMoved(nodeName, date) && this.hasMoved(nodeName, this.silentSince.get(nodeName));
  }

  private async answers(nodeName: string): Promise<boolean> {
    if (this.timedOut.has(nodeName)) return false;
    const { kubernetes, clock } = this.session;
    const askedAt = clock.now();
    const { problem } = await attempt(() => kubernetes.configz(nodeName, ANSWER_LIMIT_MS));
    if (problem === undefined) {
      this.silentSince.delete(nodeName);
      return true;
    }
    if (!this.silentSince.has(nodeName)) this.silentSince.set(nodeName, clock.date());
    // A timer may fire a little early.
    if (clock.now() - askedAt >= 0.9 * ANSWER_LIMIT_MS) this.timedOut.add(nodeName);
    return false;
  }
}
