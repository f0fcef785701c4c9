import { z } from 'zod';
import { metadataSchema } from './metadata.js';

export const warningEventSchema = z.object({
  metadata: metadataSchema,
  reason: z.string().default(''),
  message: z.string().default(''),
  count: z.number().nullish(),
  lastTimestamp: z.string().nullish(),
  source: z.object({ host: z.string().optional() }).prefault({}),
  involvedObject: z.object({
    kind: z.string().optional(),
    name: z.string().default(''),
    namespace: z.string().default(''),
    uid: z.string().default(''),
  }),
});

export type WarningEvent = z.output<typeof warningEventSchema>;
