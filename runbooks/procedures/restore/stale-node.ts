// A snapshot has the Node of the server that was lost. Its provider id cannot be changed, and the cloud controller
// would delete it, so the rebuilt server needs a new Node. These steps use that server's own kubectl.
import { complaintOf, runK3s } from '../../../clients/guest/k3s-command.js';
import { type KubeNode, nodeSchema, serverIdOf } from '../../../model/kube/objects.js';
import { parseJson } from '../../../model/util/json.js';
import { done, missing, NotYet, waiting } from '../../engine/runner.js';
import * as commands from './commands.js';
import type { K3sServer } from './servers.js';
import { run, type ServerStep } from './steps.js';

export const deleteStaleNode: ServerStep = (restore, server) => ({
  name: "delete the lost server's Node",
  limit: 'boot',
  // k3s clears the annotation once, soon after a reset. The Node then hangs until it is set again.
  repeatAfterMs: 5000,
  async check() {
    const node = await nodeOf(server);
    return node && isStale(node, server) ? missing(`it still has ${String(node.spec.providerID)}`) : done();
  },
  async act() {
    const node = await nodeOf(server);
    if (!node || !isStale(node, server)) return;
    for (const { argv } of commands.removeStaleNode(server)) await kubectl(server, argv, restore.commandLimitMs);
  },
});

/** A kubelet registers only when it starts. */
export const registerAgain: ServerStep = (restore, server) => {
  let isRestarted = false;
  return {
    name: 'register its Node',
    limit: 'boot',
    async check() {
      if (await nodeOf(server)) return done();
      return (isRestarted ? waiting : missing)('it has no Node');
    },
    async act() {
      await run(restore, server, commands.restart(server));
      isRestarted = true;
    },
  };
};

/** Without Hetzner's cloud controller, a Node has no server id, and serves the new server as it is. */
function isStale(node: KubeNode, { rebuiltAs }: K3sServer): boolean {
  return ![undefined, rebuiltAs].includes(serverIdOf(node));
}

async function nodeOf(server: K3sServer): Promise<KubeNode | undefined> {
  const argv = ['k3s', 'kubectl', 'get', 'node', commands.nodeNameOf(server), '--ignore-not-found', '-o', 'json'];
  const output = await kubectl(server, argv);
  const node = parseJson(output, nodeSchema);
  if (!node && output.trim() !== '') throw new NotYet(`kubectl on ${server.name} did not answer with a Node`);
  return node;
}

async function kubectl({ host, setup }: K3sServer, argv: readonly string[], timeoutMs?: number): Promise<string> {
  const result = await runK3s(host, setup, argv.slice(1), { repeatable: true, timeoutMs });
  if (result.code !== 0) throw new NotYet(`kubectl on ${host.name}: ${complaintOf(result)}`);
  return result.stdout;
}
