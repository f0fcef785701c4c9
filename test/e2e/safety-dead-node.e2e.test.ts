// A server runs at its new type, its guest never came up, and no marker says so.
import { expect, test } from 'vitest';
import type { Result } from '../support/command.js';
import { expectCleanLedger, type Lab } from '../support/lab.js';
import { expectAtRest, expectExit, query } from '../support/resize.js';
import {
  declareNotReady,
  labForTest,
  serverAction,
  setTimeouts,
  shutDown,
  untilServerIs,
} from '../support/situations.js';

const NODE = 'lab-worker-nbg1-2';
/** For the waits that a dead node can only run out. */
const IMPATIENT = { boot: '2s', answer: '5s', health: '5s' };

function expectNotCalledVerified(result: Result) {
  expect(result.output).not.toMatch(/(\band|\bis|\bare|,) verified/);
  expect(expectExit(result, 1).output).toContain(NODE);
}

async function expectApplyFailsUntilItBoots(lab: Lab) {
  await declareNotReady(lab, NODE);
  await lab.resetLedger();
  const bePatient = setTimeouts(lab, IMPATIENT);
  expectNotCalledVerified(await lab.cli(['apply', '--yes']));
  // The first may have mended the state and the label, and so have left the second nothing to do.
  expectNotCalledVerified(await lab.cli(['apply', '--yes']));
  expect((await lab.ledger()).summary).toMatchObject({ typeChanges: 0, hardPowerCuts: 0, maxNodesOut: 1 });

  bePatient();
  await lab.clearFaults();
  await lab.kubectl(['wait', `node/${NODE}`, '--for=condition=Ready', '--timeout=2m']);
  expectExit(await lab.cli(['apply', '--yes']), 0);
  expectCleanLedger(await lab.ledger(), { typeChanges: 0 });
  await expectAtRest(lab);
}

test("apply does not pass a node that was resized in Hetzner's console and never came up", async () => {
  const lab = await labForTest({ workers: 3 });
  await shutDown(lab, NODE);
  await lab.fault('never-boots', NODE);
  await serverAction(lab, NODE, 'change_type', { server_type: 'cax21', upgrade_disk: true });
  await untilServerIs(lab, NODE, 'running');
  expectExit(await lab.cli(['set', NODE, 'cax21', '--yes']), 0);

  await expectApplyFailsUntilItBoots(lab);
});

test('a restore that erases the marker of a failed resize names the node, and apply does not pass it', async () => {
  const lab = await labForTest({ workers: 3 });
  const { name } = await query(lab, ['snapshot', '--yes'], 0);
  await lab.fault('never-boots', NODE);
  const bePatient = setTimeouts(lab, { boot: '2s' });
  expectExit(await lab.cli(['apply', '--to', 'cax21', NODE, '--yes']), 1);
  expectCleanLedger(await lab.ledger(), { typeChanges: 1, nodesCordoned: [NODE] });
  bePatient();

  // `boot` stays as it is here, since the control plane needs it to start.
  setTimeouts(lab, { answer: '10s' });
  const restored = await lab.cli(['restore', name, '--yes', '--accept', 'rewind']);
  expect(expectExit(restored, 1).output).toContain(NODE);
  bePatient();

  await expectApplyFailsUntilItBoots(lab);
});
