import { expect, test } from 'vitest';
import { explain, playBatch } from '../../simulation/batch.js';

const HISTORIES = 3000;
const AT_A_TIME = 250;
const FIRST_SEEDS = Array.from({ length: HISTORIES / AT_A_TIME }, (_, index) => 1 + index * AT_A_TIME);

test.each(FIRST_SEEDS)(`${AT_A_TIME} histories from seed %i break no rule`, async (first) => {
  const [finding] = (await playBatch(first, AT_A_TIME)).findings;
  if (finding) expect.fail(await explain(finding));
});
