import { UsageError } from '../../model/util/errors.js';
import { parseJumpHosts, type JumpHost, type SshSettings } from '../../model/settings/ssh-settings.js';
import { wordsOf } from './config-file.js';
import { expandTokens, hopFrom, tokensOf, type Hop } from './hop.js';
import { expandHome } from './local-files.js';
import type { Endpoint, Route, ServerAddresses } from './remote-host.js';
import type { Query, Resolver } from './resolver.js';
import type { SshConfig } from './ssh-config.js';
import type { Values } from './ssh-dump.js';

/**
 * The ways to log in that `ssh NODE` and `ssh root@NODE` would use. The usual one comes first, and no other is tried if
 * it works.
 */
export interface Ways {
  readonly usual: Hop;
  /** For when the usual user, whom nobody chose for this node, is refused. */
  asOtherUser?(): Promise<Hop | undefined>;
  /**
   * For when the server's own config block fails: adds the blocks for its address or alias, which ssh would not apply.
   */
  withMoreBlocks?(): Promise<Hop>;
  /** For when the address does not answer: the server's name, as a VPN or /etc/hosts may know it. */
  byName?(): Promise<Hop>;
  /** One of these shows that the name has led to this server. */
  readonly addresses?: readonly string[];
}

/** The options of `ssh` that take an argument. */
const TAKES_ARGUMENT = /^-[^BbcDEeFIiJLlmOoPpQRSWw]*([BbcDEeFIiJLlmOoPpQRSWw])(.*)$/;

/** Works out how to reach a server: by its own settings, else the common ones, else ~/.ssh/config, else as root. */
export class Hops {
  /** All nodes ask about the same jump hosts. */
  private readonly aboutJumpHosts = new Map<string, Promise<Values>>();

  constructor(
    private readonly settings: SshSettings,
    private readonly resolver: Resolver,
  ) {}

  async waysTo(server: ServerAddresses): Promise<Ways> {
    const { settings } = this;
    const { config } = this.resolver;
    const own = settings.nodes?.[server.name] ?? {};
    const jumps = jumpsSetFor(server, settings);
    const addresses = addressesOf(server, Boolean(jumps?.length));
    const name = config.spellingOf(server.name);
    const names = namesFor(name, own.host, addresses, config);
    const user = own.user ?? settings.user;
    const query = {
      ...names,
      hostIsGiven: own.host !== undefined,
      user,
      defaultUser: 'root',
      port: own.port ?? settings.port,
      ignoreProxy: Boolean(jumps),
    };
    const allNames = [names.destination, ...names.otherNames];
    const hostIn = (values: Values): string => {
      const [configured] = values.get('hostname') ?? [];
      if (own.host !== undefined) return (names.destination === own.host ? configured : undefined) ?? own.host;
      const host = configured ?? (proxyWantsName(name, values, addresses, config) ? name : addresses[0]);
      if (host !== undefined) return host;
      throw new UsageError(`${server.name} has no address to connect to. Set ssh.nodes.${server.name}.host.`);
    };
    const usual = await this.node(server.name, query, hostIn, jumps);

    const namedUser = config.first('user', allNames);
    const userIsChosen = user !== undefined || (namedUser !== undefined && namedUser !== config.first('user', ['']));
    const otherUser = usual.user === 'root' ? { defaultUser: undefined } : { user: 'root' };
    const asOtherUser = async (): Promise<Hop | undefined> => {
      const hop = await this.node(server.name, { ...query, ...otherUser }, hostIn, jumps);
      return hop.user === usual.user ? undefined : hop;
    };
    const byName = async (): Promise<Hop> => ({
      ...(await this.node(server.name, { ...query, destination: name, otherNames: [] }, () => name, jumps)),
      acceptsNewHostKey: false,
    });
    const hostIsChosen = own.host !== undefined || usual.host === name || config.first('hostname', [name]);
    const more = namesLeftOut(allNames, usual.host, addresses, config);
    const withMoreBlocks = (): Promise<Hop> =>
      this.node(server.name, { ...query, otherNames: [...names.otherNames, ...more] }, hostIn, jumps);
    // Clusters share private addresses, but no public one.
    const publicOnes = addressesOf({ ...server, privateIp: undefined }, false);
    return {
      usual,
      ...(userIsChosen ? {} : { asOtherUser }),
      ...(more.length > 0 ? { withMoreBlocks } : {}),
      ...(hostIsChosen ? {} : { byName, addresses: publicOnes.length > 0 ? publicOnes : addresses }),
    };
  }

