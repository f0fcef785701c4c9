import { type K3sSetup, readK3sSetup } from '../clients/guest/k3s-setup.js';
import { measureGuest } from '../clients/guest/measure.js';
import type { RemoteHost } from '../clients/ssh/pool.js';
import { Failure, UsageError } from '../model/util/errors.js';
import type { GuestFacts } from '../model/guest/facts.js';
import { mapInParallel } from '../model/util/parallel.js';
import type { ManagedNode } from './inventory.js';
import { hostOf, type Session } from './engine/session.js';

export interface Guest {
  readonly host: RemoteHost;
  readonly setup: K3sSetup;
  readonly facts: GuestFacts;
}

/** By server name. A node that is in neither was not asked: it is off, or SSH is not used. */
export interface Guests {
  readonly answered: ReadonlyMap<string, Guest>;
  readonly silent: ReadonlyMap<string, string>;
}

const AT_ONCE = 16;

export async function readGuests(session: Session, nodes: readonly ManagedNode[]): Promise<Guests> {
  const answered = new Map<string, Guest>();
  const silent = new Map<string, string>();
  await mapInParallel(nodes, AT_ONCE, async ({ name, server }) => {
    const host = server.status === 'running' ? hostOf(session, server) : undefined;
    try {
      if (host) answered.set(name, await readGuest(host));
    } catch (error) {
      if (error instanceof UsageError || !(error instanceof Failure)) throw error;
      silent.set(name, error.message);
    }
  });
  return { answered, silent };
}

export async function readGuest(host: RemoteHost, known?: K3sSetup): Promise<Guest> {
  const setup = known ?? (await readK3sSetup(host));
  return { host, setup, facts: await measureGuest(host, setup.kubeletRoot) };
}
