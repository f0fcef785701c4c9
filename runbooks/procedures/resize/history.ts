import { z } from 'zod';
import { mergeIntoConfigMap, readConfigMap } from '../../../clients/kubernetes/config-map.js';
import type { Kubectl } from '../../../clients/kubernetes/kubectl.js';
import { parseJson } from '../../../model/util/json.js';

const NAME = 'k3s-rescale-history';

const configMapSchema = z.object({ data: z.record(z.string(), z.string()).default({}) });
const entrySchema = z.object({ version: z.literal(1), from: z.string(), to: z.string(), at: z.string() });

export type LastResize = z.infer<typeof entrySchema>;

/** Each server's last resize, by server id. It is all that tells a stale checkout from a wish to go back. */
export async function readHistory(kubectl: Kubectl): Promise<Map<number, LastResize>> {
  const history = await readConfigMap(kubectl, NAME, configMapSchema);
  return new Map(
    Object.entries(history?.data ?? {}).flatMap(([id, text]) => {
      const entry = parseJson(text, entrySchema);
      return entry ? [[Number(id), entry] as const] : [];
    }),
  );
}

export async function recordResize(kubectl: Kubectl, serverId: number, from: string, to: string): Promise<void> {
  const entry: LastResize = { version: 1, from, to, at: new Date().toISOString() };
  await mergeIntoConfigMap(kubectl, NAME, { [serverId]: JSON.stringify(entry) });
}
