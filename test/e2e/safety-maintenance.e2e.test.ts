// kured and the upgrade controller are held off for a run. A hold that outlives it stops all patching, and nobody notices.
import { expect, test } from 'vitest';
import { runUntil, shutdownRequest } from '../support/held-run.js';
import { expectCleanLedger } from '../support/lab.js';
import { expectExit, query } from '../support/resize.js';
import { askModuleForCax21, expectNothingOfOurs, labForTest, maintenanceSettings } from '../support/situations.js';
import { putStoredHolds } from '../support/stored.js';

test('SIGTERM while prepare shuts the control plane down ends with kured and upgrades let go', async () => {
  const lab = await labForTest({ layout: 'kube-hetzner', workers: 2 });
  const before = await maintenanceSettings(lab);
  askModuleForCax21(lab, 'control-plane-nbg1');
  const prepare = ['prepare', 'control-plane-nbg1/0', '--yes', '--accept', 'api-downtime'];
  const run = await runUntil(lab, prepare, shutdownRequest);
  run.signal('SIGTERM');
  await run.printed(/SIGTERM/);
  run.release();

  expectExit(await run.finished, 1);
  expectCleanLedger(await lab.ledger(), { typeChanges: 0 });
  expect(await maintenanceSettings(lab)).toEqual(before);
  await expectNothingOfOurs(lab);
});

test('status shows a hold that no marked node accounts for, until a run has let it go', async () => {
  const lab = await labForTest({ layout: 'kube-hetzner', workers: 2 });
  await putStoredHolds(lab);

  const { drift } = await query(lab, ['status'], 1);
  expect(new Set(drift.map(({ kind }: { kind: string }) => kind))).toEqual(new Set(['maintenance-held']));

  expectExit(await lab.cli(['apply', '--yes']), 0);
  expect(JSON.stringify(await maintenanceSettings(lab))).not.toMatch(/k3s-rescale|disabled/);
  await query(lab, ['status'], 0);
});
