import { z } from 'zod';
import { parseQuantity } from '../util/quantity.js';
import { type Condition, conditionsSchema, listOf, metadataSchema, optionalText, stringMap } from './metadata.js';

/** A patch replaces the whole list, so every field of a taint is kept. */
export const taintSchema = z.object({
  key: z.string(),
  value: z.string().default(''),
  effect: z.string(),
  timeAdded: z.string().nullish(),
});

export const nodeSchema = z.object({
  metadata: metadataSchema,
  spec: z
    .object({
      providerID: optionalText,
      unschedulable: z.boolean().default(false),
      taints: listOf(taintSchema),
    })
    .prefault({}),
  status: z
    .object({
      capacity: stringMap,
      allocatable: stringMap,
      conditions: conditionsSchema,
      addresses: listOf(z.object({ type: z.string(), address: z.string() })),
      nodeInfo: z.object({ bootID: optionalText, kubeletVersion: optionalText }).prefault({}),
      volumesInUse: listOf(z.string()),
    })
    .prefault({}),
});

export type KubeNode = z.output<typeof nodeSchema>;
export type Taint = z.output<typeof taintSchema>;
export type Role = 'control-plane' | 'worker';

export interface Capacity {
  readonly cores: number;
  readonly memoryBytes: number;
  readonly storageBytes: number;
}

interface HasConditions {
  readonly status: { readonly conditions: readonly Condition[] };
}

export function conditionOf(object: HasConditions, type: string): Condition | undefined {
  return object.status.conditions.find((condition) => condition.type === type);
}

/** For a Node or a pod. It can be stale: a silent node stays Ready for most of a minute. */
export function isReady(object: HasConditions): boolean {
  return conditionOf(object, 'Ready')?.status === 'True';
}

/** The Hetzner Cloud server id. Dedicated machines have none, nor has a node without Hetzner's cloud controller. */
export function serverIdOf(node: KubeNode): number | undefined {
  const id = /^hcloud:\/\/(\d+)$/.exec(node.spec.providerID ?? '')?.[1];
  return id === undefined ? undefined : Number(id);
}

/** Every k3s server counts as a control plane, also one that runs only etcd. */
export function roleOf(node: KubeNode): Role {
  return servesApi(node) || isEtcdMember(node) ? 'control-plane' : 'worker';
}

export function servesApi(node: KubeNode): boolean {
  return hasRole(node, 'control-plane') || hasRole(node, 'master');
}

export function isEtcdMember(node: KubeNode): boolean {
  return hasRole(node, 'etcd');
}

/** A figure that the kubelet has not reported is 0. */
export function capacityOf(node: KubeNode): Capacity {
  return figuresOf(node.status.capacity);
}

export function allocatableOf(node: KubeNode): Capacity {
  return figuresOf(node.status.allocatable);
}

export function bootId(node: KubeNode): string | undefined {
  return node.status.nodeInfo.bootID === '' ? undefined : node.status.nodeInfo.bootID;
}

const PRESSURES = ['MemoryPressure', 'DiskPressure', 'PIDPressure', 'NetworkUnavailable'];

/** The conditions that are bad when true. `EtcdIsVoter` and others that add-ons set are not among them. */
export function pressuresOf(node: KubeNode): string[] {
  return PRESSURES.filter((type) => conditionOf(node, type)?.status === 'True');
}

function hasRole(node: KubeNode, role: string): boolean {
  const value = node.metadata.labels[`node-role.kubernetes.io/${role}`];
  return value !== undefined && value !== 'false';
}

function figuresOf(resources: Readonly<Record<string, string>>): Capacity {
  const amount = (name: string): number => parseQuantity(resources[name] ?? '') ?? 0;
  return { cores: amount('cpu'), memoryBytes: amount('memory'), storageBytes: amount('ephemeral-storage') };
}
