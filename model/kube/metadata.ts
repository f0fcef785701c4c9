import { z } from 'zod';

/** Kubernetes leaves an empty list out, or writes null. */
export function listOf<Item extends z.ZodType>(item: Item): z.ZodPipe<z.ZodOptional, z.ZodType<z.output<Item>[]>> {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}

/** zod compiles a schema when it first uses it, which costs more than checking a short list. */
const listSchemas = new WeakMap<z.ZodType, z.ZodType>();

/** The reply to a query for many objects. A reply with no `items` key is an error, not an empty list. */
export function itemsOf<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  const schema =
    listSchemas.get(item) ?? z.object({ items: z.array(item).nullable() }).transform(({ items }) => items ?? []);
  listSchemas.set(item, schema);
  return schema as z.ZodType<z.output<Item>[]>;
}

export const stringMap = z
  .record(z.string(), z.string())
  .nullish()
  .transform((map): Readonly<Record<string, string>> => map ?? {});

/** A field that is left out, or null, while it has no value. */
export const optionalText = z
  .string()
  .nullish()
  .transform((text) => text ?? undefined);

const ownerSchema = z.object({
  apiVersion: z.string().optional(),
  kind: z.string(),
  name: z.string(),
  controller: z.boolean().default(false),
});

export const metadataSchema = z.object({
  name: z.string(),
  namespace: z.string().default(''),
  uid: z.string().default(''),
  resourceVersion: z.string().default(''),
  generation: z.number().default(0),
  creationTimestamp: optionalText,
  deletionTimestamp: optionalText,
  finalizers: z.array(z.string()).nullish(),
  labels: stringMap,
  annotations: stringMap,
  ownerReferences: listOf(ownerSchema),
});

export const conditionsSchema = listOf(
  z.object({
    type: z.string(),
    status: z.string(),
    reason: optionalText,
    message: optionalText,
    lastTransitionTime: optionalText,
  }),
);

export type Metadata = z.output<typeof metadataSchema>;
export type Owner = z.output<typeof ownerSchema>;
export type Condition = z.output<typeof conditionsSchema>[number];

export interface KubeObject {
  readonly metadata: Metadata;
}

/** `namespace/name`, or the name alone for an object of the whole cluster. */
export function nameOf({ metadata }: KubeObject): string {
  return metadata.namespace ? `${metadata.namespace}/${metadata.name}` : metadata.name;
}

export function controllerOf({ metadata }: KubeObject): Owner | undefined {
  return metadata.ownerReferences.find((owner) => owner.controller);
}

export function isTerminating({ metadata }: KubeObject): boolean {
  return metadata.deletionTimestamp !== undefined;
}
