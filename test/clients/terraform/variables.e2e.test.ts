import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { StalePlan } from '../../../clients/terraform/failures.js';
import { ensurePrograms } from '../../../lab/programs/programs.js';
import { messageOf } from '../../../model/util/errors.js';
import { scratchDirectory } from '../../support/command.js';
import { clientIn, stubEnvironment, writeFiles, WRITES_SECRET } from '../../support/terraform-client.js';

const programs = await ensurePrograms(['tofu', 'terraform']);
const SECRET = `zq7 it's "a" $long\\secret`;
const SECRETS = { 'prod.tfvars': `secret = ${JSON.stringify(SECRET)}\n` };
const VAR_FILE = { varFiles: ['prod.tfvars'] };
const declaring = (body: string, more = '') => ({
  ...SECRETS,
  'main.tf': `variable "secret" {\n${body}\n}\n${WRITES_SECRET}${more}`,
});

describe.each(Object.entries(programs))('%s', (_, program) => {
  test.each([
    ['in a file', 'ephemeral = true', VAR_FILE],
    ['as --var, that has a default', 'ephemeral = true\ndefault = "other"', { vars: { secret: SECRET } }],
  ])('an ephemeral variable %s reaches the apply, and no argument list', async (_, body, options) => {
    const { secretAtApply, commands } = clientIn(program, declaring(body), options);
    expect(await secretAtApply()).toBe(SECRET);
    expect(commands.join()).not.toContain('zq7');
  });

  test.each([
    { TF_CLI_ARGS_plan: '-var-file prod.tfvars -detailed-exitcode -refresh-only' },
    { TF_CLI_ARGS_apply: `--var-file="prod.tfvars" -destroy -target terraform_data.other` },
    { TF_CLI_ARGS: "'-var-file=prod.tfvars' -lock-timeout 5s -parallelism=2" },
  ])('an inherited %j gives its variables, and breaks nothing', async (env) => {
    stubEnvironment(env);
    expect(await clientIn(program, declaring('ephemeral = true')).secretAtApply()).toBe(SECRET);
  });

  test('an input that only the apply would miss fails the plan', async () => {
    stubEnvironment({ TF_CLI_ARGS_apply: '-var-file=gone.tfvars' });
    const { terraform } = clientIn(program, declaring(''), VAR_FILE);
    await expect(terraform.plan()).rejects.toThrow(/gone\.tfvars[^]*TF_CLI_ARGS_apply/);
  });
});

describe('OpenTofu', () => {
  const ENCRYPTION = `
terraform {
  encryption {
    key_provider "pbkdf2" "key" {
      passphrase = var.secret
      # As quick as it may be.
      iterations    = 200000
      hash_function = "sha256"
    }
    method "aes_gcm" "it" { keys = key_provider.pbkdf2.key }
    state { method = method.aes_gcm.it }
    plan { method = method.aes_gcm.it }
  }
}`;
  const BACKEND = 'terraform {\n  backend "local" {\n    path = "${length(var.secret)}.tfstate"\n  }\n}\n';

  /** Answers as 1.10 does, which takes no variable beside a saved plan. */
  function olderRelease(): string {
    const script = `#!/bin/sh
case "$1 $TF_CLI_ARGS_apply" in
  apply*-var*) echo "Error: Can't set variables when applying a saved plan" >&2; exit 1 ;;
  show*) json=$('${programs.tofu}' "$@") || exit 1
    printf %s "$json" | sed 's/"terraform_version":"[^"]*"/"terraform_version":"1.10.6"/' ;;
  *) exec '${programs.tofu}' "$@" ;;
esac`;
    const path = join(writeFiles(scratchDirectory(), { tofu: script }), 'tofu');
    chmodSync(path, 0o755);
    return path;
  }

  test.each([
    ['state encryption', ENCRYPTION],
    ['a backend block', BACKEND],
  ])('a variable of %s reaches every subcommand', async (_, block) => {
    const { terraform, secretAtApply } = clientIn(programs.tofu, declaring('', block), VAR_FILE);
    await terraform.init();
    expect(await secretAtApply()).toBe(SECRET);
    await terraform.plan({ target: 'terraform_data.probe', refreshOnly: true });
  });

  test('a missing passphrase is named with its remedy, in no colours', async () => {
    const message = await clientIn(programs.tofu, declaring('', ENCRYPTION)).terraform.stateServers().catch(messageOf);
    expect(message).toMatch(/secret[^]*--var-file/);
    expect(message).not.toMatch(/\[\d+m/);
  });

  test('a release that takes no variable at the apply gets the passphrase all the same', async () => {
    expect(await clientIn(olderRelease(), declaring('', ENCRYPTION), VAR_FILE).secretAtApply()).toBe(SECRET);
  });

  test('with a release that takes no variable at the apply, the plan is refused if terraform.tfvars holds another passphrase', async () => {
    const files = { ...declaring('', ENCRYPTION), 'terraform.tfvars': 'secret = "that of another stage"' };
    const { terraform } = clientIn(olderRelease(), files, VAR_FILE);
    await expect(terraform.plan({ target: 'terraform_data.it', serverId: 1 })).rejects.toThrow(/could not open/);
  });

  test('a variable that is edited after the plan makes it stale', async () => {
    const { terraform, directory } = clientIn(programs.tofu, { ...declaring(''), 'terraform.tfvars': 'secret = 1' });
    const saved = await terraform.plan();
    writeFiles(directory, { 'terraform.tfvars': 'secret = 2' });
    await expect(terraform.applySavedPlan(saved)).rejects.toThrow(StalePlan);
  });
});

test('a quote that is not closed names its variable', async () => {
  stubEnvironment({ TF_CLI_ARGS_apply: "-var 'a=zq7" });
  await expect(clientIn(programs.tofu, declaring('')).terraform.plan()).rejects.toThrow(
    /^TF_CLI_ARGS_apply has a quote/,
  );
});

test.each([
  [undefined, 'plan=200 show=200 apply= state=200'],
  ['50', 'plan=50 show=50 apply=50 state=50'],
])('with GOGC at %s, an apply never trades memory for speed', async (GOGC, expected) => {
  const directory = scratchDirectory();
  const script = `#!/bin/sh\necho "$1=$GOGC" >> '${directory}/seen'\nexec '${programs.tofu}' "$@"`;
  chmodSync(join(writeFiles(directory, { tofu: script }), 'tofu'), 0o755);
  const { secretAtApply } = clientIn(join(directory, 'tofu'), declaring('', ''), VAR_FILE);
  stubEnvironment({ GOGC });
  await secretAtApply();
  expect([...new Set(readFileSync(join(directory, 'seen'), 'utf8').trim().split('\n'))].join(' ')).toBe(expected);
});
