import { homedir, userInfo } from 'node:os';
import { join } from 'node:path';
import { UsageError } from '../../model/util/errors.js';
import { parseJumpHosts, type JumpHost, type SshSettings } from '../../model/settings/ssh-settings.js';
import { expandHome } from './local-files.js';
import type { Endpoint, ServerAddresses } from './remote-host.js';
import type { Setting, SshConfig } from './ssh-config.js';

/** All that is needed to log in to one machine. */
export interface Hop extends Endpoint {
  /** What messages call it. */
  readonly label: string;
  /** The jump host that it is reached through. */
  readonly via: Hop | undefined;
  /** Empty where nobody named a key. */
  readonly identityFiles: readonly string[];
  readonly identitiesOnly: boolean;
  readonly agentSocket: string | undefined;
  /** Its name in known_hosts. */
  readonly hostKeyName: string;
  /** A new key goes into the first. */
  readonly knownHostsFiles: readonly string[];
  readonly acceptsNewHostKey: boolean;
}

export interface Sources {
  readonly settings: SshSettings;
  readonly config: SshConfig;
  readonly notify: (text: string) => void;
}

/** Keywords that decide where a connection goes or how it logs in, and that are followed. */
const FOLLOWED =
  /^(hostname|user|port|identityfile|identitiesonly|identityagent|proxyjump|proxycommand|userknownhostsfile)$/;

/** The same, but not followed. */
const UNSUPPORTED: Readonly<Record<string, string>> = {
  bindaddress: 'BindAddress',
  bindinterface: 'BindInterface',
  canonicalizehostname: 'CanonicalizeHostname',
  certificatefile: 'CertificateFile',
  knownhostscommand: 'KnownHostsCommand',
  pkcs11provider: 'PKCS11Provider',
  revokedhostkeys: 'RevokedHostKeys',
  securitykeyprovider: 'SecurityKeyProvider',
};

/** How to reach a server: by its own settings, else the common ones, else ~/.ssh/config, else as root on port 22. */
export function hopTo(server: ServerAddresses, sources: Sources): Hop {
  const { settings, config } = sources;
  const own = settings.nodes?.[server.name] ?? {};
  const jumpHost = own.jumpHost ?? settings.jumpHost;
  const jumps = jumpHost === undefined ? undefined : jumpsIn(jumpHost, 'ssh.jumpHost');

  const addresses = addressesOf(server, Boolean(jumps?.length));
  const aliases = [server.name, config.aliasOf(addresses) ?? server.name];
  const [address] = addresses;
  const host =
    hostNameOf(own.host === undefined ? [...aliases, ...addresses.slice(0, 1)] : [own.host], config) ??
    own.host ??
    address;
  if (host === undefined) {
    throw new UsageError(`${server.name} has no address to connect to. Set ssh.nodes.${server.name}.host.`);
  }
  const names = [...aliases, own.host ?? host, host];
  const wanted = { host, user: own.user ?? settings.user, port: own.port ?? settings.port };
  const found = config.settingsFor(names);
  const via = jumps
    ? chain(jumps, settings.user ?? 'root', sources, [])
    : configuredJump(found, server.name, sources, []);
  const hop = buildHop(server.name, names, wanted, 'root', via, sources);
  return settings.identityFile === undefined
    ? hop
    : { ...hop, identityFiles: [expandHome(settings.identityFile)], identitiesOnly: true };
}

/** Best first. A jump host that was named for this cluster is taken to be on its private network. */
function addressesOf({ ipv4, ipv6, privateIp }: ServerAddresses, preferPrivate: boolean): string[] {
  const publicOnes = [ipv4, ipv6?.replace(/::\/64$/, '::1')];
  return (preferPrivate ? [privateIp, ...publicOnes] : [...publicOnes, privateIp]).filter(
    (address): address is string => Boolean(address),
  );
}

function hostNameOf(names: readonly string[], config: SshConfig): string | undefined {
  return first(config.settingsFor(names), 'hostname')?.replaceAll('%h', names[0] ?? '');
}

function first(found: readonly Setting[], keyword: string): string | undefined {
  return found.find((setting) => setting.keyword === keyword)?.values[0];
}

function jumpsIn(text: string, source: string): JumpHost[] {
  const jumps = parseJumpHosts(text);
  if (jumps) return jumps;
  throw new UsageError(`${source} is "${text}"; expected [user@]host[:port], such as admin@203.0.113.7:22.`);
}

