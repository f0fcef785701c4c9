import { K3sService } from '../clients/guest/k3s-service.js';
import { messageOf } from '../model/util/errors.js';
import type { K3sRole } from '../model/guest/facts.js';
import type { HetznerServer } from '../model/hetzner/objects.js';
import { hostOf, type Session } from './engine/session.js';

interface Patient {
  readonly server: HetznerServer;
  readonly nodeName: string;
  readonly role: K3sRole;
}

const LAST_EVENTS = 8;
const JOURNAL_LINES = 20;

/** What the operator would look up first about a node that has not come back. A source that is silent is said to be. */
export function diagnose(session: Session, { server, nodeName, role }: Patient): Promise<string[]> {
  const { hetzner, kubectl } = session;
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
      const conditions = (await kubectl.node(nodeName))?.status.conditions ?? [];
      return conditions.map(
        ({ type, status, reason, lastTransitionTime }) =>
          `${type}=${status} ${reason ?? ''} ${lastTransitionTime ?? ''}`,
      );
    }),
    section('Node events', async () =>
      (await kubectl.eventsOf(nodeName))
        .slice(-LAST_EVENTS)
        .map(({ time, reason, message }) => `${time} ${reason}: ${message}`),
    ),
    section('k3s journal', async () => {
      const host = hostOf(session, server);
      return host
        ? (await new K3sService(host, role).journalTail(JOURNAL_LINES)).trim().split('\n')
        : ['not read: SSH is not used'];
    }),
  ]);
}

async function section(title: string, read: () => Promise<string[]>): Promise<string> {
  const lines = await read().catch((error: unknown) => [`could not be read: ${messageOf(error)}`]);
  return [`${title}:`, ...(lines.length > 0 ? lines : ['none']).map((line) => `  ${line.trimEnd()}`)].join('\n');
}
