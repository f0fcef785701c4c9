/** k3s's options by their long names, as its config file spells them. */
export type K3sOptions = Readonly<Record<string, unknown>>;

/** Options that collect every value given. For any other, the last one counts. */
const LISTS =
  /-arg$|^(tls-san|node-label|node-taint|node-ip|node-external-ip|disable|cluster-cidr|service-cidr|cluster-dns)$/;
const SHORT: Readonly<Record<string, string>> = {
  c: 'config',
  d: 'data-dir',
  s: 'server',
  t: 'token',
  i: 'node-ip',
  l: 'log',
};
const VARIABLES: Readonly<Record<string, string>> = {
  AWS_ACCESS_KEY_ID: 'etcd-s3-access-key',
  AWS_SECRET_ACCESS_KEY: 'etcd-s3-secret-key',
  AWS_SESSION_TOKEN: 'etcd-s3-session-token',
  K3S_AGENT_TOKEN: 'agent-token',
  K3S_AGENT_TOKEN_FILE: 'agent-token-file',
  K3S_CONFIG_FILE: 'config',
  K3S_DATA_DIR: 'data-dir',
  K3S_DATASTORE_ENDPOINT: 'datastore-endpoint',
  K3S_CLUSTER_INIT: 'cluster-init',
  K3S_NODE_NAME: 'node-name',
  K3S_TOKEN: 'token',
  K3S_TOKEN_FILE: 'token-file',
  K3S_URL: 'server',
};
const SECRET = /(token|cluster-secret|password|secret-key|access-key|datastore-endpoint|vpn-auth)$/;

/** Files in the order k3s reads them: a later key replaces an earlier one, unless it ends in `+`. */
export function mergeConfigFiles(files: readonly K3sOptions[]): K3sOptions {
  const merged = new Map<string, unknown>();
  for (const [key, value] of files.flatMap((file) => Object.entries(file))) {
    const name = key.replace(/\+$/, '');
    merged.set(name, name === key ? value : [...listOf(merged.get(name)), ...listOf(value)]);
  }
  return Object.fromEntries(merged);
}

/** The options on a command line, after the program and its subcommand. */
export function parseFlags(words: readonly string[]): K3sOptions {
  const flags: [name: string, parts: string[]][] = [];
  for (const word of words) {
    const [, name, value] = /^--?([a-z][\w-]*)(?:=(.*))?$/is.exec(word) ?? [];
    const [last = '', parts] = flags.at(-1) ?? [];
    // Such a value may begin with a dash, as in `--kubelet-arg --max-pods=200`.
    const isValue = parts?.length === 0 && (LISTS.test(last) || isSecret(last));
    // systemd shows a command line without its quotes, so several words may be one value.
    if (name === undefined || isValue) parts?.push(word);
    else flags.push([SHORT[name] ?? name, value === undefined ? [] : [value]]);
  }
  return flags.reduce<K3sOptions>(
    (options, [name, parts]) => overlay(options, { [name]: parts.length === 0 ? true : parts.join(' ') }),
    {},
  );
}

/** What k3s runs with: the command line over the files, and the files over the environment. */
export function effectiveOptions(
  environment: Readonly<Record<string, string>>,
  files: K3sOptions,
  flags: K3sOptions,
): K3sOptions {
  const fromEnvironment = Object.entries(VARIABLES).flatMap(([variable, name]) =>
    environment[variable] ? [[name, environment[variable]] as const] : [],
  );
  return overlay({ ...Object.fromEntries(fromEnvironment), ...files }, flags);
}

export function isSecret(name: string): boolean {
  return SECRET.test(name);
}

export function secretsOf(options: K3sOptions): Map<string, string> {
  const secrets = Object.entries(options).filter(([name]) => isSecret(name));
  return new Map(
    secrets.flatMap(([name, value]) =>
      listOf(value)
        .filter(Boolean)
        .map((text) => [name, text] as const),
    ),
  );
}

export function withoutSecrets(options: K3sOptions): K3sOptions {
  return Object.fromEntries(
    Object.entries(options).map(([name, value]) => [name, isSecret(name) ? '********' : value]),
  );
}

export function listOf(value: unknown): string[] {
  return [value]
    .flat()
    .filter((item) => ['string', 'number', 'boolean'].includes(typeof item))
    .map(String);
}

/** An option's one value; `undefined` if it is unset or empty. */
export function textOf(value: unknown): string | undefined {
  const text = listOf(value).at(-1);
  return text === '' ? undefined : text;
}

export function isOn(value: unknown): boolean {
  return /^(true|t|1|yes|on)$/i.test(textOf(value) ?? '');
}

/** The value that the kubelet gets for one of its plain flags. */
export function kubeletFlag(options: K3sOptions, name: string): string | undefined {
  return listOf(options['kubelet-arg'])
    .map((argument) => argument.replace(/^--/, ''))
    .findLast((argument) => argument.startsWith(`${name}=`))
    ?.slice(name.length + 1);
}

function overlay(under: K3sOptions, over: K3sOptions): K3sOptions {
  const laid = Object.entries(over).map(
    ([name, value]) => [name, LISTS.test(name) ? [...listOf(under[name]), ...listOf(value)] : value] as const,
  );
  return { ...under, ...Object.fromEntries(laid) };
}
