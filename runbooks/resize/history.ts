import { z } from 'zod';
import { type Kubectl, NotFound, unlessMissing } from '../../clients/kubectl.js';

const NAMESPACE = 'kube-system';
const NAME = 'k3s-rescale-history';
const COLLECTION = `/api/v1/namespaces/${NAMESPACE}/configmaps`;

const configMapSchema = z.object({ data: z.record(z.string(), z.string()).default({}) });
const entrySchema = z.object({ version: z.literal(1), from: z.string(), to: z.string(), at: z.string() });

export type LastResize = z.infer<typeof entrySchema>;

/** Each server's last resize, by server id. It is all that tells a stale checkout from a wish to go back. */
export async function readHistory(kubectl: Kubectl): Promise<Map<number, LastResize>> {
  const history = await unlessMissing(kubectl.read(`${COLLECTION}/${NAME}`, configMapSchema));
  return new Map(
    Object.entries(history?.data ?? {}).flatMap(([id, text]) => {
      try {
        return [[Number(id), entrySchema.parse(JSON.parse(text))] as const];
      } catch {
        return [];
      }
    }),
  );
}

export async function recordResize(kubectl: Kubectl, serverId: number, from: string, to: string): Promise<void> {
  const entry: LastResize = { version: 1, from, to, at: new Date().toISOString() };
  const data = { [serverId]: JSON.stringify(entry) };
  try {
    await kubectl.patch('configmap', NAME, { data }, { namespace: NAMESPACE });
  } catch (error) {
    if (!(error instanceof NotFound)) throw error;
    await kubectl.create(
      COLLECTION,
      { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: NAME }, data },
      z.unknown(),
    );
  }
}
