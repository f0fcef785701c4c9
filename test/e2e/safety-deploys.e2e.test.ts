// The provider cuts the power of a server that it finds running, so no run may start one that a deploy is about to resize.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { firstLookAfter, firstRequest, killAt, runUntil } from '../support/held-run.js';
import { expectCleanLedger, type Lab } from '../support/lab.js';
import { PATIENTLY } from '../support/manifests.js';
import { expectAtRest, expectEmptyPlan, expectExit } from '../support/resize.js';
import { askForCax21, labForTest, setTimeouts, sightings } from '../support/situations.js';

const WORKER = 'lab-worker-1';
const CONTROL_PLANE = 'lab-control-plane-0';

/** An apply that has made its plan, and holds the state lock while it asks. Returns the way to let it go on to its end. */
async function startDeploy(lab: Lab, target: string) {
  const args = ['apply', '-input=true', '-no-color', `-target=${target}`];
  const deploy = spawn(lab.env.TERRAFORM_BINARY_NAME!, args, { cwd: lab.dir, env: lab.env });
  const ended = once(deploy, 'close');
  let said = '';
  for (const stream of [deploy.stdout, deploy.stderr]) stream.on('data', (text) => (said += text));
  onTestFinished(async () => {
    deploy.stdin.end();
    await ended;
  });
  await expect.poll(() => said, PATIENTLY).toContain('Enter a value');
  return async () => {
    deploy.stdin.end('yes\n');
    expect((await ended)[0], said).toBe(0);
  };
}

test("a rerun that is stopped, or gives up, does not start a server while an apply holds Terraform's state lock", async () => {
  const lab = await labForTest({ layout: 'hcl', workers: 2 });
  const apply = ['apply', WORKER, '--yes'];
  askForCax21(lab, 'worker');
  await killAt(lab, apply, firstLookAfter('shut down'));
  const finishDeploy = await startDeploy(lab, 'hcloud_server.worker[1]');

  const bePatient = setTimeouts(lab, { plan: '2s' });
  const rerun = await runUntil(lab, apply, firstRequest);
  rerun.signal('SIGTERM');
  await rerun.printed(/SIGTERM/);
  rerun.release();
  const stopped = await rerun.finished;
  expect(await sightings(lab, 'power-on')).toEqual([]);
  expect(expectExit(stopped, 1).stderr).toContain(WORKER);

  const gaveUp = await lab.cli(apply);
  expect(await sightings(lab, 'power-on')).toEqual([]);
  expect(expectExit(gaveUp, 1).stderr).toContain(WORKER);

  bePatient();
  await finishDeploy();
  expectExit(await lab.cli(apply), 0);
  expectCleanLedger(await lab.ledger(), { typeChanges: 1 });
  await expectAtRest(lab);
});

test('an apply without consent leaves off the control plane that prepare has handed over', async () => {
  const lab = await labForTest({ layout: 'hcl', workers: 2 }, { unattended: '1s' });
  askForCax21(lab, 'control_plane');
  expectExit(await lab.cli(['prepare', CONTROL_PLANE, '--yes', '--accept', 'api-downtime']), 0);

  const refused = await lab.secondCheckout().cli(['apply', '--yes']);
  expect(await sightings(lab, 'power-on')).toEqual([]);
  expect((await lab.ledger()).summary.serversOff).toEqual([CONTROL_PLANE]);
  expect(expectExit(refused, 1).stderr).toContain(CONTROL_PLANE);

  expectExit(await lab.terraform(['apply', '-auto-approve', '-input=false']), 0);
  expectExit(await lab.cli(['finish', CONTROL_PLANE, '--yes']), 0);
  expectCleanLedger(await lab.ledger(), { typeChanges: 1 });
  await expectAtRest(lab);
  await expectEmptyPlan(lab);
});