function configuredJump(found: readonly Setting[], label: string, sources: Sources, behind: string[]): Hop | undefined {
  const proxy = found.find(({ keyword }) => keyword === 'proxyjump' || keyword === 'proxycommand');
  if (!proxy || proxy.values[0]?.toLowerCase() === 'none') return undefined;
  if (proxy.keyword === 'proxycommand') {
    throw new UsageError(
      `${proxy.file} reaches ${label} with ProxyCommand, which is not supported. ` +
        'Use ProxyJump there, or set ssh.jumpHost ("none" connects directly).',
    );
  }
  const jumps = jumpsIn(proxy.values.join(''), `ProxyJump in ${proxy.file}`);
  // `Host *` gives a jump host itself as its own jump host.
  if (jumps.some(({ host }) => behind.includes(host))) return undefined;
  return chain(jumps, userInfo().username, sources, behind);
}

function chain(jumps: readonly JumpHost[], defaultUser: string, sources: Sources, behind: string[]): Hop | undefined {
  let via: Hop | undefined;
  for (const jump of jumps) {
    const host = hostNameOf([jump.host], sources.config) ?? jump.host;
    const names = [jump.host, host];
    const label = `jump host ${jump.host}`;
    via ??= configuredJump(sources.config.settingsFor(names), label, sources, [...behind, ...names]);
    const hop = buildHop(label, names, { ...jump, host }, defaultUser, via, sources);
    const { identityFile } = sources.settings;
    via =
      identityFile === undefined ? hop : { ...hop, identityFiles: [expandHome(identityFile), ...hop.identityFiles] };
  }
  return via;
}

function buildHop(
  label: string,
  names: readonly string[],
  wanted: JumpHost,
  defaultUser: string,
  via: Hop | undefined,
  sources: Sources,
): Hop {
  const found = sources.config.settingsFor(names);
  nameWhatIsNotFollowed(found, sources.config.undecidedFor(names), sources.notify);
  const { host } = wanted;
  const user = wanted.user ?? first(found, 'user') ?? defaultUser;
  const port = wanted.port ?? portIn(found);
  const path = (text: string): string => expandPath(text, { h: host, n: names[0] ?? host, p: String(port), r: user });
  const isYes = (keyword: string): boolean => /^(yes|true)$/i.test(first(found, keyword) ?? '');
  const files = (keyword: string): string[] | undefined =>
    found
      .find((setting) => setting.keyword === keyword)
      ?.values.map((file) => (file === 'none' ? '/dev/null' : path(file)));
  const { knownHostsFile } = sources.settings;
  return {
    label,
    host,
    port,
    user,
    via,
    identityFiles: found
      .filter(({ keyword, values }) => keyword === 'identityfile' && values[0] !== 'none')
      .map(({ values }) => path(values.join(' '))),
    identitiesOnly: isYes('identitiesonly'),
    agentSocket: agentSocket(first(found, 'identityagent'), path),
    hostKeyName: first(found, 'hostkeyalias') ?? (port === 22 ? host : `[${host}]:${port}`),
    knownHostsFiles:
      knownHostsFile === undefined
        ? [
            ...(files('userknownhostsfile') ?? [join(homedir(), '.ssh/known_hosts')]),
            ...(files('globalknownhostsfile') ?? ['/etc/ssh/ssh_known_hosts']),
          ]
        : [expandHome(knownHostsFile)],
    acceptsNewHostKey: !isYes('stricthostkeychecking'),
  };
}

function portIn(found: readonly Setting[]): number {
  const setting = found.find(({ keyword }) => keyword === 'port');
  if (!setting) return 22;
  const port = Number(setting.values[0]);
  if (Number.isInteger(port) && port > 0 && port < 65536) return port;
  throw new UsageError(`Port in ${setting.file} is "${setting.values.join(' ')}"; expected a number from 1 to 65535.`);
}

function agentSocket(configured: string | undefined, path: (text: string) => string): string | undefined {
  if (configured === 'none') return undefined;
  const variable = /^(?:\$(\w+)|(SSH_AUTH_SOCK))$/.exec(configured ?? 'SSH_AUTH_SOCK');
  const socket = variable ? process.env[variable[1] ?? 'SSH_AUTH_SOCK'] : path(configured ?? '');
  return socket === '' ? undefined : socket;
}

function expandPath(text: string, tokens: Readonly<Record<string, string>>): string {
  return expandHome(text).replace(/%(.)|\$\{(\w+)\}/g, (whole, token?: string, variable?: string) => {
    if (variable !== undefined) return process.env[variable] ?? whole;
    if (token === 'u') return userInfo().username;
    return { ...tokens, d: homedir(), '%': '%' }[token ?? ''] ?? whole;
  });
}

function nameWhatIsNotFollowed(found: Setting[], undecided: Setting[], notify: (text: string) => void): void {
  for (const { keyword, values, file } of found) {
    const name = UNSUPPORTED[keyword];
    if (name && !/^(no|none)$/i.test(values[0] ?? ''))
      notify(`${name} in ${file} is not supported, and has no effect.`);
  }
  for (const { file } of undecided.filter(({ keyword }) => FOLLOWED.test(keyword))) {
    notify(`A Match block in ${file} has no effect: of its criteria only all, host and originalhost are supported.`);
  }
}
