// Plain Terraform with count pools and no cluster.yaml.
import {
  chmodSync,
  cpSync,
  existsSync,
  lstatSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { scratchDirectory } from '../support/command.js';
import { pasted, writeFiles } from '../support/hcl.js';
import { expectCleanLedger, type Lab, startLab, startOwnLab } from '../support/lab.js';
import { PATIENTLY } from '../support/manifests.js';
import { editText, editYaml, expectAtRest, expectEmptyPlan, expectExit, query } from '../support/resize.js';
import { part } from '../support/story.js';

let lab: Lab;

const UNTOUCHED = { typeChanges: 0, cordons: 0, hetznerWrites: 0 };
const read = (file: string) => readFileSync(join(lab.dir, file), 'utf8');

/** A directory with the lab's configuration and these files, and no state. */
function project(files: Record<string, string> = {}): string {
  const dir = scratchDirectory();
  for (const file of ['main.tf', 'terraform.tfvars']) cpSync(join(lab.dir, file), join(dir, file));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(dir, name), text);
  return dir;
}

describe('on a lab that each test leaves as it was', () => {
  beforeAll(async () => void (lab = await startLab({ layout: 'hcl' })));
  afterAll(() => lab?.down());
  beforeEach(() => lab.resetLedger());

  test.each<[string, () => string[], number, RegExp]>([
    [
      'an uninitialised directory',
      () => ['--dir', project({ 'backend.tf': 'terraform {\n  backend "local" {}\n}\n' })],
      2,
      /Backend initialization required[^]*Run "\w+ init" there/,
    ],
    [
      'a missing variable',
      () => ['--dir', project({ 'terraform.tfvars': '' })],
      2,
      /No value for required variable[^]*worker_type[^]*--var-file/,
    ],
    ['an empty state', () => ['--dir', project()], 1, /has no hcloud_server\.\nCheck --dir, --workspace/],
    [
      'the wrong workspace',
      () => ['--dir', project(), '--workspace', 'stagin'],
      1,
      /\(workspace stagin\) has no hcloud_server/,
    ],
    [
      'a provider that is too old',
      () => [
        '--dir',
        project({
          '.terraform.lock.hcl': 'provider "registry.opentofu.org/hetznercloud/hcloud" {\n  version = "1.49.1"\n}\n',
        }),
      ],
      1,
      /at 1\.49\.1, which is too old[^]*1\.58\.0 or later/,
    ],
  ])('%s is named with its remedy', async (_, flags, code, message) => {
    expect(expectExit(await lab.cli(['apply', '--yes', ...flags()]), code).stderr).toMatch(message);
    expectCleanLedger(await lab.ledger(), UNTOUCHED);
  });

  test('doctor passes, and without a token and an SSH key it names both', async () => {
    const results = async (code: number, flags: string[] = [], env = {}) => {
      const { checks } = await query(lab, ['doctor', ...flags], code, { env });
      return Object.fromEntries(checks.map(({ name, result }: Record<string, string>) => [name, result]));
    };
    expect(await results(0)).toMatchObject({ plan: 'ok', token: 'ok', permissions: 'ok', cluster: 'ok', ssh: 'ok' });
    expect(await results(1, ['--ssh-key', 'no-such-key'], { HCLOUD_TOKEN: '' })).toMatchObject({
      state: 'ok',
      token: 'failed',
      context: 'ok',
      cluster: 'skipped',
      ssh: 'failed',
    });
  });

  test('--to changes no file, and prints the edit', async () => {
    const before = read('terraform.tfvars');
    const { stderr } = expectExit(await lab.cli(['apply', '--to', 'cax21', 'worker', '--yes']), 1);
    expect(stderr).toMatch(/Add --write[^]*# In terraform\.tfvars:4, in place of that line:\n\s*worker_type = "cax21"/);
    expect(read('terraform.tfvars')).toBe(before);
    expectCleanLedger(await lab.ledger(), UNTOUCHED);
  });

  test('the HCL that set prints for one node of a count pool resizes that node alone', async () => {
    const { edits } = await query(lab, ['set', 'lab-worker-1', 'cax21'], 0);
    onTestFinished(editText(lab, 'main.tf', read('main.tf'), pasted(read('main.tf'), edits)));
    const { drift } = await query(lab, ['status'], 1);
    expect(drift).toMatchObject([{ node: 'lab-worker-1', kind: 'resize-pending' }]);
  });

  test('--write passes over an edit that a plan refutes, and keeps the mark, line ends, mode and link of a file', async () => {
    const main = read('main.tf');
    const saved = `\uFEFF${main.replace('ip_range = "10.0.0.0/16"', '$&\n  labels = { size = var.worker_type }').replaceAll('\n', '\r\n')}`;
    const target = join(writeFiles({ 'main.tf': saved }, join(lab.dir, 'linked')), 'main.tf');
    chmodSync(target, 0o640);
    rmSync(join(lab.dir, 'main.tf'));
    symlinkSync(target, join(lab.dir, 'main.tf'));
    onTestFinished(() => {
      rmSync(join(lab.dir, 'main.tf'));
      writeFileSync(join(lab.dir, 'main.tf'), main);
    });

    expect(await query(lab, ['set', 'worker', 'cax21', '--write', '--yes'], 0)).toMatchObject({ files: ['main.tf'] });
    expect(readFileSync(target, 'utf8')).toBe(saved.replace('server_type = var.worker_type', 'server_type = "cax21"'));
    expect([statSync(target).mode & 0o777, lstatSync(join(lab.dir, 'main.tf')).isSymbolicLink()]).toEqual([
      0o640,
      true,
    ]);
    expect(read('terraform.tfvars')).not.toContain('cax21');
  });

  test('what --write says of the disk and of pending resizes goes by the servers, not by the edit before', async () => {
    onTestFinished(editText(lab, 'terraform.tfvars', 'worker_type = "cax11"', 'worker_type = "cax31"'));
    const main = read('main.tf');
    onTestFinished(() => writeFileSync(join(lab.dir, 'main.tf'), main));
    const set = async (...args: string[]) => expectExit(await lab.cli(['set', ...args, '--write', '--yes']), 0).output;
    const smaller = await set('worker/0', 'cax21');
    expect(smaller).toMatch(/lab-worker-0: cax11 to cax21.*The disk grows to 80 GB/);
    expect(smaller).toMatch(/This leaves [2-9] resizes pending/);
    expect(await set('worker', 'cax11')).toMatch(/lab-worker-0 is cax11 already[^]*No resize is pending/);
  });

  test('--pr is refused while the type passes through a file that is not committed', async () => {
    const git = async (...args: string[]) =>
      expectExit(await lab.run('git', ['-c', 'user.name=A', '-c', 'user.email=a@example.com', ...args]), 0);
    onTestFinished(() => rmSync(join(lab.dir, '.git'), { recursive: true }));
    await git('init');
    await git('add', 'main.tf', 'terraform.tfvars');
    await git('commit', '-m', 'Start');
    onTestFinished(editText(lab, 'main.tf', '= var.worker_type', '= count.index == 0 ? var.worker_type : "cax11"'));
    const { stderr } = expectExit(await lab.cli(['set', 'worker/0', 'cax21', '--pr', '--yes']), 1);
    expect(stderr).toContain('main.tf has changes that are not committed');
  });

  test.each(['SIGTERM', 'SIGQUIT'] as const)('%s during the proof puts the file back', async (signal) => {
    const before = read('terraform.tfvars');
    const script = `#!/bin/sh
if [ "$1" = plan ] && grep -q cax21 terraform.tfvars; then
  touch "$0.reached"
  while [ -e "$0" ] && [ ! -e "$0.released" ]; do sleep 0.1; done
fi
exec tofu "$@"
`;
    const program = join(writeFiles({ tofu: script }), 'tofu');
    chmodSync(program, 0o755);
    const run = lab.startCli(['set', 'worker', 'cax21', '--write', '--yes', '--terraform', program]);
    await vi.waitUntil(() => existsSync(`${program}.reached`), PATIENTLY);
    run.signal(signal);
    await run.printed(/SIGTERM|Quitting at once/);
    writeFileSync(`${program}.released`, '');
    const { stderr } = expectExit(await run.finished, 1);
    expect(stderr).toContain(signal === 'SIGTERM' ? 'Stopped by SIGTERM' : 'Quitting at once');
    expect(read('terraform.tfvars')).toBe(before);
  });

  test("a node's edit is taken back when its turn fails", async () => {
    const before = read('main.tf');
    const seen = join(scratchDirectory(), 'main.tf');
    const args = ['apply', 'worker/1', '--to', 'cax21', '--keep-disk', '--write', '--yes'];
    const { stderr } = expectExit(await lab.cli([...args, '--before-drain', `cp main.tf ${seen}; false`]), 1);
    expect(stderr).toContain('Its edit of main.tf is undone');
    expect(readFileSync(seen, 'utf8')).toContain('keep_disk   = lookup({ "1" = true }, count.index, var.keep_disk)');
    expect(read('main.tf')).toBe(before);
    expectCleanLedger(await lab.ledger(), { typeChanges: 0 });
  });

  test("another synth command's directory is the one that is planned", async () => {
    const synth = `mkdir -p out && cp main.tf terraform.tfstate out && sed s/cax11/cax31/ terraform.tfvars >out/terraform.tfvars`;
    onTestFinished(editYaml(lab, 'rescale.yaml', { 'terraform.synth': synth, 'terraform.dir': 'out' }));
    onTestFinished(() => rmSync(join(lab.dir, 'out'), { recursive: true }));
    const { nodes } = await query(lab, ['plan', 'worker/0'], 0);
    expect(nodes).toMatchObject([{ node: 'lab-worker-0', after: { type: 'cax31' } }]);
  });
});

test('a pool is resized, and then moved', async () => {
  lab = await startOwnLab({ layout: 'hcl' });

  await part(
    'a pool edited in tfvars is rolled node by node, the first without SSH, and the plan ends empty',
    async () => {
      editText(lab, 'terraform.tfvars', 'worker_type = "cax11"', 'worker_type = "cax21"');
      const withoutSsh = ['apply', 'worker/0', '--yes', '--no-ssh'];
      expect(expectExit(await lab.cli(withoutSsh), 1).stderr).toContain('--accept no-snapshot');
      const { stderr } = expectExit(await lab.cli([...withoutSsh, '--accept', 'no-snapshot']), 0);
      expect(stderr).toContain('not verified in the guest');
      expect(stderr).toContain('This run leaves the resize of lab-worker-1, lab-worker-2 pending');
      expect((await lab.ledger()).events.filter(({ type }) => type === 'ssh-command')).toEqual([]);

      expectExit(await lab.cli(['apply', '--yes']), 0);
      expectCleanLedger(await lab.ledger(), { typeChanges: 3 });
      await expectAtRest(lab);
      await expectEmptyPlan(lab);
    },
  );

  await lab.resetLedger();
  await part('resizes that come with a move are refused, with the command that applies the move alone', async () => {
    const moved = 'moved {\n  from = hcloud_server.worker\n  to = hcloud_server.agent\n}\n';
    editText(lab, 'main.tf', 'resource "hcloud_server" "worker"', `${moved}resource "hcloud_server" "agent"`);
    editText(lab, 'terraform.tfvars', '"cax21"', '"cax31"');
    expect(expectExit(await lab.cli(['plan']), 1).stdout).toMatch(/REFUSED \[move-first\].* apply -refresh-only"/);
    expectExit(await lab.terraform(['apply', '-refresh-only', '-auto-approve']), 0);
    expect((await query(lab, ['plan'], 0)).nodes).toHaveLength(3);
    expectCleanLedger(await lab.ledger(), UNTOUCHED);
  });
});
