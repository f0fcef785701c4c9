import { appendFileSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { Project } from '../../../clients/project/project.js';
import { Terraform } from '../../../clients/terraform/terraform.js';
import { ensurePrograms } from '../../../lab/programs/programs.js';
import { settingsSchema } from '../../../model/settings/settings.js';
import { messageOf } from '../../../model/util/errors.js';
import { planResize } from '../../../runbooks/index.js';
import { writeFiles } from '../../support/hcl.js';
import { startOwnLab } from '../../support/lab.js';
import { startReceiver } from '../../support/receiver.js';
import { MARK, MISTAKES } from '../../support/terraform-mistakes.js';

const programs = await ensurePrograms(['tofu', 'terraform']);
const OPEN_QUOTE = MISTAKES['an open quote']!;
afterEach(() => void vi.unstubAllEnvs());

async function synthError(files: Record<string, string>, synth: string): Promise<string> {
  const { terraform } = settingsSchema.parse({ terraform: { synth } });
  const project = await Project.open(writeFiles(files), terraform, () => undefined);
  return project.terraform().then(() => '', messageOf);
}

describe.each(Object.entries(programs))('%s', (_, program) => {
  test.each(Object.entries(MISTAKES))('%s is explained without the secret', async (_, mistake) => {
    const { files, env = {}, says, ...variables } = mistake;
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    const terraform = new Terraform({ program, directory: writeFiles(files), ...variables });
    const message = await terraform.plan().then(() => '', messageOf);
    terraform.removePlanFiles();
    expect(message.replaceAll(terraform.options.directory, '')).not.toMatch(MARK);
    expect(message).toMatch(says);
  });

  test.each(['', ' 2>&1 | sed "s/^/12:00:01 tf: /"; false'])(
    'a boxed Terraform error is explained without the secret, from a synth command%s',
    async (rest) => {
      const message = await synthError(OPEN_QUOTE.files, `${program} plan -input=false${rest}`);
      expect(message).not.toMatch(MARK);
      expect(message).toMatch(OPEN_QUOTE.says);
    },
  );
});

test("a synth command's own source and arguments are left out", async () => {
  const message = await synthError({ 'app.js': 'const a = "zq7Kx9fLm2Pw\n' }, `A=zq7Other ${process.execPath} app.js`);
  expect(message).not.toMatch(MARK);
  expect(message).toMatch(/app.js:1[^]*SyntaxError/);
});

test('the secret reaches no terminal, webhook, job summary, run log, report or caller', async () => {
  const lab = await startOwnLab({ workers: 1, layout: 'hcl' });
  const { dir: cwd } = lab;
  appendFileSync(join(cwd, 'terraform.tfvars'), OPEN_QUOTE.files['terraform.tfvars']!);
  const { url, received } = await startReceiver();
  const env = { K3S_RESCALE_WEBHOOK_URL: url, GITHUB_STEP_SUMMARY: join(cwd, 'summary') };
  const outputs = [];
  for (const args of [['status'], ['doctor'], ['plan'], ['apply', '--yes'], ['report']]) {
    outputs.push((await lab.cli(args, { env })).output);
  }
  for (const [name, value] of Object.entries(lab.env)) vi.stubEnv(name, value);
  outputs.push(await planResize({ directory: cwd }).then(() => '', messageOf));
  const runs = join(cwd, '.k3s-rescale/runs');
  const files = [
    env.GITHUB_STEP_SUMMARY,
    ...readdirSync(runs)
      .filter((name) => name.endsWith('.jsonl'))
      .map((name) => join(runs, name)),
  ];
  for (const text of [...outputs, JSON.stringify(received), ...files.map((file) => readFileSync(file, 'utf8'))]) {
    expect(text).not.toMatch(MARK);
    expect(text).toMatch(/Invalid multi-line string|plan\\?" failed/);
  }
});
