import type { Clients } from '../../clients/clients.js';
import type { K3sSetup } from '../../clients/guest/k3s-setup.js';
import { NoK3s } from '../../clients/guest/k3s-unit.js';
import { NoKubelet } from '../../clients/guest/measure.js';
import type { GuestAccess } from '../../clients/guest/port.js';
import type { GuestFacts } from '../../model/guest/facts.js';
import { addressesOf, type HetznerServer } from '../../model/hetzner/objects.js';
import { Failure, UsageError } from '../../model/util/errors.js';
import { mapInParallel } from '../../model/util/parallel.js';

export interface Guest {
  readonly host: GuestAccess;
  readonly setup: K3sSetup;
  readonly facts: GuestFacts;
}

/** By server name. A node that is in neither map was not contacted: it is off, or SSH is not used. */
export interface GuestReadings {
  readonly answered: ReadonlyMap<string, Guest>;
  readonly silent: ReadonlyMap<string, { readonly reason: string; readonly remedy: string }>;
}

export const GUESTS_AT_ONCE = 16;

export function hostOf({ guests }: Pick<Clients, 'guests'>, server: HetznerServer): GuestAccess | undefined {
  return guests?.of({ name: server.name, ...addressesOf(server) });
}

export async function readGuests(clients: Clients, servers: readonly HetznerServer[]): Promise<GuestReadings> {
  const answered = new Map<string, Guest>();
  const silent = new Map<string, { reason: string; remedy: string }>();
  await mapInParallel(servers, GUESTS_AT_ONCE, async (server) => {
    const host = server.status === 'running' ? hostOf(clients, server) : undefined;
    try {
      if (host) answered.set(server.name, await readGuest(host));
    } catch (error) {
      if (error instanceof UsageError || !(error instanceof Failure)) throw error;
      const remedy = remedyBeyondSsh(error) ?? 'Check the ssh settings in rescale.yaml, and the firewall.';
      silent.set(server.name, { reason: error.message, remedy });
    }
  });
  return { answered, silent };
}

/** Undefined if the error may come from SSH itself. */
export function remedyBeyondSsh(error: unknown): string | undefined {
  return error instanceof NoK3s || error instanceof NoKubelet
    ? 'SSH works. Find out there why k3s has not started, with "journalctl -u k3s -u k3s-agent -u cloud-final".'
    : undefined;
}

export async function readGuest(host: GuestAccess, known?: K3sSetup): Promise<Guest> {
  if (!known) return { host, ...(await host.survey()) };
  return { host, setup: known, facts: await host.measure(known.kubeletRoot) };
}

/** The nodes that hold the datastore and answered. */
export function snapshotSources({ answered }: GuestReadings): Guest[] {
  return [...answered.values()].filter(holdsDatastore).sort((a, b) => a.host.name.localeCompare(b.host.name));
}

export function holdsDatastore({ setup }: Guest): boolean {
  return setup.datastore === 'etcd' || setup.datastore === 'sqlite';
}