  /** A ProxyCommand that runs `ssh` has a jump host too, which we must not turn off by accident. */
  async routeOf(hop: Hop): Promise<Route> {
    const { user, host, port, via } = hop;
    if (via) {
      const { jumpHosts, ...last } = await this.routeOf(via);
      return { user, host, port, jumpHosts: [...jumpHosts, last] };
    }
    const jump = jumpInCommand(expandTokens(hop.forProgram.proxycommand ?? '', tokensOf(hop)));
    return { user, host, port, jumpHosts: jump ? [endpointOf(await this.jumpHost(jump, undefined, 'unknown'))] : [] };
  }

  private async node(
    label: string,
    query: Query,
    hostIn: (values: Values) => string,
    jumps: readonly JumpHost[] | undefined,
  ): Promise<Hop> {
    const { settings } = this;
    const values = await this.resolver.resolve(query);
    const place = { label, destination: query.destination, host: hostIn(values), via: undefined };
    const hop = hopFrom(place, values, settings);
    const via = await (jumps ? this.chain(jumps, settings.user ?? 'root', []) : this.configuredJump(hop, values, []));
    return settings.identityFile === undefined
      ? { ...hop, via }
      : { ...hop, via, identityFiles: [expandHome(settings.identityFile)], identitiesOnly: true };
  }

  private async configuredJump(hop: Hop, values: Values, behind: readonly string[]): Promise<Hop | undefined> {
    const [written = 'none'] = values.get('proxyjump') ?? [];
    const text = expandTokens(written, tokensOf(hop, hop.forProgram.hostkeyalias));
    const jumps = jumpsIn(text, `ProxyJump for ${hop.label} in the SSH config`);
    // `Host *` gives a jump host itself as its own jump host.
    return jumps.some(({ host }) => behind.includes(host)) ? undefined : this.chain(jumps, undefined, behind);
  }

  private async chain(
    jumps: readonly JumpHost[],
    defaultUser: string | undefined,
    behind: readonly string[],
  ): Promise<Hop | undefined> {
    let via: Hop | undefined;
    for (const jump of jumps) via = await this.jumpHost(jump, defaultUser, via, behind);
    return via;
  }

  /** Without `via`, it is reached as its own configuration says. */
  private async jumpHost(
    { host: destination, user, port }: JumpHost,
    defaultUser: string | undefined,
    via: Hop | 'unknown' | undefined,
    behind: readonly string[] = [],
  ): Promise<Hop> {
    const query = { destination, user, port, defaultUser, ignoreProxy: via !== undefined };
    const key = JSON.stringify(query);
    const asked = this.aboutJumpHosts.get(key) ?? this.resolver.resolve(query);
    this.aboutJumpHosts.set(key, asked);
    const values = await asked;
    const host = values.get('hostname')?.[0] ?? destination;
    const hop = hopFrom(
      { label: `jump host ${destination}`, destination, host, via: undefined },
      values,
      this.settings,
    );
    const { identityFile } = this.settings;
    return {
      ...hop,
      via: typeof via === 'object' ? via : await this.configuredJump(hop, values, [...behind, destination, host]),
      identityFiles: [...(identityFile === undefined ? [] : [expandHome(identityFile)]), ...hop.identityFiles],
    };
  }
}

/** The route by the settings alone, without reading the SSH config. */
export function likelyRoute(server: ServerAddresses, settings: SshSettings): Route {
  const own = settings.nodes?.[server.name] ?? {};
  const jumps = jumpsSetFor(server, settings) ?? [];
  return {
    user: own.user ?? settings.user ?? 'root',
    host: own.host ?? addressesOf(server, jumps.length > 0)[0] ?? server.name,
    port: own.port ?? settings.port ?? 22,
    jumpHosts: jumps.map(({ user = settings.user ?? 'root', host, port = 22 }) => ({ user, host, port })),
  };
}

