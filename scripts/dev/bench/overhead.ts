import { printProgress } from '../../cli/output/print.js';
import { withLab } from '../../demo/temporary-lab.js';
import { LARGER_TYPES, lengthOf } from './runs.js';
import type { SectionResult } from './section.js';
import { byHand, ratiosOf, type Round, tableOf, withApply } from './two-ways.js';

/** The lab's own `timeouts.poll`. */
const PAUSE_SECONDS = 0.1;

/** `apply` against the by-hand script where a server takes no time, so that only their own work counts. */
export async function benchOverhead(_scratch: string, small: boolean): Promise<SectionResult> {
  const perRun = small ? 1 : 4;
  const even = Array.from({ length: perRun }, (_, index) => 2 * index);
  const odd = even.map((index) => index + 1);
  // Two workers could not both be spared: the third keeps a place for Postgres.
  const workers = Math.max(3, 2 * perRun);
  const rounds: Round[] = [];
  await withLab({ layout: 'hcl', workers }, { onProgress: printProgress }, async (lab) => {
    // The two sides take turns at going first, and swap their nodes.
    for (const [index, type] of LARGER_TYPES.slice(0, small ? 1 : undefined).entries()) {
      const early = index % 2 === 0 ? undefined : await byHand(lab, type, even, PAUSE_SECONDS);
      const ours = await withApply(lab, type, early ? odd : even);
      rounds.push({ ours, theirs: early ?? (await byHand(lab, type, odd, PAUSE_SECONDS)) });
    }
  });
  return {
    tables: [tableOf(rounds)],
    targets: [{ name: 'whole run, apply / by hand', ratios: ratiosOf(rounds, lengthOf), bound: 'at most', limit: 1.5 }],
  };
}
