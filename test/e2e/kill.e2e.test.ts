// Real processes die here, and leave a real Terraform running. test/simulation/kills.test.ts has every other point.
import { expect, test } from 'vitest';
import { scratchDirectory } from '../support/command.js';
import { firstLookAfter, runUntil, runUntilApply, shutdownRequest } from '../support/held-run.js';
import { expectCleanLedger, startOwnLab } from '../support/lab.js';
import { PATIENTLY } from '../support/manifests.js';
import { expectAtRest, expectEmptyPlan, expectExit, serverOf } from '../support/resize.js';

const APPLY = ['apply', '--to', 'cax21', 'control-plane/0', '--yes', '--accept', 'api-downtime'];

async function kill(run: Awaited<ReturnType<typeof runUntilApply>>) {
  run.signal('SIGKILL');
  await run.finished;
  run.release();
}

test('the only control plane is resized once, through SIGKILLs, by reruns from two checkouts', async () => {
  const lab = await startOwnLab({ workers: 2 });
  const colleague = lab.secondCheckout();
  const env = { TMPDIR: scratchDirectory() };
  const server = () => serverOf(lab, 'lab-control-plane-0');

  await kill(await runUntil(lab, APPLY, firstLookAfter('cordon'), env));
  await kill(await runUntil(colleague, APPLY, shutdownRequest, env));
  await expect.poll(server, PATIENTLY).toMatchObject({ status: 'off' });
  await kill(await runUntilApply(lab, APPLY, env));
  await expect.poll(server, PATIENTLY).toMatchObject({ server_type: { name: 'cax21' } });
  await kill(await runUntil(colleague, APPLY, firstLookAfter('uncordon'), env));

  expectExit(await lab.cli(APPLY, { env }), 0);
  expectCleanLedger(await lab.ledger(), { typeChanges: 1 });
  await expectAtRest(lab, env.TMPDIR);
  await expectEmptyPlan(lab);
});
