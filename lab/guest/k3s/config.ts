import type { GuestFiles } from '../files.js';
import {
  isOn,
  type K3sConfig,
  listOf,
  mergeConfigFiles,
  type NamedText,
  textOf,
  withCommandLine,
} from '../kubelet/k3s-config.js';

const DATA_DIR = '/var/lib/rancher/k3s';
const FROM_ENVIRONMENT = {
  K3S_TOKEN: 'token',
  K3S_URL: 'server',
  K3S_NODE_NAME: 'node-name',
  K3S_DATA_DIR: 'data-dir',
  AWS_ACCESS_KEY_ID: 'etcd-s3-access-key',
  AWS_SECRET_ACCESS_KEY: 'etcd-s3-secret-key',
};

/** The options of a k3s started with these arguments and variables. Throws `Fatal` at a file that it cannot read. */
export function readConfig(files: GuestFiles, args: readonly string[], env: Record<string, string>): K3sConfig {
  const path = textOf(withCommandLine({}, args).config) || (env.K3S_CONFIG_FILE ?? '/etc/rancher/k3s/config.yaml');
  const fromEnvironment = Object.entries(FROM_ENVIRONMENT).filter(([variable]) => env[variable]);
  return {
    ...Object.fromEntries(fromEnvironment.map(([variable, option]) => [option, env[variable]])),
    ...withCommandLine(mergeConfigFiles(files.text(path), filesIn(files, `${path}.d`)), args),
  };
}

/** The files directly in a directory, if there is one. */
export function filesIn(files: GuestFiles, directory: string): NamedText[] {
  return (files.find(directory)?.isDirectory() ? files.list(directory) : []).flatMap((name) => {
    const text = files.text(`${directory}/${name}`);
    return text === undefined ? [] : [{ name, text }];
  });
}

/** Where k3s keeps things. */
export function pathsOf(config: K3sConfig): Record<'data' | 'token' | 'db' | 'etcd' | 'sqlite' | 'resetFlag', string> {
  const data = textOf(config['data-dir']) || DATA_DIR;
  const db = `${data}/server/db`;
  return {
    data,
    token: `${data}/server/token`,
    db,
    etcd: `${db}/etcd`,
    sqlite: `${db}/state.db`,
    resetFlag: `${db}/reset-flag`,
  };
}

/** A server that has no etcd log from before, and neither founds nor joins an etcd cluster, runs on another datastore. */
export function usesEtcd(files: GuestFiles, config: K3sConfig): boolean {
  if (files.find(`${pathsOf(config).etcd}/member/wal`)) return true;
  return !textOf(config['datastore-endpoint']) && (isOn(config['cluster-init']) || textOf(config.server) !== '');
}

/** Where etcd serves its health: on the loopback address of the first service range's family. */
export function loopbackOf(config: K3sConfig): string {
  return listOf(config['service-cidr'])[0]?.split(',')[0]?.includes(':') ? '[::1]' : '127.0.0.1';
}

/** The password in the token that the options give, or ''. As in k3s, a token file beats a token. */
export function configuredPassword(files: GuestFiles, config: K3sConfig): string {
  return passwordOf(files.text(textOf(config['token-file'])) ?? textOf(config.token));
}

export function passwordOf(token: string): string {
  return token.trim().replace(/^K10[0-9a-f]*::[^:]*:/, '');
}
