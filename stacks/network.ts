import { Network } from '#hcloud/network';
import { NetworkSubnet } from '#hcloud/network-subnet';
import type { ITerraformDependable } from 'cdktf';
import { Construct } from 'constructs';
import type { ClusterConfig } from '../model/cluster/config.js';
import { NETWORK_ZONES } from '../model/cluster/fields.js';
import { pinned } from './pin.js';

type ClusterNetworkProps = Pick<ClusterConfig, 'name' | 'location' | 'network'>;

/** The private network with one subnet that fills it, or a reference to a network that exists. */
export class ClusterNetwork extends Construct {
  readonly networkId: number;
  /** What must exist before a server can attach. */
  readonly prerequisites: ITerraformDependable[] = [];

  constructor(scope: Construct, id: string, { name, location, network }: ClusterNetworkProps) {
    super(scope, id);
    if (network.id !== undefined) {
      this.networkId = network.id;
      return;
    }
    const { ipRange } = network;
    this.networkId = pinned(new Network(this, 'cluster', { name, ipRange })).getNumberAttribute('id');
    const subnet = { networkId: this.networkId, type: 'cloud', ipRange, networkZone: NETWORK_ZONES[location] };
    this.prerequisites.push(pinned(new NetworkSubnet(this, 'nodes', subnet)));
  }
}
