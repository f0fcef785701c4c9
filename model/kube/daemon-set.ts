import { z } from 'zod';
import { listOf, metadataSchema, optionalText } from './metadata.js';

const containerSchema = z.object({
  image: z.string().default(''),
  command: listOf(z.string()),
  args: listOf(z.string()),
  env: listOf(z.object({ name: z.string(), value: optionalText })),
});

/** A DaemonSet with how its containers are started, which is where kured has its settings. */
export const daemonSetSchema = z.object({
  metadata: metadataSchema,
  spec: z.object({ template: z.object({ spec: z.object({ containers: listOf(containerSchema) }) }) }),
});

export type DaemonSet = z.output<typeof daemonSetSchema>;
