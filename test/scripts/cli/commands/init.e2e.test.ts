import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { cli, run, scratchDirectory } from '../../../support/command.js';
import { expectCleanLedger, type Lab, startLab } from '../../../support/lab.js';
import { succeeded } from '../../../support/stack-project.js';

test('a starter project synthesises at once, and leaves a package.json that is there alone', async () => {
  const cwd = scratchDirectory();
  writeFileSync(join(cwd, 'package.json'), '{}');
  const args = ['init', '--name', 'shop', '--location', 'ash', '--github', '--terraform', 'terraform'];
  const { stdout, stderr } = succeeded(await cli(args, { cwd }));
  expect(stderr).toMatch(/warning: The state is a local file[^]*warning: .* to the whole internet/);
  expect(existsSync(join(cwd, 'package-lock.json'))).toBe(false);
  expect(readFileSync(join(cwd, '.github/workflows/drift.yml'), 'utf8')).not.toContain('tofu');
  expect(stdout).toContain('package.json was there and is unchanged');
  expect(readFileSync(join(cwd, 'package.json'), 'utf8')).toBe('{}');

  succeeded(await run('sh', ['-c', JSON.parse(readFileSync(join(cwd, 'cdktf.json'), 'utf8')).app], { cwd }));
  const { resource } = JSON.parse(readFileSync(join(cwd, 'cdktf.out/stacks/shop/cdk.tf.json'), 'utf8'));
  expect(resource.hcloud_server.worker_1).toMatchObject({ name: 'shop-worker-1', location: 'ash' });
  expect(resource.hcloud_server.worker_1.user_data).toContain('kube-reserved=');
});

test.each([
  ['cluster.yaml', [], 'has a project already (cluster.yaml)'],
  ['main.tf', ['--import', '--yes'], 'has a project already (main.tf)'],
  ['notes', ['--name', 'My Cluster'], '--name must be lower-case letters'],
  ['notes', ['--allow-from', 'office'], '--allow-from must be an address or a range'],
  ['notes', ['--backend-config', 'key=prod'], '--backend-config needs --backend'],
  ['notes', ['--import', '--yes', '--terraform', 'tofu'], 'HCLOUD_TOKEN is not set'],
])('beside %s, init %j writes nothing', async (file, args, message) => {
  const cwd = scratchDirectory();
  writeFileSync(join(cwd, file), 'mine');
  expect(await cli(['init', ...args], { cwd })).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
  expect([readdirSync(cwd), readFileSync(join(cwd, file), 'utf8')]).toEqual([[file], 'mine']);
});

describe('--import, on a cluster built with plain Terraform', () => {
  let lab: Lab;
  beforeAll(async () => {
    lab = await startLab({ layout: 'hcl' });
  });
  afterAll(() => lab.down());

  test('without an answer, it shows the plan and writes nothing', async () => {
    const directory = join(scratchDirectory(), 'new');
    const { code, stderr } = await lab.cli(['init', '--import', '--dir', directory]);
    expect(stderr).toContain('The plan imports 4 servers and sends no change to Hetzner');
    expect([code, existsSync(directory)]).toEqual([2, false]);
  });

  test('its printed steps adopt the servers with no change at Hetzner, and a resize then works', async () => {
    const cwd = scratchDirectory();
    const before = await lab.hetzner('/servers');
    const { stdout } = succeeded(await lab.cli(['init', '--import', '--yes', '--dir', cwd]));
    const steps = stdout.match(/^ {2}(node|tofu) .*$/gm)!.join(' && ');
    succeeded(await lab.run('sh', ['-c', steps], { cwd, input: 'yes\n' }));
    succeeded(await lab.run('tofu', ['-chdir=cdktf.out/stacks/lab', 'plan', '-detailed-exitcode'], { cwd }));
    expect(await lab.hetzner('/servers')).toEqual(before);
    expectCleanLedger(await lab.ledger(), { typeChanges: 0, maxNodesOut: 0 });

    succeeded(await lab.cli(['apply', '--to', 'cax21', 'worker/0', '--yes'], { cwd }));
    expectCleanLedger(await lab.ledger(), { typeChanges: 1 });
  });
});
