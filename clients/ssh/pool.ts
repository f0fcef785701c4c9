import { SECOND } from '../../model/util/duration.js';
import type { SshSettings } from '../../model/settings/ssh-settings.js';
import { hopTo, type Hop } from './hops.js';
import { Keyring } from './keyring.js';
import { KnownHosts } from './known-hosts.js';
import { Link, type LinkServices } from './link.js';
import type { RemoteHost, ServerAddresses } from './remote-host.js';
import { SshConfig } from './ssh-config.js';
import { SshHost } from './ssh-host.js';

export type { RemoteHost } from './remote-host.js';

export interface PoolOptions {
  /** A new host key, or a setting that has no effect. Each is said once. */
  readonly onNotice?: (text: string) => void;
  /** Never holds a secret: those travel as input. */
  readonly onCommand?: (node: string, argv: readonly string[]) => void;
  /** Without it, a key with a passphrase must be in the agent. */
  readonly askPassphrase?: (file: string) => Promise<string>;
  /** For the TCP connection, and again for the login. 20 seconds by default. */
  readonly connectTimeoutMs?: number;
}

/** The SSH connections of one run: one to each node, and one to each jump host. */
export class SshPool {
  private readonly hosts = new Map<string, SshHost>();
  private readonly jumpLinks = new Map<string, Link>();
  private readonly noticed = new Set<string>();
  private readonly services: LinkServices;
  private config: SshConfig | undefined;

  constructor(
    private readonly settings: SshSettings,
    private readonly options: PoolOptions = {},
  ) {
    this.services = {
      keyring: new Keyring(options.askPassphrase),
      knownHosts: new KnownHosts(this.notify),
      connectTimeoutMs: options.connectTimeoutMs ?? 20 * SECOND,
    };
  }

  /** Connects to nothing yet. Throws a `UsageError` if the settings give no way to that server. */
  host(server: ServerAddresses): RemoteHost {
    this.config ??= new SshConfig(this.settings.configFile);
    const hop = hopTo(server, { settings: this.settings, config: this.config, notify: this.notify });
    const key = JSON.stringify(hop);
    const host = this.hosts.get(key) ?? new SshHost(server.name, this.linkTo(hop), this.options.onCommand);
    this.hosts.set(key, host);
    return host;
  }

  close(): void {
    for (const host of this.hosts.values()) host.close();
    for (const link of this.jumpLinks.values()) link.close();
  }

  private linkTo(hop: Hop): Link {
    if (!hop.via) return new Link(hop, undefined, this.services);
    const key = JSON.stringify(hop.via);
    const via = this.jumpLinks.get(key) ?? this.linkTo(hop.via);
    this.jumpLinks.set(key, via);
    return new Link(hop, via, this.services);
  }

  private readonly notify = (text: string): void => {
    if (!this.noticed.has(text)) this.options.onNotice?.(text);
    this.noticed.add(text);
  };
}
