import type { Clock } from '../../clients/workstation/port.js';
import { SECOND } from '../../model/util/duration.js';

const TICK_MS = 4 * SECOND;
/** A shorter gap between two ticks may be a busy machine. */
const STOP_MS = 10 * SECOND;

/**
 * Begins to watch for this process being stopped, as by a Ctrl-Z or a laptop's sleep. The function that it returns ends
 * the watch, and says whether that happened. Slow replies do not count, because the ticks go on meanwhile.
 */
export function watchForStop(clock: Clock): () => boolean {
  const over = new AbortController();
  let last = clock.date();
  let wasStopped = false;
  const look = (): boolean => {
    wasStopped ||= clock.date() - last > STOP_MS;
    last = clock.date();
    return wasStopped;
  };
  const tick = async (): Promise<void> => {
    while (!look()) await clock.sleep(TICK_MS, over.signal);
  };
  tick().catch(() => undefined);
  return () => {
    over.abort('over');
    return look();
  };
}
