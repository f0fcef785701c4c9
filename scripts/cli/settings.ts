import { absolutePath, programPath, readSettings } from '../../clients/project/settings-file.js';
import { UsageError } from '../../model/util/errors.js';
import type { Settings } from '../../model/settings/settings.js';
import type { ClusterOptions } from './options.js';

/** rescale.yaml with the flags laid over it. A flag's path is relative to where the command is typed. */
export function settingsFor(options: ClusterOptions): Settings {
  const settings = readSettings(absolutePath(options.dir));
  const { terraform, kubernetes, ssh } = settings;
  const path = (flag: string | undefined): string | undefined => flag && absolutePath(flag);
  const { TERRAFORM_BINARY_NAME: usual = '' } = process.env;
  const program = options.terraform ?? terraform.binary ?? (usual === '' ? undefined : usual);
  // A flag also overrides a node's own setting.
  const perNode = Object.entries(ssh.nodes ?? {}).map(([name, node]) => {
    const { sshUser: user = node.user, sshPort: port = node.port, sshJump: jumpHost = node.jumpHost } = options;
    return [name, { ...node, user, port, jumpHost }] as const;
  });
  return {
    ...settings,
    terraform: {
      ...terraform,
      binary: program && programPath(program),
      workspace: options.workspace ?? terraform.workspace,
      varFiles: [...terraform.varFiles, ...(options.varFile ?? []).map((file) => absolutePath(file))],
      vars: { ...terraform.vars, ...Object.fromEntries((options.var ?? []).map(assignment)) },
    },
    kubernetes: {
      kubeconfig: path(options.kubeconfig) ?? kubernetes.kubeconfig,
      context: options.context ?? kubernetes.context,
    },
    ssh: {
      user: options.sshUser ?? ssh.user,
      port: options.sshPort ?? ssh.port,
      identityFile: path(options.sshKey) ?? ssh.identityFile,
      jumpHost: options.sshJump ?? ssh.jumpHost,
      configFile: path(options.sshConfig) ?? ssh.configFile,
      knownHostsFile: path(options.sshKnownHosts) ?? ssh.knownHostsFile,
      nodes: Object.fromEntries(perNode),
    },
  };
}

/** Parsed here, because Commander's error would print a value that may be a secret. */
function assignment(text: string): [string, string] {
  const [, name, value] = /^([\w-]+)=(.*)$/s.exec(text) ?? [];
  if (name === undefined || value === undefined) throw new UsageError('Each --var must be NAME=VALUE.');
  return [name, value];
}
