import { expect, test } from 'vitest';
import { expectCleanLedger, startOwnLab } from '../support/lab.js';
import { expectAtRest, expectExit, query } from '../support/resize.js';
import { askForCax21 } from '../support/situations.js';

test('workers go in waves after a first that is alone, and a failure brings its whole wave back and starts no other', async () => {
  const lab = await startOwnLab({ layout: 'hcl', workers: 7 });
  askForCax21(lab, 'worker');
  const flags = ['--max-unavailable', '3'];
  const { waves } = await query(lab, ['plan', ...flags], 0);
  expect(waves[0]).toEqual(['lab-worker-0']);
  expect(waves.flat().sort()).toEqual(lab.servers.slice(1).map(({ name }) => name));

  await lab.fault('change-refused', 'lab-worker-1');
  const { stderr } = expectExit(await lab.cli(['apply', '--yes', ...flags]), 1);
  expect(stderr).toContain('lab-worker-1 is running, verified and back in service as cax11');
  const failed = await lab.ledger();
  const { cordons, maxNodesOut } = failed.summary;
  expect([2, 3]).toContain(maxNodesOut);
  expectCleanLedger(failed, { typeChanges: cordons - 1, cordons: 1 + maxNodesOut, maxNodesOut });

  await lab.clearFaults();
  expectExit(await lab.cli(['apply', '--yes', ...flags]), 0);
  expectCleanLedger(await lab.ledger(), { typeChanges: 7, maxNodesOut: expect.toBeOneOf([2, 3]) });
  await expectAtRest(lab);
});
