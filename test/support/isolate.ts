// Runs before every test file, so that no test can inherit the way to a real cloud, cluster or SSH agent.
for (const name of Object.keys(process.env)) {
  if (
    /^(HCLOUD_|HETZNER_|TF_|TERRAFORM_|TG_|TERRAGRUNT_|GH_|GITHUB_|K3S_RESCALE_WEBHOOK_URL$|SSH_AUTH_SOCK$)/.test(name)
  )
    delete process.env[name];
}

// Unset, these would mean Hetzner's real API, ~/.config/hcloud/cli.toml and ~/.kube/config.
process.env.HCLOUD_ENDPOINT = 'http://127.0.0.1:9/v1';
process.env.HCLOUD_CONFIG = '/nonexistent/cli.toml';
process.env.KUBECONFIG = '/nonexistent/kubeconfig';
process.env.CHECKPOINT_DISABLE = '1';

// Node reads this file at every start, which costs as much as a short command does. Only npm may need it.
process.env.CA_CERTS_FOR_NPM ??= process.env.NODE_EXTRA_CA_CERTS ?? '';
delete process.env.NODE_EXTRA_CA_CERTS;
