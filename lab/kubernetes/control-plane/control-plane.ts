import { EventEmitter } from 'node:events';
import { join } from 'node:path';
import { Controllers } from './controllers.js';
import { EtcdCluster } from './etcd-cluster.js';
import type { Facilities } from './facilities.js';
import { writeKubeconfig } from './kubeconfig.js';
import { LoadBalancer } from './load-balancer.js';
import { Server } from './server.js';

/** All servers, and what follows from which of them serve: the load balancer's targets and the controllers. */
export class ControlPlane extends EventEmitter<{ change: []; serving: [boolean] }> {
  readonly kubeconfig: string;
  readonly servers = new Set<Server>();
  readonly etcd = new EtcdCluster();
  serving = false;
  private readonly loadBalancer: LoadBalancer;
  private readonly controllers: Controllers;
  private firstServer: Server | undefined;
  private closed = false;

  static async create(facilities: Facilities): Promise<ControlPlane> {
    return new ControlPlane(facilities, await facilities.ports.reserve(), await facilities.ports.reserve());
  }

  private constructor(
    private readonly facilities: Facilities,
    readonly port: number,
    private readonly firstServerPort: number,
  ) {
    super();
    this.kubeconfig = join(facilities.directory, 'kubeconfig');
    writeKubeconfig(this.kubeconfig, facilities.credentials.pem, { lab: port, 'first-control-plane': firstServerPort });
    this.loadBalancer = new LoadBalancer(port);
    this.controllers = new Controllers(facilities, this.kubeconfig);
  }

  addServer(name: string): Server {
    const server = new Server(name, {
      facilities: this.facilities,
      etcd: this.etcd,
      apiPort: (asking) => this.apiPort(asking),
      changed: () => this.route(),
    });
    this.servers.add(server);
    return server;
  }

  async removeServer(server: Server): Promise<void> {
    await server.stop();
    this.servers.delete(server);
    if (this.firstServer === server) this.firstServer = undefined;
    if (server.member) await this.etcd.remove(server.member);
    await this.route();
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.route();
    await Promise.all([...[...this.servers].map((server) => server.stop()), this.facilities.processes.close()]);
  }

  private async apiPort(server: Server): Promise<number> {
    this.firstServer ??= server;
    return this.firstServer === server ? this.firstServerPort : this.facilities.ports.reserve();
  }

  private async route(): Promise<void> {
    const ports = [...this.servers].flatMap(({ serves, api }) => (serves && api && !this.closed ? [api.port] : []));
    const routed = this.loadBalancer.route(ports);
    if (this.serving !== ports.length > 0) {
      this.serving = ports.length > 0;
      if (this.serving) this.controllers.start();
      else this.controllers.stop();
      this.emit('serving', this.serving);
    }
    this.emit('change');
    await routed;
  }
}
