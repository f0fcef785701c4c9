import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import { labPaths, PACKAGE_ROOT } from './paths.js';
import type { LabSettings } from './settings.js';
import { shellWord } from './shell.js';
import type { LabPrograms } from './daemon-messages.js';

interface Connections {
  readonly endpoint: string;
  readonly hcloudToken: string;
  readonly k3sToken: string;
  readonly sshPublicKey: string;
  /** The value for `TF_REATTACH_PROVIDERS`, or nothing for the real provider. */
  readonly reattach: string | undefined;
}

const REAL_PROVIDER_VERSION = '1.68.0';

/** Writes lab.env and what it points to, and returns the environment of a shell that has loaded it. */
export function writeEnvironment(
  settings: LabSettings,
  programs: LabPrograms,
  connections: Connections,
): NodeJS.ProcessEnv {
  const paths = labPaths(settings.directory);
  const offline = settings.provider === 'stand-in' || settings.providerBinary !== undefined;
  const variables = {
    HCLOUD_ENDPOINT: connections.endpoint,
    HCLOUD_TOKEN: connections.hcloudToken,
    // This file does not exist. Otherwise, unsetting the token would bring in a real one from the hcloud CLI's file.
    HCLOUD_CONFIG: join(settings.directory, 'hcloud-cli.toml'),
    HCLOUD_CONTEXT: '',
    KUBECONFIG: paths.kubeconfig,
    KUBECACHEDIR: paths.kubectlCache,
    TERRAFORM_BINARY_NAME: settings.terraform,
    // Empty and not absent, so that it overrides what another lab's file has set in the same shell.
    TF_REATTACH_PROVIDERS: connections.reattach ?? '',
    K3S_RESCALE_WEBHOOK_URL: '',
    ...(offline && { TF_CLI_CONFIG_FILE: paths.terraformConfig }),
    TF_VAR_hcloud_token: connections.hcloudToken,
    TF_VAR_k3s_token: connections.k3sToken,
    TF_VAR_ssh_public_key: connections.sshPublicKey,
    CHECKPOINT_DISABLE: '1',
    DISABLE_VERSION_CHECK: 'true',
    CDKTF_SKIP_PROVIDER_LOCK: 'true',
  };
  const lines = [
    '# Points this shell at the lab, and away from any real cloud or cluster. Load it with: . ./lab.env',
    ...Object.entries(variables).map(([name, value]) => `export ${name}=${shellWord(value)}`),
    `export PATH=${shellWord(paths.bin)}:"$PATH"`,
  ];
  writeFileSync(join(settings.directory, 'lab.env'), `${lines.join('\n')}\n`, { mode: 0o600 });
  writeBin(paths.bin, programs);
  if (offline) writeMirror(settings);
  return { ...process.env, ...variables, PATH: [paths.bin, process.env.PATH].join(delimiter) };
}

function writeBin(bin: string, programs: LabPrograms): void {
  mkdirSync(bin);
  for (const name of ['kubectl', 'tofu', 'terraform'] as const) {
    if (programs[name] !== undefined) symlinkSync(programs[name], join(bin, name));
  }
  const scripts = { 'k3s-rescale': 'dist/scripts/cli/main.js', cdktf: 'node_modules/cdktf-cli/bundle/bin/cdktf' };
  for (const [name, script] of Object.entries(scripts)) {
    const path = join(PACKAGE_ROOT, script);
    const launcher = `#!/bin/sh\nexec ${shellWord(process.execPath)} ${shellWord(path)} "$@"\n`;
    if (existsSync(path)) writeFileSync(join(bin, name), launcher, { mode: 0o755 });
  }
}

/** With a mirror as the only source, `init` cannot fetch a provider. It is empty unless it holds the real one. */
function writeMirror({ directory, providerBinary }: LabSettings): void {
  const { mirror, terraformConfig } = labPaths(directory);
  mkdirSync(mirror);
  writeFileSync(
    terraformConfig,
    `provider_installation {\n  filesystem_mirror {\n    path = ${JSON.stringify(mirror)}\n  }\n}\n`,
  );
  if (providerBinary === undefined) return;
  const version = /_v(\d+\.\d+\.\d+)/.exec(basename(providerBinary))?.[1] ?? REAL_PROVIDER_VERSION;
  const platform = `${process.platform}_${process.arch === 'x64' ? 'amd64' : process.arch}`;
  for (const host of ['registry.opentofu.org', 'registry.terraform.io']) {
    const place = join(mirror, host, 'hetznercloud/hcloud', version, platform);
    mkdirSync(place, { recursive: true });
    symlinkSync(providerBinary, join(place, `terraform-provider-hcloud_v${version}`));
  }
}
