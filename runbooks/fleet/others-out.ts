// Whether a node is already out of service. The preflight and the guard use the same checks.
import type { Clients } from '../../clients/clients.js';
import { type Concern, refusal } from '../../model/consent/concern.js';
import { isEtcdMember, isReady } from '../../model/kube/objects.js';
import { describeMarker, finishingCommand } from '../../model/stored/marker.js';
import type { Fleet, ManagedNode } from './fleet.js';
import { hostOf } from './guests.js';

/** A marker blocks every node but its own. `except` has the Nodes' names. */
export function othersMarked(fleet: Fleet, except: readonly string[]): Concern[] {
  const { marked, nodes } = fleet;
  const waiting = nodes.flatMap(
    (node) => (except.includes(node.nodeName) && predecessorOf(fleet, node)?.nodeName) || [],
  );
  return marked
    .filter(({ nodeName }) => !except.includes(nodeName) && !waiting.includes(nodeName))
    .map(({ nodeName, marker }) => {
      // With two nodes marked, finishing either one would be refused because of the other.
      const finish = marked.length > 1 ? '' : `"k3s-rescale ${finishingCommand(marker, nodeName)}" or `;
      const remedy = `Run ${finish}"k3s-rescale abort ${nodeName}" first, in the project that manages it.`;
      return refusal('another-node-marked', `On ${nodeName}, ${describeMarker(marker)}.`, remedy);
    });
}

/** The node that this one was to replace, if that is in service. Its marker does not keep its own successor from leaving. */
export function predecessorOf({ nodes }: Pick<Fleet, 'nodes'>, { address }: ManagedNode): ManagedNode | undefined {
  return nodes.find(
    ({ marker }) => marker?.removal?.successor?.address === address && !marker.cordonIsOurs && !marker.shutdownAsked,
  );
}

export function isUp({ server, node }: ManagedNode): boolean {
  return server.status === 'running' && node !== undefined && isReady(node);
}

/** A worker that was off before we began to remove it. Deleting it takes nothing down, whatever else is down. */
export function isDeadWorker({ role, server, marker }: ManagedNode): boolean {
  return role === 'worker' && server.status === 'off' && (!marker || marker.removal?.wasOff === true);
}

/** A Node stays Ready for most of a minute after its server went off, so Hetzner's status is checked too. */
export function othersDown({ nodes, missingNodes }: Fleet, except: readonly ManagedNode[]): Concern[] {
  const others = nodes.filter(({ name }) => except.every((own) => own.name !== name));
  const notReady = [
    ...others.filter(({ node }) => !node || !isReady(node)).map(({ nodeName }) => nodeName),
    ...missingNodes.map(({ name }) => name),
  ];
  const notRunning = [...others.map(({ server }) => server), ...missingNodes].filter(
    ({ status }) => status !== 'running',
  );
  const harm = 'and this would take a second node down.';
  return [
    ...notReady.map((name) =>
      refusal('node-not-ready', `Node ${name} is not Ready, ${harm}`, `Bring ${name} back first.`),
    ),
    ...notRunning.map(({ name, status }) => {
      // A marked node has its own refusal, and `abort` cannot find a server that has lost its Node.
      const canAbort = status === 'off' && others.some((other) => other.name === name && !other.marker);
      const remedy = canAbort
        ? `Bring it back first: "k3s-rescale abort ${name}" starts and verifies it.`
        : 'Bring it back first.';
      return refusal('server-not-running', `${name} is ${status}, ${harm}`, remedy);
    }),
  ];
}

/** Asks each etcd member itself: the Node's condition goes stale, and /readyz stays ok with one of three down. */
export async function membersDown(clients: Clients, nodes: readonly ManagedNode[]): Promise<Concern[]> {
  const members = nodes.filter(({ node, server }) => node && isEtcdMember(node) && server.status === 'running');
  const concerns = members.map(async ({ name, server }): Promise<Concern[]> => {
    const health = await hostOf(clients, server)?.etcdHealth();
    if (!health || (health.healthy && !health.learner)) return [];
    const message = `etcd member ${name} is not healthy (${health.reason ?? 'it is still a learner'}), so no other node may go down.`;
    return [refusal('etcd-member-down', message, `Bring it back first: see "journalctl -u k3s" on ${name}.`)];
  });
  return (await Promise.all(concerns)).flat();
}
