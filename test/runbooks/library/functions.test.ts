import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { expect, onTestFinished, test, vi } from 'vitest';
import { newCluster } from '../../../model/cluster/starter.js';
import * as library from '../../../runbooks/index.js';
import { scratchDirectory } from '../../support/command.js';
import { planPath } from '../../support/plans.js';
import { startReceiver } from '../../support/receiver.js';

const { Stopped, UsageError } = library;
const confirm = () => true;

test.each([
  ['retire', { nodes: [], confirm }, 'nodes: Too small'],
  ['replace', { nodes: ['worker'], to: 'cx33', dryRun: true, confirm }, 'There is no option "dryRun"'],
  ['applyKubelet', { node: 'worker', confirm }, 'Did you mean "nodes"'],
  ['scale', { pool: 'worker', count: 1.5, confirm }, 'count: '],
  ['resize', { nodes: 'worker', confirm }, 'nodes: '],
  ['resize', { accept: ['everything'], confirm }, 'accept.0: '],
  ['restore', { snapshot: 'x' }, 'confirm: expected a function'],
  ['snapshot', { name: 'etcd-snapshot', confirm }, 'k3s would delete it'],
])('%s refuses %j before it starts a run', async (name, options, words) => {
  const directory = scratchDirectory();
  const call = library[name as 'resize'] as (options: object) => Promise<unknown>;
  const error = await call({ ...options, directory }).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toContain(words);
  expect(existsSync(join(directory, '.k3s-rescale'))).toBe(false);
});

test('a signal that is aborted already gives Stopped', async () => {
  const options = { directory: scratchDirectory(), confirm, signal: AbortSignal.abort('enough') };
  await expect(library.resize(options)).rejects.toStrictEqual(new Stopped('Stopped by the script: enough.'));
});

test.each([
  ['apply', (options: library.Consent) => library.resize(options)],
  ['prepare', (options: library.Consent) => library.prepare({ ...options, node: 'worker/0' })],
  ['finish', (options: library.Consent) => library.finish({ ...options, node: 'worker/0' })],
  ['abort', (options: library.Consent) => library.abort({ ...options, node: 'worker/0' })],
  ['replace', (options: library.Consent) => library.replace({ ...options, nodes: ['worker'], to: 'cx33' })],
  ['retire', (options: library.Consent) => library.retire({ ...options, nodes: ['worker/0'] })],
  ['scale', library.scale],
  ['kubelet apply', library.applyKubelet],
  ['snapshot', library.snapshot],
  ['restore', (options: library.Consent) => library.restore({ ...options, snapshot: 'old' })],
])('a failed %s is in the run log and reaches the webhook, without the secret URL', async (command, call) => {
  const { url, received } = await startReceiver();
  vi.stubEnv('K3S_RESCALE_WEBHOOK_URL', url);
  onTestFinished(() => void vi.unstubAllEnvs());
  const directory = scratchDirectory();
  writeFileSync(join(directory, 'main.tf'), '');
  const onRunStarted = vi.fn();

  await expect(call({ directory, confirm, onRunStarted } as library.Consent)).rejects.toThrow('HCLOUD_TOKEN');

  const report = library.report({ directory });
  expect(report).toMatchObject({ command, outcome: 'failed', message: expect.stringContaining('HCLOUD_TOKEN') });
  expect(onRunStarted.mock.calls).toEqual([library.listRuns({ directory })]);
  expect(received).toMatchObject([{ event: 'failed', run: report.id }]);
  expect(JSON.stringify(report)).not.toContain('s3cr3t');
});

test('assertPlan reads a file, and takes the risks of the gate', async () => {
  const options = { file: planPath('hcloud/drift-reverted'), expect: 'resize' } as const;
  expect((await library.assertPlan(options)).passed).toBe(false);
  expect((await library.assertPlan({ ...options, accept: ['undo-resize'] })).passed).toBe(true);
});

test("a secret is in neither an error's message nor its stack", async () => {
  const secret = 's'.repeat(64);
  vi.stubEnv('HCLOUD_TOKEN', secret);
  onTestFinished(() => void vi.unstubAllEnvs());
  const directory = scratchDirectory();
  writeFileSync(join(directory, 'main.tf'), '');
  const error = await library.resize({ directory, reviewedPlan: secret, confirm }).catch((thrown) => thrown);
  expect(error.stack).toContain('There is no such file');
  expect(inspect(error) + error.message).not.toContain(secret);
});

test('setType saves cluster.yaml only once it is confirmed', async () => {
  const directory = scratchDirectory();
  const file = join(directory, 'cluster.yaml');
  writeFileSync(file, newCluster('prod', 'nbg1'));
  const options = { directory, target: 'worker/1', to: 'CAX21' };
  await expect(library.setType({ ...options, confirm: () => false })).rejects.toBeInstanceOf(Stopped);
  expect(readFileSync(file, 'utf8')).not.toContain('cax21');

  expect(await library.setType({ ...options, confirm })).toMatchObject({
    changes: [{ node: 'prod-worker-1', to: 'cax21' }],
  });
  expect(readFileSync(file, 'utf8')).toContain('cax21');
  expect(await library.setType({ ...options, confirm })).toEqual({ files: [], changes: [] });
});
