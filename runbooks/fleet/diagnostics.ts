import type { Clients } from '../../clients/clients.js';
import { messageOf } from '../../model/util/errors.js';
import type { ManagedNode } from './fleet.js';
import { hostOf } from './guests.js';

const LAST_EVENTS = 8;
const JOURNAL_LINES = 20;

/**
 * What the operator would look up first about a node that has not come back. It names any source that does not answer.
 */
export function diagnose(clients: Clients, { server, nodeName, role }: ManagedNode): Promise<string[]> {
  const { hetzner, kubernetes } = clients;
  return Promise.all([
    section('Hetzner', async () => {
      const [now, actions] = await Promise.all([hetzner.server(server.id), hetzner.recentActions(server.id)]);
      return [
        `${now.status}, ${now.server_type.name}, ${now.primary_disk_size} GB disk${now.locked ? ', locked' : ''}`,
        ...actions.map(
          ({ started, command, status, error }) => `${started} ${command}: ${status} ${error?.message ?? ''}`,
        ),
      ];
    }),
    section('Node conditions', async () => {
      const conditions = (await kubernetes.node(nodeName))?.status.conditions ?? [];
      return conditions.map(
        ({ type, status, reason, lastTransitionTime }) =>
          `${type}=${status} ${reason ?? ''} ${lastTransitionTime ?? ''}`,
      );
    }),
    section('Node events', async () =>
      (await kubernetes.eventsOf(nodeName))
        .slice(-LAST_EVENTS)
        .map(({ time, reason, message }) => `${time} ${reason}: ${message}`),
    ),
    section('k3s journal', async () => {
      const host = hostOf(clients, server);
      return host
        ? (await host.k3s(role === 'worker' ? 'agent' : 'server').journalTail(JOURNAL_LINES)).trim().split('\n')
        : ['not read: SSH is not used'];
    }),
  ]);
}

async function section(title: string, read: () => Promise<string[]>): Promise<string> {
  const lines = await read().catch((error: unknown) => [`could not be read: ${messageOf(error)}`]);
  return [`${title}:`, ...(lines.length > 0 ? lines : ['none']).map((line) => `  ${line.trimEnd()}`)].join('\n');
}
