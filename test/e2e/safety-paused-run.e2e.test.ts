// A laptop goes to sleep in the middle of a node, a colleague gives the node back, and the laptop wakes.
import { expect, test } from 'vitest';
import { firstLookAfter, type Point, runUntil, shutdownRequest } from '../support/held-run.js';
import { expectCleanLedger, type Lab } from '../support/lab.js';
import { barePod, create, podSpec, podsSettled } from '../support/manifests.js';
import { expectAtRest, expectExit, serverOf } from '../support/resize.js';
import { askForCax21, labForTest, sightings } from '../support/situations.js';

const NODE = 'lab-worker-1';

/** Returns when the node serves again, with the way to wake the run. */
async function abortBehindPausedRun(lab: Lab, flags: string[], point: Point) {
  askForCax21(lab, 'worker');
  const run = await runUntil(lab, ['apply', NODE, '--yes', ...flags], point);
  run.signal('SIGSTOP');
  run.release();

  // As seen from another machine, where the holder's process cannot be looked up; and quick to expire.
  const elsewhere = { metadata: { annotations: { 'k3s-rescale/process': null } }, spec: { leaseDurationSeconds: 1 } };
  await lab.kubectl([
    'patch',
    'lease',
    'k3s-rescale',
    '-n=kube-system',
    '--type=merge',
    '-p',
    JSON.stringify(elsewhere),
  ]);
  expectExit(await lab.secondCheckout().cli(['abort', NODE, '--yes']), 0);
  await create(lab, [barePod('returned', podSpec(NODE))]);
  await podsSettled(lab, 1);
  await lab.resetLedger();

  return () => {
    run.signal('SIGCONT');
    return run.finished;
  };
}

async function expectLeftAlone(lab: Lab) {
  expect(await sightings(lab, 'power-button', 'power-off', 'type-change', 'cordon')).toEqual([]);
  expectCleanLedger(await lab.ledger(), { typeChanges: 0, hetznerWrites: 0, evictions: 0 });
  expect(await serverOf(lab, NODE)).toMatchObject({ status: 'running', server_type: { name: 'cax11' } });
  await expectAtRest(lab);
}

test('a run that lost its lock while it waited for a shutdown does not cut the power, though it had consent', async () => {
  const lab = await labForTest({ layout: 'hcl', workers: 2 }, { shutdown: '2s' });
  await lab.fault('shutdown-ignored');
  const wake = await abortBehindPausedRun(lab, ['--accept', 'hard-poweroff'], shutdownRequest);

  const woken = await wake();
  await expectLeftAlone(lab);
  expect(expectExit(woken, 1).stderr).toMatch(/lock/i);
});

test('a run that lost its lock after its last look does not shut the node down', async () => {
  const lab = await labForTest({ layout: 'hcl', workers: 2 }, { shutdown: '2s' });
  const wake = await abortBehindPausedRun(lab, [], firstLookAfter('last look'));

  const woken = await wake();
  await expectLeftAlone(lab);
  expect(expectExit(woken, 1).stderr).toMatch(/lock/i);
});
