import type { Census, LedgerEvent, Scene, Sighting } from './events.js';
import { summarise, type Summary } from './summary.js';

export interface LedgerReport {
  /** When the ledger was started, or last reset. */
  readonly since: string;
  readonly summary: Summary;
  readonly events: readonly LedgerEvent[];
}

/** An independent record of what happened in the lab. It does not judge, or know what k3s-rescale meant to do. */
export class Ledger {
  private events: LedgerEvent[] = [];
  private startedAt = performance.now();
  private first: Scene;
  private last: Scene;
  private census: Census;

  constructor(
    private readonly look: () => Scene,
    private readonly takeCensus: () => Census,
  ) {
    this.census = takeCensus();
    this.first = this.last = look();
  }

  reset(): void {
    this.events = [];
    this.census = this.takeCensus();
    this.startedAt = performance.now();
    this.first = this.last = this.look();
  }

  record(sighting: Sighting): void {
    this.append(sighting);
    if (sighting.type !== 'hetzner-request') this.lookAround();
  }

  /** Notes what has changed with no event of its own. */
  lookAround(): void {
    const [before, now] = [this.last, this.look()];
    this.last = now;
    if (now.nodesOut.join() !== before.nodesOut.join()) this.append({ type: 'nodes-out', nodes: now.nodesOut });
    if (now.servingWorkers !== before.servingWorkers)
      this.append({ type: 'serving-workers', count: now.servingWorkers });
    if (now.readyPostgres !== before.readyPostgres)
      this.append({ type: 'postgres-ready', instances: now.readyPostgres });
  }

  report(): LedgerReport {
    this.lookAround();
    const period = {
      census: this.census,
      first: this.first,
      last: this.last,
      lengthMs: Math.round(performance.now() - this.startedAt),
    };
    return { since: isoTime(this.startedAt), summary: summarise(this.events, period), events: this.events };
  }

  private append(sighting: Sighting): void {
    const now = performance.now();
    this.events.push({ at: isoTime(now), ms: Math.round(now - this.startedAt), ...sighting });
  }
}

function isoTime(monotonicMs: number): string {
  return new Date(performance.timeOrigin + monotonicMs).toISOString();
}
