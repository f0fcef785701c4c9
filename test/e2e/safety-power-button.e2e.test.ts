import { expect, test } from 'vitest';
import { runUntil, shutdownRequest } from '../support/held-run.js';
import { expectCleanLedger } from '../support/lab.js';
import { expectAtRest, expectExit } from '../support/resize.js';
import { askForCax21, labForTest, sightings } from '../support/situations.js';

const NODE = 'lab-worker-1';

// A guest in early boot has nothing listening for the button yet. The fault is that deafness, for exactly one press.
test('a guest that missed the power button is asked again, and shuts down by itself', async () => {
  const lab = await labForTest({ layout: 'hcl', workers: 2 }, { shutdown: '20s' });
  askForCax21(lab, 'worker');
  await lab.fault('shutdown-ignored');
  const run = await runUntil(lab, ['apply', NODE, '--yes'], shutdownRequest);
  expect(await sightings(lab, 'power-button', 'power-off')).toEqual([`power-button ${NODE}`]);
  await lab.clearFaults();
  run.release();
  const result = await run.finished;

  expect((await sightings(lab, 'power-button')).length, 'presses').toBeGreaterThan(1);
  expectExit(result, 0);
  expectCleanLedger(await lab.ledger(), { typeChanges: 1 });
  await expectAtRest(lab);
});
