import { z } from 'zod';
import { kubeletSectionSchema } from '../kubelet/section.js';
import * as field from './fields.js';
import { HIGHEST_NUMBERED_KEY } from './private-ip.js';

const ANYWHERE = ['0.0.0.0/0', '::/0'];
const BACKEND_SECRETS = /^(access_key|secret_key|password|token|access_token|sas_token|client_secret|credentials)$/;

const volume = z.strictObject({
  sizeGb: z.int().min(10).max(10_240),
  format: z.enum(['ext4', 'xfs']).default('ext4'),
});

/** What a pool sets for its nodes, and each node may set for itself. */
const settings = z.strictObject({
  serverType: field.serverType.optional().describe('Hetzner server type, such as cax21'),
  keepDisk: z
    .boolean()
    .optional()
    .describe('Do not grow the disk in a resize, so that you can go back to a smaller type'),
  location: field.location.optional(),
  image: z
    .string()
    .regex(/^[\w.-]+$/, 'must be the name or id of an image, such as ubuntu-24.04.')
    .optional(),
  labels: field.labels.optional().describe("Hetzner labels; a node's are added to its pool's"),
  volumes: z.record(field.name, volume).optional().describe('Volumes that Terraform manages, by name'),
  firewallIds: z.array(field.hetznerId).max(5).optional().describe("Existing firewalls, in place of the cluster's"),
  placementGroupId: field.hetznerId.optional().describe("An existing placement group, in place of the pool's"),
  backups: z.boolean().optional(),
  protected: z.boolean().optional().describe('Delete and rebuild protection'),
});

const node = settings.extend({
  name: field.hostName.optional().describe("The server's name. Default: CLUSTER-POOL-KEY"),
  privateIp: z.ipv4('must be an IPv4 address, such as 10.0.1.10.').optional(),
  adoptedId: field.hetznerId.optional().describe('A running server to import, in place of creating one'),
});

const pool = z.strictObject({
  role: z.enum(['control-plane', 'worker']),
  ...settings.shape,
  serverType: field.serverType.describe('Hetzner server type of every node that has no type of its own'),
  count: z
    .int()
    .min(0)
    .max(HIGHEST_NUMBERED_KEY + 1)
    .optional()
    .describe('Short for nodes "0" to "N-1"'),
  nodes: z.record(field.nodeKey, node.nullable()).optional(),
  ipBlock: z.int().min(1).max(254).optional().describe("Third number of the pool's private addresses"),
});

const network = z.strictObject({
  ipRange: z
    .string()
    .regex(
      /^(10\.(?!4[23]\.)(1?\d|[2-9]\d|1\d\d|2[0-4]\d|25[0-5])|172\.(1[6-9]|2\d|30)|192\.168)\.0\.0\/16$/,
      'must be a private /16, such as 10.0.0.0/16. k3s uses 10.42 and 10.43, and Hetzner uses 172.31.',
    )
    .default('10.0.0.0/16'),
  id: field.hetznerId.optional().describe('An existing network, in place of creating one'),
});

const backend = z
  .record(
    z.string(),
    z.record(
      z.string().refine((key) => !BACKEND_SECRETS.test(key), "is a secret. Use the backend's environment variable."),
      z.json(),
    ),
  )
  .refine((types) => Object.keys(types).length === 1, 'must name one backend, such as s3: { bucket: NAME }.');

export const cluster = z.strictObject({
  version: z.literal(1),
  name: field.name,
  location: field.location,
  image: settings.shape.image.unwrap().default('ubuntu-24.04'),
  k3sVersion: z
    .string()
    .regex(/^v\d+\.\d+\.\d+(-rc\d+)?\+k3s\d+$/, 'must be a k3s release, such as v1.34.3+k3s1.')
    .default('v1.34.3+k3s1')
    .describe('What new nodes install; running nodes are not upgraded'),
  sshPublicKey: z
    .string()
    .trim()
    .regex(/^(ssh|ecdsa|sk)-\S+ [\w+/=]+( .*)?$/, 'must be the one line of a .pub file, such as "ssh-ed25519 AAAA…".')
    .optional(),
  sshKeyNames: z.array(z.string().min(1)).min(1).optional().describe('Keys already in the Hetzner project'),
  network: network.prefault({}),
  firewall: z
    .strictObject({ sshFrom: field.addressRanges.default(ANYWHERE), apiFrom: field.addressRanges.default(ANYWHERE) })
    .prefault({}),
  bootstrapNode: z.string().optional().describe('POOL/KEY of the control plane that starts etcd, and that others join'),
  foundedElsewhere: z.boolean().optional().describe('The cluster was adopted, so no new node ever initialises etcd'),
  backend: backend.optional().describe('A Terraform backend and its settings; without it, state is a local file'),
  pools: z.record(field.name, pool),
  kubelet: kubeletSectionSchema.optional(),
});

export type ClusterConfig = z.output<typeof cluster>;
export type PoolConfig = z.output<typeof pool>;
export type NodeConfig = z.output<typeof node>;
export type VolumeConfig = z.output<typeof volume>;
