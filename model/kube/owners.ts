// The owners of pods that are no built-in workload, such as an operator's custom resources.
import { z } from 'zod';
import { listOf, metadataSchema, optionalText } from './metadata.js';

/** `namespace` is that of the pods. The owner itself may be cluster-scoped. */
export interface OwnerRef {
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
}

const fields = z.record(z.string(), z.unknown()).catch({});

/** Nothing but the metadata has a known shape. */
export const podOwnerSchema = z.object({
  metadata: metadataSchema.extend({
    managedFields: listOf(z.object({ time: optionalText, subresource: optionalText, fieldsV1: fields })),
  }),
  spec: fields,
  status: fields,
});

export type PodOwner = z.output<typeof podOwnerSchema>;

/** By `ownerKey`. One that was not asked for, or could not be read, has no entry. */
export type OwnerReadings = ReadonlyMap<string, PodOwner | 'gone'>;

export function ownerKey({ apiVersion, kind, namespace, name }: OwnerRef): string {
  return `${apiVersion} ${kind} ${namespace}/${name}`;
}

export function ownerAt(key: string): OwnerRef {
  const [, apiVersion = '', kind = '', namespace = '', name = ''] = /^(\S*) (\S*) ([^/]*)\/(.*)$/s.exec(key) ?? [];
  return { apiVersion, kind, namespace, name };
}

/** Where operators keep the number of pods, or a list with one item for each, as Strimzi does. */
const SIZE_FIELDS = ['replicas', 'instances', 'size', 'members', 'pods'];

/** Longhorn's ShareManager, for one, is `stopped` while no pod mounts its volume. */
const AT_REST = /^(stopped|suspended|hibernated|idle|completed?|succeeded|finished)$/i;

/**
 * How many pods an owner still certainly wants, if that may be fewer than at `since` (in seconds). A field that looks
 * like a size may count something else, such as the members of one shard, so it is trusted only after an edit.
 */
export function loweredTo(owner: PodOwner | 'gone', since: number): number | undefined {
  if (owner === 'gone') return 0;
  const { spec, status } = owner;
  if ([status.state, status.phase].some((word) => typeof word === 'string' && AT_REST.test(word))) return 0;
  return mayHaveBeenEdited(owner, since) ? sizeIn(spec) : undefined;
}

/** An owner with several kinds of pod has a size for each, further down. */
function sizeIn(value: unknown): number | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  const parts = new Map<string, unknown>(Object.entries(value));
  const sizes = SIZE_FIELDS.map((field) => parts.get(field)).map((size) => (Array.isArray(size) ? size.length : size));
  const nested = [...parts.values()].flatMap((part) => sizeIn(part) ?? []);
  const sum = nested.length > 0 ? nested.reduce((total, size) => total + size) : undefined;
  return sizes.find((size) => typeof size === 'number') ?? sum;
}

/** A write through the `scale` subresource may leave no time. */
function mayHaveBeenEdited({ metadata: { generation, managedFields } }: PodOwner, since: number): boolean {
  const edits = managedFields.filter(({ subresource, fieldsV1 }) => subresource !== 'status' && 'f:spec' in fieldsV1);
  return generation !== 1 && edits.some(({ time }) => time === undefined || Date.parse(time) / 1000 >= since);
}
