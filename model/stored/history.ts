import { z } from 'zod';
import { parseJson } from '../util/json.js';

/** The ConfigMap in kube-system with each server's last resize, by server id. */
export const HISTORY = 'k3s-rescale-history';

const entrySchema = z.object({ version: z.literal(1), from: z.string(), to: z.string(), at: z.string() });

/** A configuration that asks for `from` again may be a checkout that never saw this resize. */
export type LastResize = z.infer<typeof entrySchema>;

export function parseHistory(records: Readonly<Record<string, string>>): Map<number, LastResize> {
  return new Map(
    Object.entries(records).flatMap(([id, text]) => {
      const entry = parseJson(text, entrySchema);
      return entry ? [[Number(id), entry] as const] : [];
    }),
  );
}
