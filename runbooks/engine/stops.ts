import type { Clock } from '../../clients/workstation/port.js';
import { SECOND } from '../../model/util/duration.js';

/** A smaller difference between the two clocks may be a correction of the date. */
const STOP_MS = 5 * SECOND;

/** The function that this returns says whether the process has been suspended since, as by a Ctrl-Z or a laptop's sleep. */
export function watchForStop(clock: Clock): () => boolean {
  const lead = (): number => clock.date() - clock.now();
  const before = lead();
  return () => lead() - before > STOP_MS;
}
