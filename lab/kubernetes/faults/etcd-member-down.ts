import type { Faults } from '../../faults.js';
import type { Host } from '../host.js';

/** Holds down the member of each server that the fault names or, if it names none, of the last one. */
export async function holdMembersDown(hosts: readonly Host[], faults: Faults): Promise<void> {
  const nameOf = (host: Host): string => host.machine.identity.name;
  const servers = hosts.filter((host) => host.server).sort((a, b) => nameOf(a).localeCompare(nameOf(b)));
  // No server has the empty name, so only a fault for all of them matches it.
  const unnamed = faults.isOn('etcd-member-down', '');
  await Promise.all(
    servers.map(async (host) => {
      await host.server?.holdDown(unnamed ? host === servers.at(-1) : faults.isOn('etcd-member-down', nameOf(host)));
    }),
  );
}
