import { Server } from '#hcloud/server';
import { Volume } from '#hcloud/volume';
import { VolumeAttachment } from '#hcloud/volume-attachment';
import { Construct } from 'constructs';
import type { VolumeConfig } from '../model/cluster/config.js';
import { type ClusterNode, logicalId } from '../model/cluster/nodes.js';
import type { Creation } from './foundation.js';
import type { ResizeGuard } from './guard.js';
import { pinned } from './pin.js';

/** The provider would replace the server for a change to any of these. They matter only when the server is created. */
const REPLACING = ['image', 'ssh_keys', 'user_data'];

interface NodeServerProps {
  readonly node: ClusterNode;
  readonly guard: ResizeGuard;
  /** Without it the server is adopted: its networks and public addresses stay as they are. */
  readonly creation?: Creation;
}

/** One server and its volumes. */
export class NodeServer extends Construct {
  readonly server: Server;

  constructor(scope: Construct, id: string, { node, guard, creation }: NodeServerProps) {
    super(scope, id);
    const server = new Server(this, 'server', {
      name: node.name,
      serverType: node.serverType,
      keepDisk: node.keepDisk,
      location: node.location,
      labels: Object.keys(node.labels).length > 0 ? node.labels : undefined,
      backups: node.backups,
      deleteProtection: node.protected,
      rebuildProtection: node.protected,
      firewallIds: node.firewallIds && [...node.firewallIds],
      placementGroupId: node.placementGroupId,
      ...creation,
      lifecycle: { ignoreChanges: REPLACING, precondition: [guard.preconditionFor(node)] },
    });
    this.server = pinned(server, logicalId(node));
    for (const [name, volume] of Object.entries(node.volumes)) this.attachVolume(node, name, volume);
  }

  private attachVolume(node: ClusterNode, name: string, { sizeGb, format }: VolumeConfig): void {
    const id = `${logicalId(node)}_${name}`;
    const settings = { name: `${node.name}-${name}`, size: sizeGb, format, location: node.location };
    const volume = pinned(new Volume(this, `volume_${name}`, { ...settings, deleteProtection: node.protected }), id);
    const ends = { volumeId: volume.getNumberAttribute('id'), serverId: this.server.getNumberAttribute('id') };
    pinned(new VolumeAttachment(this, `attachment_${name}`, { ...ends, automount: true }), id);
  }
}
