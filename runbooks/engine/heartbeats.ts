// A Node stays `Ready` for most of a minute after its kubelet dies. The time in its lease comes from another machine's
// clock, so only a change of that time counts.
import { SECOND } from '../../model/util/duration.js';
import { attempt } from '../fleet/reader.js';
import type { Session } from './session.js';

const DEFAULT_LEASE_SECONDS = 40;
/** How much of the lease's duration a renewal counts for. A kubelet renews after each quarter. */
const FRESH_PART = 0.75;

interface Look {
  readonly renewTime: string | undefined;
  readonly at: number;
  /** The lease was last renewed after this date, which is that of the look before the one that saw the change. */
  readonly renewedAfter: number | undefined;
}

/** Tells which kubelets are alive, from one look to the next. */
export class Heartbeats {
  private readonly looks = new Map<string, Look>();
  private readonly unanswered = new Set<string>();

  constructor(private readonly session: Session) {}

  /** Whether the lease has been seen to move since the first call for this Node. */
  hasMoved(nodeName: string): boolean {
    return this.looks.get(nodeName)?.renewedAfter !== undefined;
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

  /** A kubelet that answers is alive, with no wait for its lease. */
  async isAlive(nodeName: string): Promise<boolean> {
    return (await this.answers(nodeName)) || this.listen(nodeName);
  }

  /** Whether the lease has moved lately, and the kubelet answers now. */
  async renewsAndAnswers(nodeName: string): Promise<boolean> {
    return (await this.listen(nodeName)) && this.answers(nodeName);
  }

  /** One that does not may only be behind a firewall, where each question would cost a timeout. It is not asked again. */
  private async answers(nodeName: string): Promise<boolean> {
    if (this.unanswered.has(nodeName)) return false;
    const { problem } = await attempt(() => this.session.kubernetes.configz(nodeName));
    if (problem !== undefined) this.unanswered.add(nodeName);
    return problem === undefined;
  }
}
