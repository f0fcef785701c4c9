// What operators and clouds do in between, on a module that is called for each pool.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/command.js';
import { firstLookAfter, runUntil } from '../support/held-run.js';
import { startOwnLab } from '../support/lab.js';
import { editText, expectExit } from '../support/resize.js';
import { declareNotReady, shutDown } from '../support/situations.js';
import { DELETING, expectTurnover, expectWhole, refused } from '../support/turnover.js';

test('a count is rebuilt with another type after the first has sold out, and two dead workers are retired', async () => {
  const lab = await startOwnLab({ layout: 'hcl', module: join(ROOT, 'test/fixtures/modules/pools') });
  const replace = (name: string, type: string) => ['replace', name, '--to', type, '--write', ...DELETING];
  expect(await refused(lab, replace('workers/0', 'cax21'))).toContain('Replace its whole pool');

  editText(lab, 'terraform.tfvars', 'count = 3', 'count = 2');
  expect(await refused(lab, replace('workers/0', 'cax11'))).toContain('whose deletion is pending');
  expectExit(await lab.cli(['scale', ...DELETING]), 0);
  await expectTurnover(lab, { serversDeleted: 1 });

  const run = await runUntil(lab, replace('workers', 'cax21'), firstLookAfter('drain'));
  await lab.stock('cax21', 'sold-out');
  run.release();
  expect(expectExit(await run.finished, 1).stderr).toContain('lab-workers-2 does its work meanwhile');
  expectExit(await lab.cli(replace('workers', 'cax31')), 0);
  await expectTurnover(lab, { serversCreated: 3, serversDeleted: 3, minServingWorkers: 2 });
  expect(await expectWhole(lab)).toEqual({
    'lab-system-0': 'cax11',
    'lab-workers-0': 'cax31',
    'lab-workers-1': 'cax31',
  });

  expectExit(await lab.cli(['scale', 'workers', '4', '--write', '--yes']), 0);
  for (const name of ['lab-workers-2', 'lab-workers-3'])
    await shutDown(lab, name).then(() => declareNotReady(lab, name));
  await lab.resetLedger();
  expectExit(await lab.cli(['retire', 'workers/2', 'workers/3', '--write', ...DELETING]), 0);
  await expectTurnover(lab, {
    serversDeleted: 2,
    maxNodesOut: 2,
    nodes: ['lab-system-0', 'lab-workers-0', 'lab-workers-1'],
  });
});
