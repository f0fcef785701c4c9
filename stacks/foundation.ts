import { Firewall } from '#hcloud/firewall';
import { PlacementGroup } from '#hcloud/placement-group';
import type { ServerConfig } from '#hcloud/server';
import { SshKey } from '#hcloud/ssh-key';
import { TerraformVariable } from 'cdktf';
import { Construct } from 'constructs';
import type { ClusterConfig } from '../model/cluster/config.js';
import { bootstrapNode, type ClusterNode, spreadGroup } from '../model/cluster/nodes.js';
import { escapeTemplates } from '../model/util/text.js';
import { cloudInit } from './cloud-init.js';
import type { Installation } from './installation.js';
import { ClusterNetwork } from './network.js';
import { pinned } from './pin.js';

/** What a server needs only if this stack creates it. */
export type Creation = Pick<
  ServerConfig,
  'image' | 'userData' | 'sshKeys' | 'network' | 'firewallIds' | 'placementGroupId' | 'dependsOn'
>;

/** What new servers share: network, firewall, SSH key, placement groups and secrets. */
export class Foundation extends Construct {
  private readonly config: ClusterConfig;
  private readonly network: ClusterNetwork;
  private readonly sshKeys: string[];
  private readonly installation: Installation;
  private readonly placementGroups = new Map<string, PlacementGroup>();
  private firewall?: Firewall;

  constructor(scope: Construct, id: string, { config }: { readonly config: ClusterConfig }) {
    super(scope, id);
    const bootstrap = bootstrapNode(config);
    if (!bootstrap) throw new Error('The config names no control plane to join. Validate it with clusterSchema.');
    this.config = config;
    this.network = new ClusterNetwork(this, 'network', config);
    this.sshKeys = config.sshKeyNames?.map(escapeTemplates) ?? [this.uploadSshKey()];
    this.installation = {
      config,
      bootstrap,
      networkId: this.network.networkId,
      k3sToken: this.secret('k3s_token', 'The secret with which nodes join the cluster.'),
      hcloudToken: this.secret('hcloud_token', 'The Hetzner API token of the cloud controller and the CSI driver.'),
    };
  }

  creationOf(node: ClusterNode): Creation {
    return {
      image: node.image,
      userData: cloudInit(node, this.installation),
      sshKeys: this.sshKeys,
      // Without aliasIps, every plan would detach the network and attach it again.
      network: [{ networkId: this.network.networkId, ip: node.privateIp, aliasIps: [] }],
      firewallIds: [...(node.firewallIds ?? [this.firewallId()])],
      placementGroupId: node.placementGroupId ?? this.placementGroupId(node),
      dependsOn: this.network.prerequisites,
    };
  }

  private secret(name: string, description: string): string {
    return pinned(new TerraformVariable(this, name, { type: 'string', sensitive: true, description })).stringValue;
  }

  private uploadSshKey(): string {
    const { name, sshPublicKey } = this.config;
    const variable = { type: 'string', default: sshPublicKey, description: "The public key for root's SSH login." };
    const publicKey = pinned(new TerraformVariable(this, 'ssh_public_key', variable)).stringValue;
    return pinned(new SshKey(this, 'admin', { name, publicKey })).id;
  }

  /** Hetzner's firewalls filter the public interface only, so traffic between nodes needs no rule. */
  private firewallId(): number {
    const { name, firewall } = this.config;
    const rule = [
      { description: 'SSH', port: '22', sourceIps: firewall.sshFrom },
      { description: 'Kubernetes API', port: '6443', sourceIps: firewall.apiFrom },
    ]
      .filter(({ sourceIps }) => sourceIps.length > 0)
      .map((opening) => ({ direction: 'in', protocol: 'tcp', ...opening }));
    this.firewall ??= pinned(new Firewall(this, 'nodes', { name, rule }));
    return this.firewall.getNumberAttribute('id');
  }

  private placementGroupId(node: ClusterNode): number {
    const id = `${node.pool}_${spreadGroup(node)}`;
    const name = `${this.config.name}-${node.pool}-${spreadGroup(node)}`;
    const group =
      this.placementGroups.get(id) ?? pinned(new PlacementGroup(this, `spread_${id}`, { name, type: 'spread' }), id);
    this.placementGroups.set(id, group);
    return group.getNumberAttribute('id');
  }
}
