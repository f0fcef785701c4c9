import { expect, test } from 'vitest';
import { explain, playBatch } from '../../../simulation/batch.js';

const AT_A_TIME = 250;

/** The seeds are spread over files, so that each core gets some. */
export function testSeeds(first: number, last: number): void {
  const batches = Array.from({ length: (last - first + 1) / AT_A_TIME }, (_, index) => first + index * AT_A_TIME);
  test.each(batches)(`${AT_A_TIME} histories from seed %i break no rule`, async (seed) => {
    const [finding] = (await playBatch(seed, AT_A_TIME)).findings;
    if (finding) expect.fail(await explain(finding));
  });
}
