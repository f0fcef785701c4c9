import { afterAll, beforeAll, expect, test } from 'vitest';
import { EVERY_STEP } from '../../runbooks/procedures/resize/procedure.js';
import { scratchDirectory } from '../support/command.js';
import { expectCleanLedger, type Lab, startLab } from '../support/lab.js';
import { expectAtRest, expectEmptyPlan, expectExit, stepStarted } from '../support/resize.js';

let lab: Lab;
beforeAll(async () => void (lab = await startLab({ workers: 2 })));
afterAll(() => lab?.down());

/**
 * Each run is killed at the first step that no run has been killed at yet, and the next starts from the other checkout.
 * So every step is both killed in and resumed from, in one resize.
 */
test.each(['worker-nbg1/0', 'control-plane/0'])('%s is resized once, through a SIGKILL at every step', async (node) => {
  await lab.resetLedger();
  const checkouts = [lab, lab.secondCheckout()];
  const env = { TMPDIR: scratchDirectory() };
  const args = ['apply', '--to', 'cax21', node, '--yes', '--accept', 'api-downtime', '--format', 'json'];
  const killedAt: string[] = [];
  for (let runs = 0; ; runs++) {
    const left = EVERY_STEP.map(({ name }) => name).filter((name) => !killedAt.includes(name));
    const run = checkouts[runs % 2]!.startCli(args, { env });
    const reached = left.map((name) => run.printed(stepStarted(name)).then(() => name));
    const step = await Promise.any(reached).catch(() => undefined);
    if (step === undefined) {
      expectExit(await run.finished, 0);
      break;
    }
    run.signal('SIGKILL');
    await run.finished;
    killedAt.push(step);
  }

  expect(killedAt).toEqual(
    expect.arrayContaining([
      'snapshot',
      'cordon',
      'drain',
      'last look',
      'shut down',
      'apply',
      'power on',
      'node',
      'uncordon',
    ]),
  );
  expectExit(await lab.cli(args, { env }), 0);
  expectCleanLedger(await lab.ledger(), { typeChanges: 1 });
  await expectAtRest(lab, env.TMPDIR);
  await expectEmptyPlan(lab);
});
