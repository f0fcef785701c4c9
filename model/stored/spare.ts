import { z } from 'zod';
import type { KubeNode } from '../kube/objects.js';
import { parseJson } from '../util/json.js';
import { handMadeSchema } from './marker.js';

/** On the extra Node of a `count` pool, which `replace` adds first and retires last. */
export const SPARE_ANNOTATION = 'k3s-rescale/spare';

const spareSchema = z.object({
  version: z.literal(1),
  /** The server that is being recreated, with what its old Node had. */
  awaited: handMadeSchema.extend({ address: z.string() }).optional(),
});

export type Spare = z.infer<typeof spareSchema>;

export function spareOn(node: KubeNode | undefined): Spare | undefined {
  return parseJson(node?.metadata.annotations[SPARE_ANNOTATION], spareSchema);
}
