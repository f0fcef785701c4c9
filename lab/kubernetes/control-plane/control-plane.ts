import { EventEmitter } from 'node:events';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { Controllers } from './controllers.js';
import { EtcdCluster } from './etcd-cluster.js';
import type { EtcdMember } from './etcd-member.js';
import type { Facilities } from './facilities.js';
import { writeKubeconfig } from './kubeconfig.js';
import { LoadBalancer } from './load-balancer.js';
import { Server } from './server.js';

/** All servers. Which of them are up decides the load balancer's targets, and whether the controllers run. */
export class ControlPlane extends EventEmitter<{ change: []; serving: [boolean] }> {
  readonly kubeconfig: string;
  readonly servers = new Set<Server>();
  readonly etcd = new EtcdCluster();
  serving = false;
  private readonly loadBalancer: LoadBalancer;
  private readonly controllers: Controllers;
  private firstServerName: string | undefined;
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

  /** The node names of etcd's voters. A server that imitates one on SQLite is not a voter. */
  get etcdMembers(): readonly string[] {
    return [...this.servers].some(({ sqlite }) => sqlite) ? [] : this.etcd.nodeNames;
  }

  /** The machine is gone. Its member stays on etcd's list, and counts for quorum. */
  async removeServer(server: Server): Promise<void> {
    await server.stop();
    this.servers.delete(server);
    if (server.sqlite && server.member) rmSync(server.member.directory, { recursive: true, force: true });
    this.etcd.forgetUnlessAmong([...this.servers].map(({ member }) => member));
    await this.route();
  }

  async removeMember(member: EtcdMember): Promise<void> {
    if (!this.etcd.canSpare(member)) throw new Error(`etcd cannot spare ${member.host}: unhealthy cluster`);
    const server = [...this.servers].find((each) => each.member === member);
    await (server ? server.leave(member) : this.etcd.remove(member));
    await this.route();
  }

  /** Does the work while no controller or scheduler runs. */
  async withoutControllers(work: () => Promise<void>): Promise<void> {
    this.controllers.stop();
    await work();
    this.controllers.start();
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.route();
    await Promise.all([...[...this.servers].map((server) => server.stop()), this.facilities.processes.close()]);
  }

  private async apiPort(server: Server): Promise<number> {
    this.firstServerName ??= server.name;
    return this.firstServerName === server.name ? this.firstServerPort : this.facilities.ports.reserve();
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
