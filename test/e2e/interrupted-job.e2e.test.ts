import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test, vi } from 'vitest';
import { scratchDirectory } from '../support/command.js';
import { jobAfterMerge, standInGitHub } from '../support/github.js';
import { expectCleanLedger, type Lab, startLab } from '../support/lab.js';
import { PATIENTLY } from '../support/manifests.js';

// The example workflow's resize job, on plain HCL, when GitHub ends it.

let lab: Lab;
beforeAll(async () => {
  lab = await startLab({ layout: 'hcl' });
  const file = join(lab.dir, 'main.tf');
  const firstOnly = 'count.index == 0 ? "cax21" : var.worker_type';
  writeFileSync(file, readFileSync(file, 'utf8').replace('= var.worker_type', `= ${firstOnly}`));
});
beforeEach(async () => {
  await lab.clearFaults();
  await lab.resetLedger();
});
afterAll(() => lab.down());

const marked = async () => (await lab.kubectl(['get', 'nodes', '-o', 'json'])).includes('k3s-rescale/in-progress');

function startJob(onLog: (log: string) => void, edits?: Record<string, string>) {
  const controller = new AbortController();
  const job = { ...jobAfterMerge(lab), signal: controller.signal, onLog };
  const finished = standInGitHub().runJob('apply-on-merge.yml', 'resize', job, edits);
  /** Interrupts the job once the condition holds, and waits for its end. */
  return async (reason: 'cancelled' | 'failure', condition: () => boolean | Promise<boolean>) => {
    const reached = vi.waitUntil(condition, { ...PATIENTLY, timeout: 3 * PATIENTLY.timeout });
    const early = await Promise.race([finished, reached.then(() => undefined)]);
    if (early) throw new Error(`The job ended before it could be interrupted:\n${early.log}`);
    controller.abort(reason);
    return finished;
  };
}

test('a cancel during the drain reaches the run, which gives the node back', async () => {
  await lab.fault('blocked-drain');
  const { status, log } = await startJob(() => {})('cancelled', marked);
  expect(log).toContain('SIGINT: stopping at the next safe point');
  expect(status).toBe('cancelled');
  expectCleanLedger(await lab.ledger(), { typeChanges: 0, cordons: 1, hetznerWrites: 0 });
  expect(await marked()).toBe(false);
});

test('after a time-out has killed the run with the server off, the job brings the node back', async () => {
  // The apply outlives the run, and then fails, so nothing but the recovery step can start the server.
  await lab.fault('change-refused');
  const program = join(scratchDirectory(), 'tofu');
  const wait = 'touch "$0.reached"; while [ -e "$0" ] && [ ! -e "$0.released" ]; do sleep 0.1; done';
  writeFileSync(program, `#!/bin/sh\nif [ "$1" = apply ]; then ${wait}; fi\nexec tofu "$@"\n`, { mode: 0o755 });
  const release = (log: string) => log.includes('see that no apply') && writeFileSync(`${program}.released`, '');

  const interrupt = startJob(release, { TERRAFORM_BINARY_NAME: program });
  const { status, log } = await interrupt('failure', () => existsSync(`${program}.reached`));
  expectCleanLedger(await lab.ledger(), { typeChanges: 0 });
  expect(await marked(), log).toBe(false);
  expect(log).toMatch(/## Bring the node back[^]*back in service as cax11/);
  expect(status).toBe('failure');
});
