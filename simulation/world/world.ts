import { Hetzner } from './cloud.js';
import { Etcd } from './etcd.js';
import { Host } from './host.js';
import { Nodes } from './nodes.js';
import { metadataOf } from './objects.js';
import { activeFaults, sceneOf } from './scene.js';
import { type Setup, slotsOf } from './setup.js';
import { Stage } from './stage.js';
import { Terraform } from './terraform.js';
import { Workloads } from './workloads.js';

export const LOAD_BALANCER = 'https://192.0.2.1:6443';

const FIRST_ID = 101;

/** Everything outside the product: Hetzner, the guests, Kubernetes and Terraform's state. */
export class World {
  readonly stage: Stage;
  /** The servers that exist now. */
  readonly hosts: readonly Host[];
  readonly hetzner: Hetzner;
  readonly etcd: Etcd;
  readonly nodes: Nodes;
  readonly workloads: Workloads;
  readonly terraform: Terraform;
  /** The nodes that the upgrade plan is being applied to. */
  upgrading: readonly string[] = [];
  /** Where the team's kubeconfig leads. */
  apiAddress: string;
  private faults: readonly string[] = [];

  constructor(
    readonly setup: Setup,
    seed: number,
  ) {
    const stage = new Stage(seed, { reconcile: () => this.reconcile(), scene: () => sceneOf(this, this.faults) });
    const hosts = slotsOf(setup).map((slot, index) => new Host(stage, slot, FIRST_ID + index));
    this.stage = stage;
    this.hosts = hosts;
    this.apiAddress = setup.loadBalancer ? LOAD_BALANCER : `https://${String(hosts[0]?.publicIp)}:6443`;
    this.hetzner = new Hetzner(stage, hosts);
    this.etcd = new Etcd(stage, hosts);
    this.nodes = new Nodes(stage, this.etcd, hosts);
    this.workloads = new Workloads(stage, this.etcd, this.nodes, hosts, setup);
    this.terraform = new Terraform(stage, this.hetzner, hosts, setup);
    if (setup.maintenance) {
      const containers = [{ image: 'ghcr.io/kubereboot/kured:1.17.1', command: [], args: [], env: [] }];
      const metadata = metadataOf('kured', { namespace: 'kube-system' });
      this.etcd.data.kured = { metadata, spec: { template: { spec: { containers } } } };
    }
    stage.faults.on('change', () => {
      this.faults = activeFaults(stage);
      stage.changed();
    });
  }

  /** All servers, including the deleted ones. */
  get everyHost(): readonly Host[] {
    return [...this.hetzner.deleted, ...this.hosts];
  }

  /** The latest server of this name, which may have been deleted. */
  host(name: string): Host {
    const host =
      this.hosts.find((each) => each.name === name) ?? this.hetzner.deleted.findLast((each) => each.name === name);
    if (!host) throw new Error(`The simulated cluster has no server ${name}.`);
    return host;
  }

  saveSnapshot(name: string): void {
    this.etcd.save(name, new Map(this.hosts.map((host) => [host.name, this.nodes.heartbeatOf(host)])));
  }

  private reconcile(): void {
    this.etcd.reconcile();
    this.nodes.reconcile();
    this.workloads.reconcile();
  }
}
