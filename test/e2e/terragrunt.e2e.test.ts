// A resize with what an operator may have around Terraform: Terragrunt, the hcloud CLI's context, and a proxy.
import { readFileSync, rmSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ensurePrograms } from '../../lab/programs/programs.js';
import { expectCleanLedger, startOwnLab } from '../support/lab.js';
import { behindProxy, startProxy } from '../support/proxy.js';
import { expectAtRest, expectExit, query } from '../support/resize.js';
import { part } from '../support/story.js';
import { writeFiles } from '../support/terraform-client.js';

const UNIT = `
terraform {
  source = "./modules//cluster"
  extra_arguments "secrets" {
    commands           = get_terraform_commands_that_need_vars()
    required_var_files = ["\${get_terragrunt_dir()}/secrets.tfvars"]
  }
}
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "\${get_terragrunt_dir()}/state/prod.tfstate" }
}
inputs = {
  control_plane_type  = "cax11"
  control_plane_count = 1
  worker_type         = "cax11"
  worker_count        = 2
  datastore           = "etcd"
}
`;
/** The count waits for the workers' changes, as a helm provider does that is fed by a data source. */
const ADD_ONS = `
variable "password" { ephemeral = true }
data "terraform_remote_state" "cluster" {
  backend    = "local"
  config     = { path = "empty.json" }
  depends_on = [hcloud_server.worker]
}
resource "terraform_data" "release" { count = length(data.terraform_remote_state.cluster.outputs) }
`;

test('a worker of a Terragrunt unit is resized, with the token of an hcloud context and through a proxy', async () => {
  const { terragrunt } = await ensurePrograms(['terragrunt']);
  const [lab, proxy] = await Promise.all([startOwnLab({ layout: 'hcl', workers: 2 }), startProxy()]);
  const token = lab.env.HCLOUD_TOKEN!;
  const take = (file: string) => {
    const text = readFileSync(join(lab.dir, file), 'utf8');
    rmSync(join(lab.dir, file));
    return text;
  };
  take('terraform.tfvars');
  writeFiles(lab.dir, {
    'modules/cluster/main.tf': take('main.tf'),
    'modules/cluster/add-ons.tf': ADD_ONS,
    'modules/cluster/empty.json': '{"version":4,"serial":1,"lineage":"a","outputs":{},"resources":[]}',
    'state/prod.tfstate': take('terraform.tfstate'),
    'secrets.tfvars': 'password = "zq7Kx9fLm2Pw"',
    'terragrunt.hcl': UNIT,
    'hcloud-cli.toml': `active_context = "prod"\n[[contexts]]\nname = "prod"\ntoken = "${token}"\n`,
  });
  const env = {
    PATH: [dirname(terragrunt), lab.env.PATH].join(delimiter),
    TERRAFORM_BINARY_NAME: 'terragrunt',
    HCLOUD_TOKEN: undefined,
    TF_VAR_hcloud_token: undefined,
    HCLOUD_ENDPOINT: behindProxy(lab.env.HCLOUD_ENDPOINT!),
    ...{ HTTP_PROXY: proxy.url, NO_PROXY: '', no_proxy: '' },
  };
  await lab.resetLedger();

  await part('doctor names the programs and the token', async () => {
    const { checks } = await query(lab, ['doctor'], 0, { env });
    const details = checks.map(({ detail }: { detail: string }) => detail).join('\n');
    expect(details).toMatch(/^terragrunt \S+, with tofu 1\.[^]*hcloud context "prod" reads and writes/m);
  });

  await part("set --write edits the unit's inputs", async () => {
    expectExit(await lab.cli(['set', 'worker', 'cax21', '--write', '--yes'], { env }), 0);
    expect(readFileSync(join(lab.dir, 'terragrunt.hcl'), 'utf8')).toBe(
      UNIT.replace(/(worker_type += )"cax11"/, '$1"cax21"'),
    );
  });

  await part('one worker is resized while the resize of the other stays pending', async () => {
    const { output } = expectExit(await lab.cli(['apply', 'lab-worker-0', '--yes', '--verbose'], { env }), 0);
    expect(output).toContain('the token of the hcloud context "prod" is used');
    expect(output).toMatch(/a plan of everything fails[^]*Not checked: changes to/);
    expect(output).not.toMatch(new RegExp(`zq7|${token}`));
    expectCleanLedger(await lab.ledger(), { typeChanges: 1 });
    expect(proxy.seen.join('\n')).toMatch(/^POST .*\/actions\/shutdown$/m);
    await expectAtRest(lab);
  });
});
