// The file that "rehearse --save" writes. The lab has its own schema for it, as it imports nothing of the product's.
import { readFileSync } from 'node:fs';
import { z } from 'zod';
import { LOCATIONS } from '../cloud/catalog.js';
import { describeError, LabUsageError } from '../errors.js';

const FORMAT = 'k3s-rescale-copy';
const VERSION = 1;
const MOST = { nodes: 60, pods: 2000, controlPlanes: 5 };

/** In the order of creation: each kind comes after those that can own it, or that it names. */
export const COPIED_KINDS = [
  'Namespace',
  'PriorityClass',
  'RuntimeClass',
  'CSINode',
  'PersistentVolume',
  'PersistentVolumeClaim',
  'Service',
  'Cluster',
  'Deployment',
  'ReplicaSet',
  'StatefulSet',
  'DaemonSet',
  'Job',
  'Pod',
  'PodDisruptionBudget',
  'LimitRange',
  'ResourceQuota',
] as const;

/** These names go into API paths and Terraform files. */
const name = z.string().regex(/^[a-z\d][\w.:-]*$/i, 'Invalid name');
const strings = z.record(z.string(), z.string());
const size = z.number().positive();

const ownerSchema = z.object({
  apiVersion: z.string().regex(/^([a-z\d.-]+\/)?[a-z\d]+$/),
  kind: z.string().regex(/^[A-Za-z][A-Za-z\d]*$/),
  name: z.string(),
  controller: z.boolean().optional(),
});

const metadataSchema = z.object({
  name: z.string().min(1),
  namespace: name.optional(),
  labels: strings.optional(),
  annotations: strings.optional(),
  ownerReferences: z.array(ownerSchema).optional(),
});

const containers = z.array(z.looseObject({ name: z.string() }));
const podSpecSchema = z.looseObject({ containers, initContainers: containers.optional() });

/** The API server checks the rest of each object when it is created. */
const objectSchema = z.looseObject({
  kind: z.enum(COPIED_KINDS),
  metadata: metadataSchema,
  spec: z
    .looseObject({
      containers: containers.optional(),
      initContainers: containers.optional(),
      nodeName: z.string().optional(),
      template: z.object({ metadata: z.object({ labels: strings.optional() }), spec: podSpecSchema }).optional(),
      csi: z.object({ driver: z.string() }).optional(),
      drivers: z.array(z.looseObject({})).optional(),
    })
    .optional(),
  /** How a pod or a database stood in the original cluster. */
  observed: z
    .object({
      state: z.enum(['ready', 'not-ready', 'crash-loop', 'waiting']).optional(),
      startSeconds: z.number().nonnegative().optional(),
      staysOnNode: z.boolean().optional(),
      primary: z.string().optional(),
    })
    .optional(),
});

const nodeSchema = z.object({
  name,
  labels: strings,
  taints: z.array(z.object({ key: z.string(), value: z.string().optional(), effect: z.string() })),
  cordoned: z.boolean(),
  ready: z.boolean(),
  pressures: z.array(z.string()),
  hasCloudController: z.boolean(),
  capacity: strings,
  allocatable: strings,
});

const serverSchema = z.object({
  name,
  nodeName: name,
  role: z.enum(['control-plane', 'worker']),
  pool: z.string(),
  key: z.string(),
  /** Servers with the same number come from the same block of the Terraform configuration. */
  block: z.number().int().nonnegative(),
  location: z.enum(LOCATIONS.map((location) => location.name)),
  type: name,
  diskGb: size,
  resize: z.object({ to: name, keepDisk: z.boolean() }).optional(),
});

const copySchema = z.object({
  datastore: z.enum(['etcd', 'sqlite']),
  serverTypes: z.array(
    z.object({ name, architecture: z.enum(['arm', 'x86']), cores: size, memoryGb: size, diskGb: size }),
  ),
  servers: z.array(serverSchema),
  /** The blocks that depend on each other, each on those before it. */
  blockOrder: z.array(z.number().int().nonnegative()),
  nodes: z.array(nodeSchema),
  /** The custom kinds that have a `scale` subresource, as `GROUP/VERSION KIND`. */
  scalableKinds: z.array(z.string()),
  // Kubernetes allows nearly any name for a budget, and the lab puts none of those in a path.
  objects: z.array(
    objectSchema.refine(
      ({ kind, metadata }) => kind === 'PodDisruptionBudget' || name.safeParse(metadata.name).success,
      {
        path: ['metadata', 'name'],
        error: 'Invalid name',
      },
    ),
  ),
});

export type ClusterCopy = z.output<typeof copySchema>;
export type CopiedServer = z.output<typeof serverSchema>;
export type CopiedNode = z.output<typeof nodeSchema>;
export type CopiedObject = z.output<typeof objectSchema>;
export type CopiedOwner = z.output<typeof ownerSchema>;

export function readCopy(file: string): ClusterCopy {
  const refuse = (problem: string): LabUsageError =>
    new LabUsageError(`${file} ${problem}. No lab was started. Write a copy with "k3s-rescale rehearse --save FILE".`);
  let json: unknown;
  try {
    json = JSON.parse(decode(readFileSync(file)));
  } catch (error) {
    throw refuse(error instanceof SyntaxError ? 'is not valid JSON' : `cannot be read (${describeError(error)})`);
  }
  const { data: header } = z.object({ format: z.literal(FORMAT), version: z.number() }).safeParse(json);
  if (!header) throw refuse('is not a copy of a cluster');
  if (header.version !== VERSION) {
    throw refuse(`is a copy of version ${header.version}, and this release reads only version ${VERSION}`);
  }
  const { data: copy, error } = copySchema.safeParse(json);
  if (!copy) {
    const [first] = error.issues;
    throw refuse(`is damaged at ${String(first?.path.join('.'))}: ${String(first?.message)}`);
  }
  const problem = problemOf(copy);
  if (problem !== undefined) throw refuse(problem);
  return copy;
}

function problemOf({ servers, serverTypes, nodes, objects }: ClusterCopy): string | undefined {
  const pods = objects.filter(({ kind }) => kind === 'Pod').length;
  if (nodes.length > MOST.nodes || pods > MOST.pods) {
    return `has ${nodes.length} nodes and ${pods} pods, and the lab takes at most ${MOST.nodes} and ${MOST.pods}`;
  }
  const controlPlanes = servers.filter(({ role }) => role === 'control-plane').length;
  if (controlPlanes < 1 || controlPlanes > MOST.controlPlanes) {
    return `has ${controlPlanes} control planes, and the lab needs 1 to ${MOST.controlPlanes}`;
  }
  const withoutNode = servers.find(({ nodeName }) => nodes.every((node) => node.name !== nodeName));
  if (withoutNode) return `has no node for the server ${withoutNode.name}`;
  const unknown = servers
    .flatMap(({ type, resize }) => [type, resize?.to ?? type])
    .find((type) => serverTypes.every((known) => known.name !== type));
  return unknown && `does not describe the server type ${unknown}`;
}

/** A copy may have passed through an editor or PowerShell. `TextDecoder` drops a byte-order mark. */
function decode(bytes: Buffer): string {
  if (bytes[0] === 0xfe || bytes[0] === 0) return new TextDecoder('utf-16be').decode(bytes);
  return new TextDecoder(bytes[0] === 0xff || bytes[1] === 0 ? 'utf-16le' : 'utf-8').decode(bytes);
}
