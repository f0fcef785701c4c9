import { z } from 'zod';
import type { Values } from '../../clients/kubernetes/port.js';
import { Failure } from '../../model/util/errors.js';
import { parseJson } from '../../model/util/json.js';
import { type KubeObject, nameOf } from '../../model/kube/objects.js';

/** An annotation on each object that we changed to pause maintenance. It is written in the same patch as the change. */
export const HOLD = 'k3s-rescale/hold';

const holdSchema = z.object({ version: z.literal(1), before: z.record(z.string(), z.string().nullable()) });

/** A merge patch for an object's metadata, which applies only if the object is unchanged since it was read. */
export interface Edit {
  readonly kind: 'node' | 'daemonset.apps';
  readonly object: KubeObject;
  readonly labels?: Values;
  readonly annotations: Values;
}

export function holdAnnotation(before: Values): Values {
  return { [HOLD]: JSON.stringify({ version: 1, before }) };
}

/** The values to put back, or undefined if we hold nothing on this object. */
export function valuesBefore(object: KubeObject): Values | undefined {
  const text = object.metadata.annotations[HOLD];
  if (text === undefined) return undefined;
  const hold = parseJson(text, holdSchema);
  if (hold) return hold.before;
  throw new Failure(
    `Annotation ${HOLD} on ${nameOf(object)} is not one that this version can read: ${text}\n` +
      'Run the version of k3s-rescale that wrote it, or put its values back yourself and delete it.',
  );
}
