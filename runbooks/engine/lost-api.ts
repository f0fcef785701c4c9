// The message for a control plane that has not come back, and has taken the cluster's API with it.
import type { Clients } from '../../clients/clients.js';
import { shellLine } from '../../clients/ssh/remote-host.js';
import { addressesOf, type HetznerServer } from '../../model/hetzner/objects.js';
import { isSqliteCopy, snapshotsAmong, takenAt } from '../../model/stored/snapshot.js';

/** What is down, what there is to fall back on, and what to try, from the least drastic to the most. It asks no API. */
export function describeLostApi({ project, guests }: Clients, server: HetznerServer): string {
  const { id, name, status, server_type: type } = server;
  const [snapshot] = snapshotsAmong(project.snapshots.names());
  const { ipv4, ipv6, privateIp } = addressesOf(server);
  const login = `ssh root@${ipv4 ?? ipv6 ?? privateIp ?? name}`;
  return [
    `The cluster's Kubernetes API is down: control plane ${name} has not come back. Pods on other nodes keep running, but none is replaced or moved.`,
    `Server:   ${name}, id ${id}, ${status} as ${type.name}`,
    snapshot === undefined
      ? 'Snapshot: there is no copy in this project. "k3s-rescale snapshot --list" looks on the servers too.'
      : `Snapshot: ${snapshot}, taken ${String(takenAt(snapshot)?.toISOString().replace('.000', ''))}, in ${project.snapshots.directory}`,
    'Try these in order. Once the API answers, run this command again.',
    status === 'running'
      ? `  1. Look at its screen in Hetzner's console. If the boot hangs, restart it there, or run: hcloud server reset ${id}`
      : `  1. Start it, in Hetzner's console or with: hcloud server poweron ${id}`,
    `  2. Once it has booted, log in${guests ? ` (${login})` : ''}, read "journalctl -u k3s -n 100", fix the cause, and run: systemctl restart k3s`,
    `  3. Only if its data is damaged, ${wayToRestore(snapshot)}`,
  ].join('\n');
}

function wayToRestore(snapshot: string | undefined): string {
  if (snapshot === undefined)
    return 'pick a snapshot from that list, and run: k3s-rescale restore NAME --accept rewind';
  if (!isSqliteCopy(snapshot)) return `run: ${shellLine(['k3s-rescale', 'restore', snapshot, '--accept', 'rewind'])}`;
  const unpack = shellLine(['tar', '-xf', `db-backups/${snapshot}`]);
  return `run there, in /var/lib/rancher/k3s/server or your data-dir's server folder: systemctl stop k3s && mv db db-replaced && ${unpack} && systemctl start k3s`;
}
