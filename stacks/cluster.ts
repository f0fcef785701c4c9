import { realpathSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { HcloudProvider } from '#hcloud/provider';
import { App, LocalBackend, TerraformOutput, TerraformStack } from 'cdktf';
import type { Construct } from 'constructs';
import type { ClusterConfig } from '../model/cluster/config.js';
import { clusterNodes } from '../model/cluster/nodes.js';
import { Foundation } from './foundation.js';
import { ResizeGuard } from './guard.js';
import { NodeServer } from './node.js';

/** A k3s cluster on Hetzner Cloud, as `cluster.yaml` describes it. The provider reads `HCLOUD_TOKEN`. */
export class ClusterStack extends TerraformStack {
  /** By server name, for what you add to the stack: DNS records, load balancer targets. */
  readonly nodes: ReadonlyMap<string, NodeServer>;

  constructor(scope: Construct, id: string, config: ClusterConfig) {
    super(scope, id);
    new HcloudProvider(this, 'hcloud');
    this.configureBackend(id, config.backend);

    const nodes = clusterNodes(config);
    const guard = new ResizeGuard(this, 'guard', { nodes });
    const adopted = nodes.filter(({ adoptedId }) => adoptedId !== undefined);
    // A cluster that is only adopted needs no resource and no secret of ours.
    const foundation = adopted.length < nodes.length ? new Foundation(this, 'foundation', { config }) : undefined;
    this.nodes = new Map(
      nodes.map((node) => {
        const creation = node.adoptedId === undefined ? foundation?.creationOf(node) : undefined;
        return [node.name, new NodeServer(this, node.address, { node, guard, creation })];
      }),
    );

    // `importFrom` would make synthesis run a Terraform binary.
    const imports = adopted.map(({ address, adoptedId }) => ({ to: address, id: String(adoptedId) }));
    if (imports.length > 0) this.addOverride('import', imports);

    new TerraformOutput(this, 'public_ips', {
      value: Object.fromEntries([...this.nodes].map(([name, { server }]) => [name, server.ipv4Address])),
    });
  }

  private configureBackend(id: string, backend: ClusterConfig['backend']): void {
    // CDKTF's default is this same file by its absolute path, which holds on one machine only.
    const stackDirectory = join(realpathSync(App.of(this).outdir), 'stacks', id);
    const path = relative(stackDirectory, `terraform.${id}.tfstate`).replaceAll(sep, '/');
    new LocalBackend(this, { path });
    if (backend) this.addOverride('terraform.backend', { local: undefined, ...backend });
  }
}
