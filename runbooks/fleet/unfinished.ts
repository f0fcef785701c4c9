import type { Clients } from '../../clients/clients.js';
import type { HetznerServer } from '../../model/hetzner/objects.js';
import { unfinishedAtHetzner, unfinishedInLogs, type UnfinishedResize } from '../../model/run/unfinished.js';
import { attempt } from './reader.js';

/** Without the Kubernetes API: from this project's run logs or else, for the control planes, from Hetzner's actions. */
export async function findUnfinished(
  clients: Clients,
  controlPlanes: readonly HetznerServer[],
): Promise<UnfinishedResize[]> {
  const logged = unfinishedInLogs(clients.project.recentRuns());
  const others = await Promise.all(
    controlPlanes
      .filter(({ id }) => logged.every(({ serverId }) => serverId !== id))
      .map(async (server) => {
        const { value: actions = [] } = await attempt(() => clients.hetzner.recentActions(server.id));
        return unfinishedAtHetzner(server, actions, clients.clock.date()) ?? [];
      }),
  );
  return [...logged, ...others.flat()];
}
