import { z } from 'zod';
import { Failure } from '../util/errors.js';
import { baselineSchema } from '../kube/baseline.js';
import { type KubeNode, nameOf, taintSchema } from '../kube/objects.js';

export const MARKER_ANNOTATION = 'k3s-rescale/in-progress';

/** One node, as each layer sees it. */
export const sizesSchema = z.object({
  type: z.string(),
  diskGb: z.number(),
  bootId: z.string().optional(),
  capacity: z.object({ cores: z.number(), memoryBytes: z.number(), storageBytes: z.number() }),
  /** Absent without SSH, or while the server is off. */
  guest: z
    .object({
      cores: z.number(),
      memoryBytes: z.number(),
      deviceBytes: z.number(),
      partitionBytes: z.number().optional(),
      filesystemBytes: z.number(),
      mountPoint: z.string(),
    })
    .optional(),
});

const heldAddressSchema = z.object({ id: z.number(), ip: z.string(), inGuest: z.boolean() });

/** Labels and taints that were put on a Node by hand, and that a new Node does not get by itself. */
export const handMadeSchema = z.object({ labels: z.record(z.string(), z.string()), taints: z.array(taintSchema) });

const removalSchema = handMadeSchema.extend({
  /** Its server was off before the work began. */
  wasOff: z.boolean().optional(),
  /** The server that takes over its pods. A spare stands in while the nodes of a `count` are recreated. */
  successor: z.object({ address: z.string(), type: z.string(), isSpare: z.boolean().optional() }).optional(),
});

/** What a rerun could not find out from the cluster. It never expires, and while it exists no other node is touched. */
export const markerSchema = z.object({
  version: z.literal(1),
  /** The procedure that began it. `prepare` hands the server over, off, to somebody else's deploy. */
  command: z.string(),
  by: z.string(),
  since: z.string(),
  serverId: z.number(),
  /** False if somebody else had cordoned the node, and once we have lifted ours. */
  cordonIsOurs: z.boolean(),
  /** Written before the request is sent: from then on the server may go off at any moment. */
  shutdownAsked: z.boolean(),
  /** The addresses and volumes that the server had then. */
  attached: z.array(z.string()).optional(),
  /** Its floating IPs then, and whether each was on one of the guest's interfaces. The first release ignores them. */
  floatingIps: z.array(heldAddressSchema).optional(),
  /** The node is on its way out of the cluster. */
  removal: removalSchema.optional(),
  before: sizesSchema,
  to: z.object({ type: z.string(), diskGb: z.number() }),
  baseline: baselineSchema,
});

export type Sizes = z.infer<typeof sizesSchema>;
export type HeldAddress = z.infer<typeof heldAddressSchema>;
export type Successor = NonNullable<z.infer<typeof removalSchema>['successor']>;
export type Marker = z.infer<typeof markerSchema>;

export function isMarked(node: KubeNode): boolean {
  return MARKER_ANNOTATION in node.metadata.annotations;
}

export function describeMarker({ command, by, since, before, to }: Marker): string {
  return `"${command}" by ${by} at ${since} did not finish${before.type === to.type ? '' : ` (${before.type} to ${to.type})`}`;
}

/** The arguments of the command that finishes the work on this node. */
export function finishingCommand({ command, removal, to }: Marker, node: string): string {
  if (removal && !removal.successor) return `retire ${node} --accept delete-server`;
  if (removal) return `replace ${node} --to ${to.type} --accept delete-server`;
  if (command === 'prepare') return `finish ${node}`;
  // These two commands skip the nodes that are done. Any other may not, so it is given the node.
  return command === 'apply' || command === 'kubelet apply' ? command : `${command} ${node}`;
}

export function markerOf(node: KubeNode): Marker | undefined {
  const text = node.metadata.annotations[MARKER_ANNOTATION];
  if (text === undefined) return undefined;
  try {
    return markerSchema.parse(JSON.parse(text));
  } catch {
    throw new Failure(
      `Node ${nameOf(node)} has a ${MARKER_ANNOTATION} annotation that this version cannot read, so a run may be half done there.\n` +
        'Finish it with the k3s-rescale that began it. Or check the node by hand, then: ' +
        `kubectl annotate node ${nameOf(node)} ${MARKER_ANNOTATION}-`,
    );
  }
}
