import { parse } from 'yaml';
import { z } from 'zod';
import { Failure } from '../../model/util/errors.js';
import type { Datastore, K3sRole } from '../../model/guest/facts.js';
import {
  effectiveOptions,
  isOn,
  kubeletFlag,
  mergeConfigFiles,
  parseFlags,
  secretsOf,
  textOf,
  withoutSecrets,
  type K3sOptions,
} from '../../model/guest/k3s-options.js';
import { succeeds, type RemoteHost } from '../ssh/remote-host.js';
import { findK3sUnit, READS_OF_USUAL_UNITS, USUAL_ENVIRONMENT_FILES } from './k3s-unit.js';
import { DEFAULT_KUBELET_ROOT } from './measure.js';
import type { Read } from './read-ahead.js';
import { entriesIn, jsonOf, readIfPresent } from './replies.js';

export const DEFAULT_DATA_DIR = '/var/lib/rancher/k3s';
export const DEFAULT_CONFIG_FILE = '/etc/rancher/k3s/config.yaml';

/** How k3s is set up on a node. Every secret in it reads `********`. */
export interface K3sSetup {
  readonly role: K3sRole;
  readonly unit: string;
  readonly program: string;
  /** What k3s runs with: its environment, files and command line, merged. */
  readonly config: K3sOptions;
  /** The main file, which need not exist. Drop-ins are in `${configFile}.d`. */
  readonly configFile: string;
  /** The files that exist, in the order k3s reads them. */
  readonly files: readonly { readonly path: string; readonly options: K3sOptions }[];
  /** The options on the unit's command line. */
  readonly flags: K3sOptions;
  readonly dataDir: string;
  readonly kubeletRoot: string;
  /** `undefined` on an agent. */
  readonly datastore: Datastore | undefined;
  readonly flannelInterface: string | undefined;
  readonly interfaces: readonly string[];
  /** Without loopback and link-local ones. */
  readonly addresses: readonly string[];
  /** Kubelet managers that keep a record of the hardware, and refuse to start once it has changed. */
  readonly staticPolicies: readonly ('cpu' | 'memory')[];
}

const interfacesSchema = z.array(
  z.object({ ifname: z.string(), addr_info: z.array(z.object({ local: z.string().optional() })).default([]) }),
);

const READ_INTERFACES = ['ip', '-j', 'addr'];
const MANAGERS = ['cpu', 'memory'] as const;

const readManagerState = (kubeletRoot: string, manager: string): Read => [
  'cat',
  `${kubeletRoot}/${manager}_manager_state`,
];

/** What `readK3sSetup` asks of a node that keeps everything in the usual places, apart from its config's drop-ins. */
export const USUAL_READS_OF_SETUP: readonly Read[] = [
  ...READS_OF_USUAL_UNITS,
  READ_INTERFACES,
  ...[...USUAL_ENVIRONMENT_FILES, DEFAULT_CONFIG_FILE].flatMap((path) => [
    ['cat', path],
    ['test', '-e', path],
  ]),
  ['ls', '-1', `${DEFAULT_CONFIG_FILE}.d`],
  ['test', '-e', `${DEFAULT_CONFIG_FILE}.d`],
  ...['etcd/member/wal', 'state.db'].map((path) => ['test', '-e', `${DEFAULT_DATA_DIR}/server/db/${path}`]),
  ...MANAGERS.map((manager) => readManagerState(DEFAULT_KUBELET_ROOT, manager)),
];

export async function readK3sSetup(host: RemoteHost): Promise<K3sSetup> {
  return (await readK3sSetupAndSecrets(host)).setup;
}

