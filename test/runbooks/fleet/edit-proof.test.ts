import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { terraformFailure } from '../../../clients/terraform/failures.js';
import { readPlan } from '../../../inspector/index.js';
import { findProvedEdit } from '../../../runbooks/fleet/edit-proof.js';
import { goalsFor, problemIn, server, writeFiles } from '../../support/hcl.js';
import { type Json, planOf, server as change } from '../../support/plans.js';

const ADDRESS = 'hcloud_server.a';
const planWith = (after: Json) =>
  readPlan(JSON.stringify(planOf(change(ADDRESS, ['update'], { server_type: 'cax11' }, after))));

/** `plan` stands for Terraform, and is told whether the variable has been edited. */
async function prove(plan: (isVariableEdited: boolean) => Json) {
  const directory = writeFiles({
    'main.tf': `variable "size" {}\n${server('a', 'server_type = var.size')}`,
    'terraform.tfvars': 'size = "cax11"\n',
  });
  const isEdited = () => readFileSync(join(directory, 'terraform.tfvars'), 'utf8').includes('cax21');
  const terraform = { plan: async () => ({ plan: planWith(plan(isEdited())) }) };
  const session: Json = {
    project: { terraform: async () => terraform },
    settings: { terraform: {} },
    signal: new AbortController().signal,
  };
  const problem = await problemIn(directory, goalsFor({ [ADDRESS]: 'cax11>cax21' }));
  return findProvedEdit(session, { problem, before: planWith({ server_type: 'cax11' }), nodes: [] });
}

const failingWith = (output: string) => (isVariableEdited: boolean) => {
  if (!isVariableEdited) return { server_type: 'cax21' };
  throw terraformFailure({ program: 'tofu', subcommand: 'plan', directory: '.', output, known: [] });
};

test.each([
  'Invalid value for variable',
  'Resource precondition failed',
  'Resource postcondition failed',
  'Module output value precondition failed',
])('no edit goes round a rule of the configuration: %s', async (summary) => {
  await expect(prove(failingWith(`Error: ${summary}\n\nOnly small types are approved.`))).rejects.toThrow(
    /every file is as it was[^]*Only small types are approved[^]*change that rule/,
  );
});

test('after any other error the next place is tried', async () => {
  const { rewrites } = await prove(failingWith('Error: Invalid index'));
  expect(rewrites).toMatchObject([{ file: { name: 'main.tf' } }]);
});

test('each attribute that follows the type is offered at once', async () => {
  await expect(prove(() => ({ server_type: 'cax21', labels: { big: 'yes' }, backups: true }))).rejects.toThrow(
    /add --allow-attribute (labels|backups) --allow-attribute (labels|backups)\./,
  );
});
