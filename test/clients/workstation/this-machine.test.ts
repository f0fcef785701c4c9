import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { PlanFiles } from '../../../clients/terraform/plan-files.js';
import { findProgram } from '../../../clients/workstation/program.js';
import { thisMachine } from '../../../clients/workstation/this-machine.js';

/** The id is unique to this process, because other tests run Terraform at the same time. */
const SERVER = 7_000_000_000 + process.pid;
const endedPid = () => spawnSync('true').pid;
const isOrphaned = (serverId = SERVER) => thisMachine().hasOrphanedApply(serverId);

/** A process with the arguments that Terraform gets from the run with this id. Returns what ends it. */
async function terraformOf(pid: number, subcommand: string) {
  const files = new PlanFiles();
  const file = files.next(`server-${SERVER}.tfplan`).replace(`-${process.pid}-`, `-${pid}-`);
  files.remove();
  const child = spawn('/bin/sh', ['-c', 'echo; read line', 'terraform', subcommand, '-input=false', file]);
  const exited = once(child, 'exit');
  const end = async () => void (await (child.kill(), exited));
  onTestFinished(end);
  await once(child.stdout, 'data');
  return end;
}

test.runIf(findProgram('ps'))('an apply whose run has died is found, for its own server, until it ends', async () => {
  const end = await terraformOf(endedPid(), 'apply');
  expect(await isOrphaned()).toBe(true);
  expect([await isOrphaned(SERVER * 10), await isOrphaned(Math.floor(SERVER / 10))]).toEqual([false, false]);
  await end();
  expect(await isOrphaned()).toBe(false);
});

test("a live run's apply is no orphan, and a dead run's other commands are no apply", async () => {
  await terraformOf(process.pid, 'apply');
  await terraformOf(endedPid(), 'show');
  expect(await isOrphaned()).toBe(false);
});
