import { delimiter, dirname } from 'node:path';
import { beforeEach, expect, test } from 'vitest';
import { programFor } from '../../../clients/terraform/working-directory.js';
import { ensurePrograms } from '../../../lab/programs/programs.js';
import { messageOf } from '../../../model/util/errors.js';
import { clientIn, type Files, stubEnvironment, WRITES_SECRET } from '../../support/terraform-client.js';

const { terragrunt, tofu } = await ensurePrograms(['terragrunt', 'tofu']);
beforeEach(() => stubEnvironment({ PATH: [dirname(terragrunt), dirname(tofu), process.env.PATH].join(delimiter) }));

const unitOf = (terraformBlock: string, rest: string, files: Files) =>
  clientIn(
    terragrunt,
    { 'unit/terragrunt.hcl': `terraform {\nsource = "../module"\n${terraformBlock}\n}\n${rest}\n`, ...files },
    { directory: 'unit' },
  );
const extraArguments = (body: string) =>
  `extra_arguments "vars" {\ncommands = get_terraform_commands_that_need_vars()\n${body}\n}`;
const moduleWith = (body: string) => ({ 'module/main.tf': `variable "secret" {\n${body}\n}\n${WRITES_SECRET}` });

test('a unit is planned and applied, whatever its hooks print and its log settings are', async () => {
  stubEnvironment({ TG_LOG_FORMAT: 'json', TG_NO_COLOR: 'true' });
  const hook = 'before_hook "talk" {\ncommands = ["show", "state"]\nexecute = ["echo", "{\\"a\\":1}"]\n}';
  const { terraform, directory, secretAtApply } = unitOf(
    `${hook}\n${extraArguments('required_var_files = ["${get_terragrunt_dir()}/../prod.tfvars"]')}`,
    `locals { noise = run_cmd("echo", "noise") }
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "\${get_terragrunt_dir()}/state" }
}`,
    { ...moduleWith('ephemeral = true'), 'prod.tfvars': 'secret = "zq7secret"' },
  );
  expect(programFor(directory)).toBe('terragrunt');
  expect(await Promise.all([terraform.stateServers(), secretAtApply()])).toEqual([[], 'zq7secret']);
  expect(terraform.wrappedProgram).toMatch(/tofu$/);
  expect(terraform.places().variableFiles.at(-1)).toMatchObject({ name: '../prod.tfvars' });
});

test('a -var in two words, with which no saved plan can be applied, is refused at the plan', async () => {
  const { terraform } = unitOf(extraArguments('arguments = ["-var", "secret=zq7"]'), '', moduleWith(''));
  await expect(terraform.plan()).rejects.toThrow(/extra_arguments "vars"[^]*"-var=NAME=VALUE"/);
});

test.each([
  ['an input', '', 'inputs = { secret = join("", ["zq7", "Kx9fLm"]) }', /Not \*+/],
  ['an extra argument', extraArguments('arguments = ["-var=secret=zq7"]'), '', /Not /],
  ['a line of terragrunt.hcl', '', 'inputs = { secret = "zq7Kx9fLm }', /Invalid multi-line string[^]*terragrunt\.hcl/],
])('an error is told without %s, and without log prefixes', async (_, block, rest, says) => {
  const condition = 'validation {\ncondition = var.secret == ""\nerror_message = "Not ${var.secret}."\n}';
  const message = await unitOf(block, rest, moduleWith(condition)).terraform.plan().catch(messageOf);
  expect(message).toMatch(says);
  expect(message).not.toMatch(/Kx9fLm|secret=|ERROR|Failed to execute/);
});
