import { createHash } from 'node:crypto';
import { homedir, hostname } from 'node:os';
import { join } from 'node:path';
import type { SshSettings } from '../../model/settings/ssh-settings.js';
import { expandHome, localAccount } from './local-files.js';
import type { Endpoint } from './remote-host.js';
import type { Values } from './ssh-dump.js';

/** All that is needed to log in to one machine. */
export interface Hop extends Endpoint {
  /** What messages call it. */
  readonly label: string;
  /** What one would type after `ssh`. */
  readonly destination: string;
  /** The jump host that it is reached through. */
  readonly via: Hop | undefined;
  /** Empty where nobody named a key. */
  readonly identityFiles: readonly string[];
  readonly identitiesOnly: boolean;
  readonly certificateFiles: readonly string[];
  readonly agentSocket: string | undefined;
  /** Its name in known_hosts. */
  readonly hostKeyName: string;
  /** A new key goes into the first. */
  readonly knownHostsFiles: readonly string[];
  readonly acceptsNewHostKey: boolean;
  /** The settings that only the `ssh` program follows, by keyword in lower case. */
  readonly forProgram: Readonly<Record<string, string>>;
}

/** About reaching a host and logging in. What is about a session, such as RemoteCommand or LocalForward, stays out. */
const FOR_PROGRAM =
  /^(proxycommand|proxyusefdpass|addressfamily|bind(address|interface)|connecttimeout|ipqos|compression|rekeylimit|ciphers|macs|\w+algorithms|\w+keytypes|requiredrsasize|gssapi\w+|hostbasedauthentication|enablesshkeysign|pubkeyauthentication|(pkcs11|securitykey)provider|hostkeyalias|knownhostscommand|revokedhostkeys|verifyhostkeydns)$/;

type Place = Pick<Hop, 'label' | 'destination' | 'host' | 'via'>;

/** A machine's settings, from what the configuration says of it. */
export function hopFrom(place: Place, values: Values, { knownHostsFile }: SshSettings): Hop {
  const first = (keyword: string): string | undefined => values.get(keyword)?.[0];
  const isYes = (keyword: string): boolean => /^(yes|true)$/i.test(first(keyword) ?? '');
  const { host } = place;
  const user = first('user') ?? localAccount().username;
  const port = Number(first('port') ?? 22);
  const alias = first('hostkeyalias')?.toLowerCase();
  const tokens = tokensOf({ ...place, user, port }, alias);
  const path = (text: string): string => expandTokens(expandHome(text), tokens);
  const files = (keyword: string): string[] | undefined =>
    values
      .get(keyword)
      ?.filter((file) => file.toLowerCase() !== 'none')
      .map(path);
  const forProgram = [...values.keys()]
    .filter((keyword) => FOR_PROGRAM.test(keyword) && first(keyword)?.toLowerCase() !== 'none')
    .map((keyword): [string, string] => [keyword, first(keyword) ?? '']);
  const [recordIn = '/dev/null', ...others] =
    files('userknownhostsfile') ?? andSecond(join(homedir(), '.ssh/known_hosts'));
  return {
    ...place,
    user,
    port,
    identityFiles: files('identityfile') ?? [],
    identitiesOnly: isYes('identitiesonly'),
    certificateFiles: files('certificatefile') ?? [],
    agentSocket: agentSocket(first('identityagent'), path),
    hostKeyName: alias ?? (port === 22 ? host : `[${host}]:${port}`),
    knownHostsFiles:
      knownHostsFile === undefined
        ? [recordIn, ...others, ...(files('globalknownhostsfile') ?? andSecond('/etc/ssh/ssh_known_hosts'))]
        : [expandHome(knownHostsFile)],
    acceptsNewHostKey: !isYes('stricthostkeychecking'),
    forProgram: Object.fromEntries(forProgram),
  };
}

/** `worker-0 (root@10.0.1.5:22, through 203.0.113.7)`. */
export function describeHop({ label, user, host, port, via, forProgram }: Hop): string {
  const through = via?.host ?? (forProgram.proxycommand === undefined ? undefined : 'its ProxyCommand');
  return `${label} (${user}@${host.includes(':') ? `[${host}]` : host}:${port}${through ? `, through ${through}` : ''})`;
}

type Tokens = Readonly<Record<string, string>>;

/** `ssh -G` leaves these in IdentityFile, CertificateFile and ProxyJump. */
export function tokensOf(
  { destination, host, port, user }: Endpoint & Pick<Hop, 'destination'>,
  alias?: string,
): Tokens {
  const local = hostname();
  return {
    ...{ '%': '%', h: host, k: alias ?? destination, n: destination, p: String(port), r: user },
    ...{ d: homedir(), i: String(process.getuid?.()), u: localAccount().username },
    ...{ l: local, L: local.replace(/\..*/, '') },
    C: createHash('sha1').update(`${local}${host}${port}${user}`).digest('hex'),
  };
}

export function expandTokens(text: string, tokens: Tokens): string {
  return text.replace(
    /%(.)|\$\{(\w+)\}/g,
    (whole, token?: string, variable?: string) =>
      (variable === undefined ? tokens[token ?? ''] : process.env[variable]) ?? whole,
  );
}

function andSecond(file: string): string[] {
  return [file, `${file}2`];
}

function agentSocket(configured: string | undefined, path: (text: string) => string): string | undefined {
  if (configured === 'none') return undefined;
  const variable = /^(?:\$(\w+)|(SSH_AUTH_SOCK))$/.exec(configured ?? 'SSH_AUTH_SOCK');
  const socket = variable ? process.env[variable[1] ?? 'SSH_AUTH_SOCK'] : path(configured ?? '');
  return socket === '' ? undefined : socket;
}
