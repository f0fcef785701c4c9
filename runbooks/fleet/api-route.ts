import type { Clients } from '../../clients/clients.js';
import { apiIsReady } from '../../clients/kubernetes/port.js';
import { addressesOf, type HetznerServer } from '../../model/hetzner/objects.js';
import { hostIn } from '../../model/util/url.js';
import { hostOf } from './guests.js';
import { attempt } from './reader.js';

/** A connection to one control plane's own API server. */
interface Way {
  readonly url: string;
  readonly close: () => void;
}

const API_PORT = 6443;

/** The kubeconfig may point at the control plane that is out. This routes requests through another one. */
export class ApiRoute {
  /** By server id. */
  private readonly ways = new Map<number, Way>();
  private current: Way | undefined;

  constructor(private readonly clients: Clients) {}

  /**
   * Routes through the first of these servers whose API answers, and returns it. If none does, it uses the kubeconfig's
   * address.
   */
  async through(servers: readonly HetznerServer[]): Promise<HetznerServer | undefined> {
    for (const server of servers) {
      const way = await this.wayTo(server);
      if (!way || !(await apiIsReady(this.clients.kubernetes, way.url).catch(() => false))) continue;
      this.use(way);
      return server;
    }
    this.use(undefined);
    return undefined;
  }

  /** While we go through another control plane, that one's /readyz says nothing of this one. */
  async isReady(server: HetznerServer | undefined): Promise<boolean> {
    return apiIsReady(this.clients.kubernetes, this.current && server && (await this.wayTo(server))?.url);
  }

  /** Goes back to the kubeconfig's own address, if that answers. */
  async goBack(): Promise<void> {
    const way = this.current;
    if (!way) return;
    this.use(undefined);
    if (!(await apiIsReady(this.clients.kubernetes).catch(() => false))) this.use(way);
  }

  close(): void {
    this.use(undefined);
    for (const way of this.ways.values()) way.close();
  }

  private use(way: Way | undefined): void {
    this.current = way;
    this.clients.kubernetes.routeThrough(way?.url);
  }

  private async wayTo(server: HetznerServer): Promise<Way | undefined> {
    const way = this.ways.get(server.id) ?? (await this.tunnelTo(server)) ?? (await this.addressOf(server));
    if (way) this.ways.set(server.id, way);
    return way;
  }

  private async tunnelTo(server: HetznerServer): Promise<Way | undefined> {
    const { value: tunnel } = await attempt(() => hostOf(this.clients, server)?.forward(API_PORT));
    return tunnel && { url: `https://127.0.0.1:${tunnel.port}`, close: () => tunnel.close() };
  }

  /** Where sshd forbids a tunnel: the server's address of the same kind as the kubeconfig's. */
  private async addressOf(server: HetznerServer): Promise<Way | undefined> {
    const { kubernetes, hetzner } = this.clients;
    const url = new URL((await kubernetes.identity()).server);
    const known = (await hetzner.servers()).map(addressesOf);
    const kind = (['ipv4', 'ipv6', 'privateIp'] as const).find((each) =>
      known.some((addresses) => addresses[each] === hostIn(url)),
    );
    const address = kind && addressesOf(server)[kind];
    if (!address) return undefined;
    return { url: `https://${kind === 'ipv6' ? `[${address}]` : address}:${url.port || 443}`, close: () => undefined };
  }
}
