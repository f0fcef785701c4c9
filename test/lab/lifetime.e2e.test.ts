import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { cli, scratchDirectory, startCli } from '../support/command.js';
import { processesOf } from '../support/lab.js';

const PATIENTLY = { timeout: 180_000, interval: 100 };
const SMALL = ['--layout', 'hcl', '--workers', '0'];
const OWNED = ['--owner', String(process.pid)];

test("a directory with somebody's files in it is refused, and left as it was", async () => {
  const dir = scratchDirectory();
  writeFileSync(join(dir, 'main.tf'), '');
  const result = await cli(['lab', 'up', dir, ...OWNED]);
  expect(result).toMatchObject({ code: 2, stderr: expect.stringContaining("is not empty and is not a lab's") });
  expect(await cli(['lab', 'down', dir])).toMatchObject({ code: 0 });
  expect(readdirSync(dir)).toEqual(['main.tf']);
});

test.each([
  [['up', '--workers', '101'], 'from 0 to 100'],
  [['up', '--control-planes', '1.5'], 'from 1 to 5'],
  [['up', '--datastore', 'sqlite'], 'needs --layout hcl'],
  [['up', '--provider', 'real', '--provider-binary', '/nonexistent'], 'is not a program'],
  [['fault', 'never-boot'], 'Did you mean "never-boots"?'],
  [['ledger'], "is not a lab's directory"],
])('%j is wrong usage', async ([command, ...rest], message) => {
  const dir = join(scratchDirectory(), 'lab');
  expect(await cli(['lab', command!, dir, ...rest])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
  expect(existsSync(dir)).toBe(false);
});

test('a start that fails says why, and leaves nothing', async () => {
  const root = scratchDirectory();
  const [dir, programs] = [join(root, 'lab'), join(root, 'programs')];
  mkdirSync(programs);
  for (const name of [
    'tofu',
    'etcd',
    'etcdctl',
    'kube-apiserver',
    'kube-controller-manager',
    'kube-scheduler',
    'kubectl',
  ]) {
    writeFileSync(join(programs, name), '#!/bin/sh\necho out of order >&2; exit 1\n', { mode: 0o755 });
  }
  const result = await cli(['lab', 'up', dir, ...SMALL, ...OWNED], { env: { K3S_RESCALE_PROGRAMS: programs } });
  expect(result).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/did not start.*\n.*tofu init.*\nout of order/),
  });
  expect(existsSync(dir)).toBe(false);
  expect(await processesOf(dir)).toEqual([]);
});

test.each(['SIGINT', 'SIGKILL'] as const)('%s during the start leaves no process', async (signal) => {
  const dir = join(scratchDirectory(), 'lab');
  const up = startCli(['lab', 'up', dir, ...SMALL, ...OWNED]);
  await expect.poll(async () => JSON.stringify(await processesOf(dir)), PATIENTLY).toContain('kube-apiserver');
  up.signal(signal);
  const result = await up.finished;
  if (signal === 'SIGINT') {
    expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('Interrupted') });
    expect(existsSync(dir)).toBe(false);
  }
  await expect.poll(() => processesOf(dir), PATIENTLY).toEqual([]);
});

test("a lab starts in an ended lab's directory, and ends with its owner", async () => {
  const dir = scratchDirectory();
  mkdirSync(join(dir, '.lab'));
  for (const file of ['.lab/lab.log', 'cluster.yaml', 'terraform.tfstate', 'notes.txt'])
    writeFileSync(join(dir, file), 'old');
  // cat ends with this process too, when its input closes.
  const owner = spawn('cat');
  onTestFinished(() => void owner.kill());
  expect(await cli(['lab', 'up', dir, ...SMALL, '--owner', String(owner.pid)])).toMatchObject({ code: 0 });
  expect(readdirSync(dir)).toContain('notes.txt');
  expect(readdirSync(dir)).not.toContain('cluster.yaml');
  expect(await processesOf(dir)).not.toEqual([]);
  owner.kill('SIGKILL');
  await expect.poll(() => processesOf(dir), PATIENTLY).toEqual([]);
});