/** Also returns the secrets, by option name. They are needed only to run k3s by hand as its unit would. */
export async function readK3sSetupAndSecrets(
  host: RemoteHost,
): Promise<{ setup: K3sSetup; secrets: ReadonlyMap<string, string> }> {
  const [unit, interfaces] = await Promise.all([findK3sUnit(host), jsonOf(host, READ_INTERFACES, interfacesSchema)]);
  const environmentFiles = await Promise.all(unit.environmentFiles.map((path) => readIfPresent(host, path)));
  const environment = parseEnvironment([
    ...unit.environment,
    ...environmentFiles.flatMap((text) => text?.split('\n') ?? []),
  ]);
  const flags = parseFlags(unit.args.flatMap((word) => expandVariables(word, environment)));
  const configFile = textOf(effectiveOptions(environment, {}, flags).config) ?? DEFAULT_CONFIG_FILE;
  const files = await readConfigFiles(host, configFile);
  const config = effectiveOptions(environment, mergeConfigFiles(files.map(({ options }) => options)), flags);
  const dataDir = textOf(config['data-dir'])?.replace(/\/+$/, '') ?? DEFAULT_DATA_DIR;
  const kubeletRoot = kubeletFlag(config, 'root-dir') ?? DEFAULT_KUBELET_ROOT;
  const [datastore, staticPolicies] = await Promise.all([
    unit.role === 'server' ? datastoreOf(host, config, dataDir) : undefined,
    staticPoliciesOf(host, config, kubeletRoot),
  ]);
  const setup: K3sSetup = {
    role: unit.role,
    unit: unit.name,
    program: unit.program,
    config: withoutSecrets(config),
    configFile,
    files: files.map(({ path, options }) => ({ path, options: withoutSecrets(options) })),
    flags: withoutSecrets(flags),
    dataDir,
    kubeletRoot,
    datastore,
    flannelInterface: textOf(config['flannel-iface']),
    interfaces: interfaces.map(({ ifname }) => ifname),
    addresses: interfaces
      .flatMap((device) => device.addr_info.flatMap(({ local }) => local ?? []))
      .filter((address) => !/^(127\.|::1$|fe80:)/.test(address)),
    staticPolicies,
  };
  return { setup, secrets: secretsOf(config) };
}

async function readConfigFiles(host: RemoteHost, main: string): Promise<{ path: string; options: K3sOptions }[]> {
  const read = async (path: string): Promise<{ path: string; text: string | undefined }> => ({
    path,
    text: await readIfPresent(host, path),
  });
  const [first, entries] = await Promise.all([read(main), entriesIn(host, `${main}.d`)]);
  const files = [first, ...(await Promise.all(entries.filter((path) => /\.ya?ml$/i.test(path)).map(read)))];
  return files.flatMap(({ path, text }) =>
    text === undefined ? [] : [{ path, options: parseConfig(host, path, text) }],
  );
}

export function parseConfig(host: RemoteHost, path: string, text: string): K3sOptions {
  try {
    return z.record(z.string(), z.unknown()).parse(parse(text, { uniqueKeys: false, logLevel: 'error' }) ?? {});
  } catch {
    // The parser's own message quotes the file, which holds the token.
    throw new Failure(`${host.name}: ${path} is not a valid YAML map, so k3s would not start again. Fix it first.`);
  }
}

function parseEnvironment(lines: readonly string[]): Record<string, string> {
  return Object.fromEntries(
    lines.flatMap((line) => {
      const [, name, , value = ''] = /^\s*(\w+)=(["']?)(.*)\2\s*$/.exec(line) ?? [];
      return name === undefined ? [] : [[name, value]];
    }),
  );
}

/** As systemd does: `$NAME` alone becomes words, and `${NAME}` text. */
function expandVariables(word: string, environment: Readonly<Record<string, string>>): string[] {
  if (/^\$\w+$/.test(word)) return (environment[word.slice(1)] ?? '').split(/\s+/).filter(Boolean);
  return [word.replace(/\$\{(\w+)\}/g, (_, name: string) => environment[name] ?? '')];
}

/** Data on the disk decides, as it does for k3s. Every server has a `db/etcd`, but only a member has etcd's log in it. */
async function datastoreOf(host: RemoteHost, config: K3sOptions, dataDir: string): Promise<Datastore> {
  if (isOn(config['disable-etcd'])) return 'external';
  const has = (path: string): Promise<boolean> => succeeds(host, ['test', '-e', `${dataDir}/server/db/${path}`]);
  if (await has('etcd/member/wal')) return 'etcd';
  if (textOf(config['datastore-endpoint']) !== undefined) return 'external';
  if (textOf(config.server) !== undefined) return 'etcd';
  // A `cluster-init` that was added later moves the data out of SQLite only when k3s next starts.
  return isOn(config['cluster-init']) && !(await has('state.db')) ? 'etcd' : 'sqlite';
}

/** A policy may come from a kubelet config file too; the manager's own record shows it wherever it came from. */
async function staticPoliciesOf(
  host: RemoteHost,
  config: K3sOptions,
  kubeletRoot: string,
): Promise<('cpu' | 'memory')[]> {
  const records = await Promise.all(
    MANAGERS.map((manager) => host.run(readManagerState(kubeletRoot, manager), { repeatable: true })),
  );
  return MANAGERS.filter(
    (manager, index) =>
      kubeletFlag(config, `${manager}-manager-policy`)?.toLowerCase() === 'static' ||
      /"policyName":\s*"static"/i.test(records[index]?.stdout ?? ''),
  );
}
