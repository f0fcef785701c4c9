import { z } from 'zod';
import { textOf } from '../../model/guest/k3s-options.js';
import type { EtcdMember } from '../../model/kube/members.js';
import { Unreachable } from '../../model/util/errors.js';
import { parseJson } from '../../model/util/json.js';
import type { RemoteHost } from '../ssh/remote-host.js';
import { readK3sSetup } from './k3s-setup.js';

/** When etcd does not answer, older releases of k3s reply with the local member alone. Only that reply has no `ID`. */
const listSchema = z.object({
  members: z
    .array(z.object({ ID: z.number(), name: z.string().default(''), isLearner: z.boolean().default(false) }))
    .min(1),
});

/** k3s gives the list without credentials to a client on loopback, for which its certificate need not be checked. */
export async function etcdMembers(host: RemoteHost): Promise<EtcdMember[]> {
  const ask = async (address: string): Promise<EtcdMember[] | undefined> => {
    const argv = ['curl', '-gsSk', '--noproxy', '*', '--max-time', '15', `https://${address}/db/info`];
    const { stdout } = await host.run(argv, { repeatable: true });
    return parseJson(stdout, listSchema)?.members.map(({ name, isLearner }) => ({ name, isLearner }));
  };
  const usual = await ask('127.0.0.1:6443');
  if (usual) return usual;
  const { config } = await readK3sSetup(host);
  const port = textOf(config['supervisor-port'] ?? config['https-listen-port']) ?? '6443';
  const members = (await ask(`127.0.0.1:${port}`)) ?? (await ask(`[::1]:${port}`));
  if (members) return members;
  throw new Unreachable(`k3s on ${host.name} does not give etcd's member list.`);
}
