import { Conflict, type Kubectl } from '../clients/kubernetes/kubectl.js';
import { Failure, Unreachable } from '../model/util/errors.js';
import type { GuestFacts } from '../model/guest/facts.js';
import type { HetznerServer } from '../model/hetzner/objects.js';
import { bootId, capacityOf, type KubeNode, nameOf } from '../model/kube/objects.js';
import { type Marker, MARKER_ANNOTATION, markerOf, type Sizes } from '../model/stored/marker.js';
import { done, missing, type Step } from './engine/runner.js';

/** A Node that a runbook marks, as it was last read. */
export class MarkedNode {
  constructor(
    readonly kubectl: Kubectl,
    public node: KubeNode,
  ) {}

  get marker(): Marker | undefined {
    return markerOf(this.node);
  }

  async readNode(): Promise<KubeNode> {
    const node = await this.kubectl.node(nameOf(this.node));
    if (!node) throw new Failure(`Node ${nameOf(this.node)} has been deleted from the cluster.`);
    return (this.node = node);
  }

  /** Marker and cordon change in one patch, and only if the Node is still as it was last read. */
  async writeMarker(marker: Marker | null, unschedulable?: boolean): Promise<void> {
    const { name, resourceVersion } = this.node.metadata;
    const annotations = { [MARKER_ANNOTATION]: marker && JSON.stringify(marker) };
    const spec = unschedulable === undefined ? {} : { unschedulable: unschedulable || null };
    try {
      await this.kubectl.patch('node', name, { metadata: { resourceVersion, annotations }, spec });
    } catch (error) {
      throw error instanceof Conflict ? new Unreachable(`Node ${name} changed while it was being marked`) : error;
    }
  }
}

/** Cordons, unless somebody has already. `newMarker` is used if an earlier run left none. */
export function markAndCordon<Context extends MarkedNode>(
  newMarker: (context: Context) => Promise<Omit<Marker, 'cordonIsOurs'>>,
): Step<Context> {
  return {
    name: 'cordon',
    limit: 'answer',
    async check(context) {
      const { spec } = await context.readNode();
      if (!context.marker || !spec.unschedulable) return missing('the node is not marked and cordoned');
      return done(context.marker.cordonIsOurs ? undefined : 'somebody else had cordoned it, so it will stay cordoned');
    },
    async act(context) {
      const marker = context.marker ?? (await newMarker(context));
      await context.writeMarker({ ...marker, cordonIsOurs: !context.node.spec.unschedulable }, true);
    },
  };
}

export const uncordon: Step<MarkedNode> = {
  name: 'uncordon',
  limit: 'answer',
  async check(context) {
    const { spec } = await context.readNode();
    if (context.marker?.cordonIsOurs) return missing('the node has our cordon');
    return done(spec.unschedulable ? 'the cordon is not ours, and stays' : undefined);
  },
  async act(context) {
    if (context.marker) await context.writeMarker({ ...context.marker, cordonIsOurs: false }, false);
  },
};

export const unmark: Step<MarkedNode> = {
  name: 'unmark',
  limit: 'answer',
  async check(context) {
    await context.readNode();
    return context.marker ? missing('the node has our marker') : done();
  },
  act: (context) => context.writeMarker(null),
};

export function sizesOf(server: HetznerServer, node: KubeNode, guest: GuestFacts | undefined): Sizes {
  return {
    type: server.server_type.name,
    diskGb: server.primary_disk_size,
    bootId: guest?.bootId ?? bootId(node),
    capacity: capacityOf(node),
    guest: guest && {
      cores: guest.cores,
      memoryBytes: guest.memoryBytes,
      deviceBytes: guest.disk.bytes,
      partitionBytes: guest.partition?.bytes,
      filesystemBytes: guest.filesystem.bytes,
      mountPoint: guest.filesystem.mountPoint,
    },
  };
}
