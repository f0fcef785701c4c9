import { mkdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ensurePrograms } from '../../../../lab/programs/programs.js';
import { CLI, cli, ROOT, run, scratchDirectory } from '../../../support/command.js';
import { planPath } from '../../../support/plans.js';

const SAFE = planPath('hcloud/resize-one');
const gate = (file: string, ...flags: string[]) => cli(['assert-plan', file, '--expect', 'resize', ...flags]);

test('exits 0 for a pass and 1 for a refusal, with the verdict on stdout', async () => {
  expect(await gate(SAFE, '--node', 'worker-0', '--to', 'cax21')).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Passed/),
    stderr: '',
  });
  const refused = await gate(planPath('hcloud/resize-two'), '--format', 'json');
  expect([refused.code, JSON.parse(refused.stdout).passed]).toEqual([1, false]);
});

test('waivers can be repeated', async () => {
  const waivers = ['--allow-attribute', 'network', '--allow-attribute', 'labels'];
  expect((await gate(planPath('hcloud/resize-and-network'), ...waivers)).code).toBe(0);
  expect((await gate(planPath('hcloud/drift-reverted'), '--accept', 'undo-resize')).code).toBe(0);
  const both = ['--accept', 'undo-resize', '--accept', 'lose-local-data'];
  expect((await gate(planPath('hcloud/drift-reverted'), ...both)).code).toBe(0);
});

test('reads stdin, and a pipe that is named as a file', async () => {
  expect((await cli(['assert-plan', '-', '--expect', 'auto'], { input: readFileSync(SAFE) })).code).toBe(0);
  const script = '"$0" "$1" assert-plan <(cat "$2") --expect resize';
  expect((await run('bash', ['--norc', '-c', script, process.execPath, CLI, SAFE])).code).toBe(0);
});

test('exits 2, naming the file and the cause, when there is no plan to judge', async () => {
  const directory = scratchDirectory();
  const huge = join(directory, 'huge.json');
  writeFileSync(huge, '');
  truncateSync(huge, 2 ** 32);
  const causes = { [join(directory, 'absent')]: 'no such file', [directory]: 'a directory', [huge]: 'over 256 MiB' };
  for (const [file, cause] of Object.entries(causes)) {
    expect(await gate(file)).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringMatching(`^${file}: .*${cause}.*\n$`),
    });
  }
  expect((await cli(['assert-plan', SAFE])).code).toBe(2);
});

test.each(['tofu', 'terraform'] as const)('judges the binary plans of the real %s, targeted ones too', async (name) => {
  const program = (await ensurePrograms([name]))[name];
  const cwd = join(scratchDirectory(), 'project');
  mkdirSync(cwd);
  writeFileSync(join(cwd, 'main.tf'), 'resource "terraform_data" "a" {}\nresource "terraform_data" "b" {}\n');
  const env = { TERRAFORM_BINARY_NAME: program };
  expect((await run(program, ['apply', '-auto-approve'], { cwd })).code).toBe(0);
  const refusals = async (...flags: string[]) => {
    await run(program, ['plan', '-out=tfplan', ...flags], { cwd });
    const args = ['assert-plan', 'project/tfplan', '--expect', 'no-op', '--format', 'json'];
    const { findings } = JSON.parse((await cli(args, { cwd: dirname(cwd), env })).stdout);
    return findings.flatMap(({ severity, rule }: Record<string, string>) => (severity === 'refusal' ? [rule] : []));
  };
  expect(await refusals()).toEqual([]);
  expect(await refusals('-target=terraform_data.a')).toEqual(['incomplete-plan']);
  expect(await refusals('-refresh-only')).toEqual(['refresh-only']);

  truncateSync(join(cwd, 'tfplan'), 100);
  expect(await cli(['assert-plan', 'tfplan', '--expect', 'no-op'], { cwd, env })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('This is a binary plan file'),
  });
});

test("the gate's bundle holds only the packages that a JSON plan needs, since each one slows its start", () => {
  const bundle = readFileSync(join(dirname(CLI), 'gate.cjs'), 'utf8');
  const packages = [...bundle.matchAll(/^\/\/ node_modules\/([^/]+)/gm)].map(([, name]) => name);
  expect(new Set(packages)).toEqual(new Set(['commander', 'fastest-levenshtein']));
});

test('the inspector is an export of the package', async () => {
  const script = `import { inspectPlan, readPlan } from 'k3s-rescale/inspector';
    import { readFileSync } from 'node:fs';
    console.log(inspectPlan(readPlan(readFileSync(0)), { expect: 'resize' }).resizes[0].node);`;
  const { stdout } = await run(process.execPath, ['--input-type=module', '-e', script], {
    cwd: ROOT,
    input: readFileSync(SAFE),
  });
  expect(stdout).toBe('worker-0\n');
});
