import { SECOND } from '../../model/util/duration.js';
import type { SshSettings } from '../../model/settings/ssh-settings.js';
import { findProgram } from '../workstation/program.js';
import { Entrance, type EntranceServices, type Login } from './entrance.js';
import type { Hop } from './hop.js';
import { Hops, likelyRoute } from './hops.js';
import { ChangedHostKey, KnownHosts } from './known-hosts.js';
import { Link } from './link.js';
import type { RemoteHost, ServerAddresses } from './remote-host.js';
import { Resolver } from './resolver.js';
import { Shells } from './shells.js';
import { SshHost } from './ssh-host.js';
import { Transports } from './transports.js';

export type { RemoteHost } from './remote-host.js';

export interface PoolOptions {
  /** A new host key or a setting that has no effect, each said once; or a security key that waits for a touch. */
  readonly onNotice?: (text: string) => void;
  /** Never holds a secret: those travel as input. */
  readonly onCommand?: (node: string, argv: readonly string[]) => void;
  /** Without it, a key with a passphrase or a PIN must be in the agent. */
  readonly askPassphrase?: (file: string) => Promise<string>;
  /** For the TCP connection, and again for the login. 20 seconds by default. */
  readonly connectTimeoutMs?: number;
}

/** The SSH connections of one run: one to each node, and one to each jump host. */
export class SshPool {
  private readonly hosts = new Map<string, SshHost>();
  private readonly entrances = new Map<SshHost, Entrance>();
  /** The names of the servers that have just been created, until the first login. */
  private readonly newcomers = new Set<string>();
  private readonly jumpLinks = new Map<string, Link>();
  private readonly noticed = new Set<string>();
  private readonly program = findProgram('ssh');
  private readonly shells = new Shells();
  private readonly services: EntranceServices;
  private readonly connectTimeoutMs: number;
  private reading: { readonly config: string; readonly hops: Hops } | undefined;

  constructor(
    private readonly settings: SshSettings,
    private readonly options: PoolOptions = {},
  ) {
    const { program, notify } = this;
    const knownHosts = new KnownHosts(notify);
    this.connectTimeoutMs = options.connectTimeoutMs ?? 20 * SECOND;
    const transports = new Transports({
      ...{ program, knownHosts, notify, connectTimeoutMs: this.connectTimeoutMs, askPassphrase: options.askPassphrase },
      tell: (text) => options.onNotice?.(text),
      dialFrom: (via, host, port) => this.jumpLink(via).dial(host, port),
    });
    this.services = { transports, knownHosts, notify };
  }

  /** Connects to nothing yet. If the settings give no way to that server, this or its first use throws a `UsageError`. */
  host(server: ServerAddresses): RemoteHost {
    const key = JSON.stringify([server.name, server.ipv4, server.ipv6, server.privateIp]);
    const host = this.hosts.get(key) ?? this.newHost(server);
    this.hosts.set(key, host);
    return host;
  }

  /**
   * Says that this server has just been created. Hetzner reuses addresses, so its first host key replaces any that is
   * recorded for its address, unless `StrictHostKeyChecking` is on.
   */
  expectNew({ name }: ServerAddresses): void {
    this.newcomers.add(name);
    for (const [host, entrance] of this.entrances) {
      if (host.name !== name) continue;
      host.disconnect();
      entrance.forget();
    }
  }

  close(): void {
    this.shells.close();
    for (const host of this.hosts.values()) host.close();
    for (const link of this.jumpLinks.values()) link.close();
  }

  private newHost(server: ServerAddresses): SshHost {
    let hops = this.reading?.hops ?? this.currentHops();
    const route = likelyRoute(server, this.settings);
    const entrance: Entrance = new Entrance(() => {
      // Whatever creates a server may add it to the SSH config, while this run is already waiting for it.
      if (!entrance.hasEntered) hops = this.currentHops();
      return hops.waysTo(server);
    }, this.services);
    const open = async (signal: AbortSignal): Promise<Login> => {
      const login = await this.enter(server.name, entrance, signal);
      Object.assign(route, await hops.routeOf(login.hop));
      return login;
    };
    const link = new Link(server.name, open, this.connectTimeoutMs);
    const host = new SshHost(server.name, route, link, this.options.onCommand);
    this.entrances.set(host, entrance);
    return host;
  }

  private async enter(name: string, entrance: Entrance, signal: AbortSignal): Promise<Login> {
    const login = await entrance.open(signal).catch((error: unknown) => {
      const isItsOwnKey = error instanceof ChangedHostKey && error.hop.label === name;
      if (!isItsOwnKey || !this.newcomers.has(name) || !error.hop.acceptsNewHostKey) throw error;
      this.services.knownHosts.forget(error.hop);
      this.newcomers.delete(name);
      return entrance.open(signal);
    });
    this.newcomers.delete(name);
    return login;
  }

  /** Reads the SSH config again. What `ssh -G` has said about jump hosts is kept for as long as that is unchanged. */
  private currentHops(): Hops {
    const resolver = new Resolver(this.program, this.settings.configFile, this.notify, this.shells);
    // This runs for each node, and a deep comparison of a config with a block for each of them takes far longer.
    const config = JSON.stringify(resolver.config.settings);
    if (this.reading?.config !== config) this.reading = { config, hops: new Hops(this.settings, resolver) };
    return this.reading.hops;
  }

  private jumpLink(hop: Hop): Link {
    const key = JSON.stringify(hop);
    const known = this.jumpLinks.get(key);
    if (known) return known;
    const entrance = new Entrance(() => Promise.resolve({ usual: hop }), this.services);
    const link = new Link(hop.label, (signal) => entrance.open(signal), this.connectTimeoutMs);
    this.jumpLinks.set(key, link);
    return link;
  }

  private readonly notify = (text: string): void => {
    if (!this.noticed.has(text)) this.options.onNotice?.(text);
    this.noticed.add(text);
  };
}
