import { Unreachable } from '../../model/util/errors.js';
import type { Host } from '../world/host.js';
import { LOAD_BALANCER, type World } from '../world/world.js';

/** The local port of a tunnel to this server's API. */
export function tunnelPort({ id }: Host): number {
  return 20_000 + id;
}

/** Where one process's requests go: to the kubeconfig's address, or through a route of the product's choosing. */
export class ApiRoute {
  address: string;
  through: string | undefined;

  constructor(private readonly world: World) {
    this.address = world.apiAddress;
  }

  answers(url = this.through ?? this.address): boolean {
    const { etcd, hosts } = this.world;
    if (!etcd.isUp) return false;
    if (url === LOAD_BALANCER) return true;
    const host = hosts.find((each) => url.includes(`/${each.publicIp}:`) || url.endsWith(`:${tunnelPort(each)}`));
    return host !== undefined && host.isControlPlane && etcd.votes(host);
  }

  require(url?: string): void {
    if (!this.answers(url)) throw new Unreachable('Unable to connect to the server: connection refused');
  }
}