/**
 * If the server's name has a `HostName`, `ssh NODE` uses only that name, and so do we. Otherwise the blocks of all the
 * server's names count, and ssh is asked about the first name that has any. An alias is used only for a name that has
 * no block of its own.
 */
function namesFor(
  name: string,
  host: string | undefined,
  addresses: readonly string[],
  config: SshConfig,
): { destination: string; otherNames: string[] } {
  const hasHostName = config.first('hostname', [name]) !== undefined;
  if (hasHostName && host === undefined) return { destination: name, otherNames: [] };
  const alias = hasHostName || config.hasBlockFor(name) ? undefined : config.aliasOf(addresses);
  const address = (alias === undefined ? undefined : config.first('hostname', [alias])?.values[0]) ?? addresses[0];
  const names = (host === undefined ? [name, alias, address] : [host, name, alias]).filter(
    (each) => each !== undefined,
  );
  const destination = names.find((each) => config.mentions(each)) ?? host ?? name;
  return { destination, otherNames: names.filter((each) => each !== destination) };
}

/** An alias with a port of its own may be another machine, behind the same address. */
function namesLeftOut(
  used: readonly string[],
  host: string,
  addresses: readonly string[],
  config: SshConfig,
): string[] {
  const alias = config.first('hostname', used) ? undefined : config.aliasOf(addresses);
  const isSameMachine = alias !== undefined && config.first('port', [alias]) === config.first('port', used);
  return [...(isSameMachine ? [alias] : []), host].filter((name) => !used.includes(name) && config.mentions(name));
}

/** A ProxyCommand that was written for the server's name is given that name, and one for any host the address. */
function proxyWantsName(name: string, values: Values, addresses: readonly string[], config: SshConfig): boolean {
  const [command = 'none'] = values.get('proxycommand') ?? [];
  if (command.toLowerCase() === 'none') return false;
  return config.first('proxycommand', addresses.slice(0, 1))?.text !== command && config.mentions(name);
}

/** Best first. A jump host that was named for this cluster is taken to be on its private network. */
function addressesOf({ ipv4, ipv6, privateIp }: ServerAddresses, preferPrivate: boolean): string[] {
  const publicOnes = [ipv4, ipv6?.replace(/::\/64$/, '::1')];
  return (preferPrivate ? [privateIp, ...publicOnes] : [...publicOnes, privateIp]).filter(
    (address): address is string => Boolean(address),
  );
}

function jumpsSetFor(server: ServerAddresses, settings: SshSettings): JumpHost[] | undefined {
  const jumpHost = settings.nodes?.[server.name]?.jumpHost ?? settings.jumpHost;
  return jumpHost === undefined ? undefined : jumpsIn(jumpHost, 'ssh.jumpHost');
}

function jumpsIn(text: string, source: string): JumpHost[] {
  const jumps = parseJumpHosts(text);
  if (jumps) return jumps;
  throw new UsageError(`${source} is "${text}"; expected [user@]host[:port], such as admin@203.0.113.7:22.`);
}

/** `bastion`, in `ssh -q -W 10.0.1.5:22 bastion`. */
function jumpInCommand(command: string): JumpHost | undefined {
  const words = wordsOf(command.replace(/^exec\s+/, ''));
  if (!/(^|\/)ssh$/.test(words.shift() ?? '')) return undefined;
  let jump: JumpHost | undefined;
  let port: number | undefined;
  for (let word = words.shift(); word !== undefined; word = words.shift()) {
    const [, option, attached] = TAKES_ARGUMENT.exec(word) ?? [];
    const argument = attached === '' ? words.shift() : attached;
    if (option === 'p' && /^\d+$/.test(argument ?? '')) port = Number(argument);
    if (word.startsWith('-')) continue;
    if (jump) break;
    jump = parseJumpHosts(word)?.[0];
  }
  return jump && { ...jump, port: port ?? jump.port };
}

function endpointOf({ user, host, port }: Hop): Endpoint {
  return { user, host, port };
}
