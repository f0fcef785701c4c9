import { z } from 'zod';

const urls = z.array(z.string()).optional();
const memberList = z.object({
  members: z.array(
    z.object({
      ID: z.string(),
      name: z.string().optional(),
      peerURLs: urls,
      clientURLs: urls,
      isLearner: z.boolean().optional(),
    }),
  ),
});

/** The body of k3s's `/db/info`, from the etcd member at this loopback port. */
export async function dbInfo(etcdPort: number): Promise<string> {
  const reply = await fetch(`http://127.0.0.1:${etcdPort}/v3/cluster/member/list`, { method: 'POST', body: '{}' });
  // k3s writes the ids as numbers, and they have more digits than JavaScript's can hold.
  return `${JSON.stringify(memberList.parse(await reply.json())).replace(/"ID":"(\d+)"/g, '"ID":$1')}\n`;
}
