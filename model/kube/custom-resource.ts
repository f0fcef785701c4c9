import type { z } from 'zod';
import type { KubeObject } from './metadata.js';

/** A kind of object that a cluster knows only if its operator is installed. */
export interface CustomResource<Item extends KubeObject = KubeObject> {
  /** As kubectl names it: `volumes.longhorn.io`. */
  readonly name: string;
  /** The API path that lists it in every namespace. */
  readonly path: string;
  readonly schema: z.ZodType<Item>;
}

/** `apiVersion` is as in a manifest: `longhorn.io/v1beta2`. */
export function customResource<Item extends KubeObject>(
  apiVersion: `${string}/${string}`,
  plural: string,
  schema: z.ZodType<Item>,
): CustomResource<Item> {
  const group = apiVersion.slice(0, apiVersion.indexOf('/'));
  return { name: `${plural}.${group}`, path: `/apis/${apiVersion}/${plural}`, schema };
}
