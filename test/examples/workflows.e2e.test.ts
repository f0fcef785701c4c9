import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { install, readWorkflow, standInGitHub } from '../support/github.js';
import { SSH_KEY, startStackProject } from '../support/stack-project.js';

// The jobs that need no cluster, on HCL. test/e2e/ has the CDKTF project, and the resize job.

const MERGE = 'apply-on-merge.yml';

const PLAIN = `
resource "hcloud_server" "node" {
  name        = "node"
  image       = "debian-12"
  location    = "nbg1"
  server_type = var.type
  labels      = { team = var.team }
}`;

/** As kube-hetzner does, it reads both key files, and keeps a hash of the token. The key stands in for a second token. */
const LIKE_KUBE_HETZNER = `${PLAIN}
module "k3s" {
  source      = "./module"
  public_key  = file("~/.ssh/id_ed25519.pub")
  credentials = "\${var.hcloud_token} \${file("~/.ssh/id_ed25519")}"
}`;
const MODULE = `
variable "public_key" {}
variable "credentials" {}
resource "terraform_data" "public_key" { triggers_replace = var.public_key }
resource "terraform_data" "kube_system_secrets" { triggers_replace = sha256(var.credentials) }
resource "terraform_data" "ingress_load_balancer_destroy_cleanup" {
  count = 1
  input = var.credentials
}`;

/** A project whose provider takes its token from a variable, as the provider's manual has it. The workflow deploys it. */
async function deployed(resources: string) {
  const { directory: cwd, env, cloud, close } = await startStackProject();
  onTestFinished(close);
  const write = (name: string, text: string) => writeFileSync(join(cwd, name), text);
  write('providers.tf.json', '{"terraform": {"required_providers": {"hcloud": {"source": "hetznercloud/hcloud"}}}}');
  write('main.tf', `variable "hcloud_token" {}\nprovider "hcloud" { token = var.hcloud_token }\n${resources}\n`);
  mkdirSync(join(cwd, 'module'));
  write('module/main.tf', MODULE);
  install(cwd);

  const github = standInGitHub();
  const job = (secrets: Record<string, string>) => ({
    cwd,
    env: { ...env, TF_CLI_ARGS: '-no-color' },
    context: { 'secrets.K3S_TOKEN': '', 'vars.SSH_PUBLIC_KEY': SSH_KEY, ...secrets },
  });
  const production = job({
    'secrets.HCLOUD_TOKEN': env.HCLOUD_TOKEN,
    'secrets.KUBECONFIG': '',
    'secrets.SSH_PRIVATE_KEY': 'the real key',
    'vars.SSH_KNOWN_HOSTS': '',
    'github.event.pull_request.number': '',
  });
  const project = {
    cloud,
    edit: (type: string, team = 'a') =>
      write('variables.tf', `variable "type" { default = "${type}" }\nvariable "team" { default = "${team}" }\n`),
    gate: () =>
      github.runJob(
        'plan-gate.yml',
        'gate',
        job({ 'secrets.HCLOUD_READ_ONLY_TOKEN': env.HCLOUD_TOKEN, 'secrets.KUBECONFIG_READ_ONLY': '' }),
      ),
    deploy: (onLog?: (log: string) => void) => github.runJob(MERGE, 'deploy', { ...production, onLog }),
  };
  project.edit('cax11');
  const { code, log } = await project.deploy();
  expect(code, log).toBe(0);
  return project;
}

test('on plain HCL the gate passes a resize, and the deploy refuses it', async () => {
  const { edit, gate, deploy, cloud } = await deployed(PLAIN);
  edit('cax21');
  const { log, ...verdict } = await gate();
  expect(verdict, log).toMatchObject({ code: 0, outputs: { mode: 'resize', node: 'node', allow: '' } });
  expect(await deploy()).toMatchObject({ code: 1, log: expect.stringContaining('::error title=unexpected-resize::') });

  // Only the plan that the gate has seen is applied, whatever becomes of the configuration after it.
  edit('cax11', 'b');
  const routine = await deploy((printed) => printed.endsWith('## Deploy\n') && edit('cax21', 'b'));
  expect(routine).toMatchObject({ code: 0, log: expect.stringContaining('0 added, 1 changed') });
  expect(cloud.machines()).toMatchObject([{ powered: true, hardware: { cores: 2 } }]);
});

test("the gate passes a resize of kube-hetzner with neither the cluster's token nor its private key", async () => {
  const { edit, gate } = await deployed(LIKE_KUBE_HETZNER);
  edit('cax21');
  const { log, ...verdict } = await gate();
  expect(verdict, log).toMatchObject({ code: 0, outputs: { mode: 'resize', node: 'node' } });
  expect(verdict.outputs.allow!.split('\n')).toEqual([
    'module.k3s.terraform_data.ingress_load_balancer_destroy_cleanup[0]',
    'module.k3s.terraform_data.kube_system_secrets',
  ]);
});

test('the deploy waits for the resize, no run displaces another, and a time-out leaves the time to recover', () => {
  const { concurrency, jobs } = readWorkflow(MERGE);
  expect(concurrency).toMatchObject({ queue: 'max', 'cancel-in-progress': false });
  expect(jobs.deploy).toMatchObject({ needs: 'resize' });
  expect(jobs.deploy).not.toHaveProperty('if');

  const { steps, 'timeout-minutes': limit } = jobs.resize!;
  const limits = steps.filter(({ env }) => env?.HCLOUD_TOKEN).map((step) => step['timeout-minutes'] ?? Infinity);
  expect(limits.reduce((sum, minutes) => sum + minutes)).toBeLessThan(limit);
});
