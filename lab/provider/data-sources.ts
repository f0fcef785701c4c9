import { createHash } from 'node:crypto';
import type { Client } from './client.js';
import { networkValues, type LiveNetwork } from './resources/network.js';
import { networkAttributes, serverAttributes, type LiveServer } from './resources/server-attributes.js';
import type { Values } from './values.js';

interface Lookup {
  readonly id?: number | null;
  readonly name?: string | null;
  readonly fingerprint?: string | null;
  readonly selector?: string | null;
  readonly with_selector?: string | null;
  readonly with_status?: string[] | null;
  readonly with_architecture?: string | null;
}

interface Deprecatable {
  readonly deprecation: { announced: string; unavailable_after: string } | null;
}

/** Each returns the values to lay over its configuration. */
export const DATA_SOURCES: Record<string, (client: Client, lookup: Lookup) => Promise<Values>> = {
  async hcloud_servers(client, lookup) {
    const found = await client.list<LiveServer>('server', filters(lookup));
    return {
      id: createHash('sha1')
        .update(found.map(({ id }) => id).join(''))
        .digest('hex'),
      servers: found.map((live) => ({ ...serverValues(live), datacenter: '', iso: '', rescue: '' })),
    };
  },
  hcloud_server: async (client, lookup) => serverValues(await findOne<LiveServer>(client, 'server', lookup)),
  hcloud_network: async (client, lookup) => networkValues(await findOne<LiveNetwork>(client, 'network', lookup)),
  hcloud_ssh_key: (client, lookup) => findOne<Values>(client, 'ssh_key', lookup),
  hcloud_image: (client, lookup) =>
    findOne<Values>(client, 'image', { ...lookup, with_architecture: lookup.with_architecture ?? 'x86' }),
  async hcloud_server_type(client, lookup) {
    const live = await findOne<Deprecatable & { locations: Deprecatable[] }>(client, 'server_type', lookup);
    return { ...withDeprecation(live), included_traffic: 0, locations: live.locations.map(withDeprecation) };
  },
};

async function findOne<Found>(client: Client, kind: string, lookup: Lookup): Promise<Found> {
  const found = lookup.id
    ? [await client.get<Found>(kind, lookup.id)]
    : await client.list<Found>(kind, filters(lookup));
  const [only] = found;
  if (only === undefined) throw new Error(`no ${kind} was found`);
  if (found.length > 1) throw new Error(`more than one ${kind} was found`);
  return only;
}

function filters(lookup: Lookup): [string, string][] {
  const wanted = {
    name: [lookup.name],
    fingerprint: [lookup.fingerprint],
    label_selector: [lookup.with_selector ?? lookup.selector],
    architecture: [lookup.with_architecture],
    status: lookup.with_status ?? [],
  };
  return Object.entries(wanted).flatMap(([name, values]) =>
    values.flatMap((value): [string, string][] => (value ? [[name, value]] : [])),
  );
}

function serverValues(live: LiveServer): Values {
  return { ...serverAttributes(live, null), network: networkAttributes(live, []) };
}

function withDeprecation({ deprecation, ...fields }: Deprecatable): Values {
  return {
    ...fields,
    is_deprecated: deprecation !== null,
    deprecation_announced: deprecation?.announced ?? '',
    unavailable_after: deprecation?.unavailable_after ?? '',
  };
}
