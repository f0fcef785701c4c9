// The client on servers of the lab's cloud, with no cluster.
import { describe, expect, onTestFinished, test } from 'vitest';
import { Terraform, type TerraformOptions } from '../../../clients/terraform/terraform.js';
import { pendingChanges } from '../../../inspector/pending.js';
import { TOKEN } from '../../support/lab-cloud.js';
import { testDirectory } from '../../support/lab-provider.js';
import { stubEnvironment } from '../../support/terraform-client.js';

const SERVER = `
variable "type" { default = "cax11" }
resource "hcloud_server" "node" {
  name        = "node"
  server_type = var.type
  image       = "ubuntu-24.04"
  location    = "nbg1"
}
`;
/** Its read waits for any change of the server, and the count with it. */
const DEFERRED = `
data "terraform_remote_state" "cluster" {
  backend    = "local"
  config     = { path = "cluster.tfstate" }
  depends_on = [hcloud_server.node]
}
resource "terraform_data" "release" {
  count = length(data.terraform_remote_state.cluster.outputs) + 1
}
`;

async function deployed(binary: 'tofu' | 'terraform', more: string) {
  const lab = await testDirectory({ binary });
  lab.write('cluster.tfstate', '{"version":4,"serial":1,"lineage":"a","outputs":{},"resources":[]}');
  lab.write('main.tf', SERVER);
  await lab.succeed('init');
  await lab.apply();
  lab.write('more.tf', more);
  if (more !== '') await lab.apply();
  stubEnvironment(lab.env);
  const notices: string[] = [];
  function client(options: Partial<TerraformOptions> = {}) {
    const onNotice = (message: string) => notices.push(message);
    const terraform = new Terraform({ program: lab.program, directory: lab.cwd, onNotice, ...options });
    onTestFinished(() => terraform.removePlanFiles());
    return terraform;
  }
  return { ...lab, client, notices };
}

const RESIZE = { vars: { type: 'cax21' } };

describe.each(['tofu', 'terraform'] as const)('%s', (binary) => {
  test('a survey that a deferred data source breaks is narrowed to the servers, and says so once', async () => {
    const { client, notices, write } = await deployed(binary, DEFERRED);
    const terraform = client(RESIZE);
    const { plan, unseen } = await terraform.plan();
    expect(pendingChanges(plan)).toMatchObject([{ address: 'hcloud_server.node', action: 'update' }]);
    expect(unseen).toContain('terraform_data.release');
    await expect(terraform.plan({ serverId: 1 }), 'as the deploy after "prepare" plans').rejects.toThrow(
      /Invalid count/,
    );

    await terraform.applySavedPlan(await terraform.plan({ target: 'hcloud_server.node', serverId: 1 }));
    write('new.tf', 'resource "terraform_data" "unseen_before" {}');
    expect(pendingChanges((await terraform.plan()).plan), 'the last plan looks where the first did').toEqual([]);
    expect(notices).toEqual([
      expect.stringMatching(/Invalid count argument.*Not seen: changes to terraform_data.release/),
    ]);
  });
});

test('a fault that no pending change causes, or that is meant, still fails the survey', async () => {
  const { client, notices, write } = await deployed('tofu', '');
  write('more.tf', 'data "terraform_remote_state" "it" {\nbackend = "local"\nconfig = { path = "gone" }\n}');
  await expect(client(RESIZE).plan()).rejects.toThrow(/Unable to find remote state/);
  const freeze = 'precondition {\ncondition = hcloud_server.node.server_type == "cax11"\nerror_message = "Frozen."\n}';
  write('more.tf', `resource "terraform_data" "freeze" {\nlifecycle {\n${freeze}\n}\n}`);
  await expect(client(RESIZE).plan()).rejects.toThrow(/Frozen/);
  expect(notices).toEqual([]);
});

test("a provider's token variable gets the context's token if it has none, and may not be read-only", async () => {
  const { client, write } = await deployed('tofu', '');
  const providers = 'terraform {\nrequired_providers {\nhcloud = { source = "hetznercloud/hcloud" }\n}\n}\n';
  write('preamble.tf.json', '{}');
  write('more.tf', `${providers}variable "key" {}\nprovider "hcloud" {\ntoken = var.key\n}`);
  await expect(client().plan()).rejects.toThrow(/No value for required variable/);

  const terraform = client({ ...RESIZE, env: { HCLOUD_TOKEN: TOKEN }, isReadOnly: async (token) => token === TOKEN });
  expect(pendingChanges((await terraform.plan()).plan)).toHaveLength(1);
  await expect(terraform.plan({ target: 'hcloud_server.node', serverId: 1 })).rejects.toThrow(/var\.key.*read-only/);
});
