import { copyFileSync, existsSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { inspectPlan, readPlan } from '../../inspector/index.js';
import { cli, ROOT, run, scratchDirectory } from '../support/command.js';
import { startStackProject, succeeded } from '../support/stack-project.js';

const EXAMPLE = readFileSync(join(ROOT, 'cluster.yaml'), 'utf8');
const main = (cwd: string, env = {}) => run(process.execPath, [join(ROOT, 'dist/main.js')], { cwd, env });

test('the real cdktf synthesises and plans the example, and its bare deploy of a resize is refused', async () => {
  const project = await startStackProject();
  onTestFinished(project.close);
  const { directory: cwd } = project;
  for (const file of ['cdktf.json', 'cluster.yaml']) copyFileSync(join(ROOT, file), join(cwd, file));
  symlinkSync(join(ROOT, 'dist'), join(cwd, 'dist'));
  const quiet = { DISABLE_VERSION_CHECK: 'true', CDKTF_SKIP_PROVIDER_LOCK: 'true', CDKTF_HOME: join(cwd, 'home') };
  const cdktf = (...args: string[]) =>
    run(join(ROOT, 'node_modules/.bin/cdktf'), args, { cwd, env: { ...project.env, ...quiet } });

  succeeded(await cdktf('synth'));
  succeeded(await project.tofu('init'));
  succeeded(await project.tofu('apply', '-auto-approve'));
  succeeded(await cli(['set', 'worker-nbg1/1', 'cax21', '--yes'], { cwd }));

  succeeded(await cdktf('plan'));
  const plan = readPlan(Buffer.from(succeeded(await project.tofu('show', '-json', 'plan')).stdout));
  expect(inspectPlan(plan, { expect: 'resize', node: 'worker-nbg1/1' })).toMatchObject({ passed: true, findings: [] });

  const deploy = await cdktf('deploy', '--auto-approve');
  expect(deploy).toMatchObject({ code: 1, output: expect.stringContaining('Refusing to resize prod-worker-nbg1-1') });
  expect(project.machine('prod-worker-nbg1-1')).toMatchObject({ powered: true, hardware: { serverType: 'cax11' } });
});

test('with another output directory and no Terraform, the state is still the file in the project', async () => {
  const directory = scratchDirectory();
  writeFileSync(join(directory, 'cluster.yaml'), EXAMPLE);
  const outdir = realpathSync(scratchDirectory());
  succeeded(await main(directory, { CDKTF_OUTDIR: outdir, PATH: '' }));
  const stack = join(outdir, 'stacks/prod');
  const { path } = JSON.parse(readFileSync(join(stack, 'cdk.tf.json'), 'utf8')).terraform.backend.local;
  expect([path[0], resolve(stack, path)]).toEqual(['.', join(realpathSync(directory), 'terraform.prod.tfstate')]);
});

test('a mistake in cluster.yaml is named without a stack trace, and nothing is written', async () => {
  const directory = scratchDirectory();
  writeFileSync(join(directory, 'cluster.yaml'), EXAMPLE.replace('count: 3', 'cont: 3'));
  const { code, stderr } = await main(directory);
  expect(stderr).toMatch(/^cluster.yaml has 1 mistake:\n {2}cluster.yaml:17: .* Did you mean "count"\?.*\n$/);
  expect([code, existsSync(join(directory, 'cdktf.out'))]).toEqual([2, false]);
});
