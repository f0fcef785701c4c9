import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export type Type = 'string' | 'number' | 'bool' | ['list' | 'set' | 'map', Type] | ['object', Record<string, Type>];

export interface Attribute {
  readonly type?: Type;
  readonly nested_type?: { readonly nesting_mode: Nesting; readonly attributes: Record<string, Attribute> };
  readonly required?: boolean;
  readonly optional?: boolean;
  readonly computed?: boolean;
  readonly sensitive?: boolean;
}

export interface Block {
  readonly attributes?: Record<string, Attribute>;
  readonly block_types?: Record<string, { readonly nesting_mode: Nesting; readonly block: Block }>;
}

export interface Schemas {
  readonly provider: Block;
  readonly resources: Record<string, Block>;
  readonly dataSources: Record<string, Block>;
}

type Nesting = keyof typeof NESTING;
type Recorded = Record<string, { block: Block }>;

interface SchemaFile {
  readonly provider_schemas: Record<
    string,
    { provider: { block: Block }; resource_schemas: Recorded; data_source_schemas: Recorded }
  >;
}

const NESTING = { single: 1, list: 2, set: 3 };
const SCHEMA_FILE = 'stacks/provider-schema.json';

/** The real provider's schema: what the bindings are made from, and a few types more that only plain HCL uses. */
export function loadSchemas(): Schemas {
  const file = JSON.parse(readFileSync(findUpwards(import.meta.dirname), 'utf8')) as SchemaFile;
  const [recorded] = Object.values(file.provider_schemas);
  if (!recorded) throw new Error(`${SCHEMA_FILE} describes no provider`);
  const blocks = (schemas: Recorded): Record<string, Block> =>
    Object.fromEntries(Object.entries(schemas).map(([name, { block }]) => [name, block]));
  return {
    provider: recorded.provider.block,
    resources: { ...blocks(recorded.resource_schemas), hcloud_server_network: SERVER_NETWORK },
    dataSources: { ...blocks(recorded.data_source_schemas), ...LOOKUPS },
  };
}

export function typeOf({ attributes = {}, block_types: blocks = {} }: Block): Type {
  const nest = (nesting: Nesting, block: Block): Type =>
    nesting === 'single' ? typeOf(block) : [nesting, typeOf(block)];
  const fields: Record<string, Type> = {};
  for (const [name, { type, nested_type: nested }] of Object.entries(attributes)) {
    fields[name] = nested ? nest(nested.nesting_mode, nested) : (type ?? 'string');
  }
  for (const [name, { nesting_mode: nesting, block }] of Object.entries(blocks)) fields[name] = nest(nesting, block);
  return ['object', fields];
}

/** The block as the protocol's message. */
export function blockMessage({ attributes = {}, block_types: blocks = {} }: Block): object {
  return {
    attributes: Object.entries(attributes).map(([name, { type, nested_type: nested, ...flags }]) => ({
      name,
      ...flags,
      ...(nested
        ? { nested: { ...blockMessage(nested), nesting: NESTING[nested.nesting_mode] } }
        : { type: Buffer.from(JSON.stringify(type)) }),
    })),
    blocks: Object.entries(blocks).map(([name, { block, nesting_mode: nesting }]) => ({
      name,
      block: blockMessage(block),
      nesting: NESTING[nesting],
    })),
  };
}

/** This module runs from the sources in tests and from `dist/` otherwise. */
function findUpwards(directory: string): string {
  const path = join(directory, SCHEMA_FILE);
  if (existsSync(path)) return path;
  if (dirname(directory) === directory) throw new Error(`${SCHEMA_FILE} is missing from this installation`);
  return findUpwards(dirname(directory));
}

function attributes(flags: Attribute, types: Record<string, Type>): Record<string, Attribute> {
  return Object.fromEntries(Object.entries(types).map(([name, type]) => [name, { ...flags, type }]));
}

const OPTIONAL = { optional: true };
const COMPUTED = { computed: true };
const EITHER = { optional: true, computed: true };

const SERVER_NETWORK: Block = {
  attributes: {
    ...attributes({ required: true }, { server_id: 'number' }),
    ...attributes(OPTIONAL, { subnet_id: 'string' }),
    ...attributes(EITHER, { alias_ips: ['set', 'string'], ip: 'string', network_id: 'number' }),
    ...attributes(COMPUTED, { id: 'string', mac_address: 'string' }),
  },
};

const LOOKUPS: Record<string, Block> = {
  hcloud_server: {
    attributes: {
      ...attributes(EITHER, { id: 'number', name: 'string' }),
      ...attributes(OPTIONAL, {
        placement_group_id: 'number',
        selector: 'string',
        with_selector: 'string',
        with_status: ['list', 'string'],
      }),
      ...attributes(COMPUTED, {
        backup_window: 'string',
        backups: 'bool',
        datacenter: 'string',
        delete_protection: 'bool',
        firewall_ids: ['list', 'number'],
        image: 'string',
        ipv4_address: 'string',
        ipv6_address: 'string',
        ipv6_network: 'string',
        iso: 'string',
        labels: ['map', 'string'],
        location: 'string',
        primary_disk_size: 'number',
        rebuild_protection: 'bool',
        rescue: 'string',
        server_type: 'string',
        status: 'string',
      }),
    },
    block_types: {
      network: {
        nesting_mode: 'set',
        block: {
          attributes: attributes(COMPUTED, {
            alias_ips: ['set', 'string'],
            ip: 'string',
            mac_address: 'string',
            network_id: 'number',
          }),
        },
      },
    },
  },
  hcloud_network: {
    attributes: {
      ...attributes(EITHER, { id: 'number', ip_range: 'string', labels: ['map', 'string'], name: 'string' }),
      ...attributes(OPTIONAL, { most_recent: 'bool', with_selector: 'string' }),
      ...attributes(COMPUTED, { delete_protection: 'bool', expose_routes_to_vswitch: 'bool' }),
    },
  },
  hcloud_ssh_key: {
    attributes: {
      ...attributes(OPTIONAL, {
        fingerprint: 'string',
        id: 'number',
        name: 'string',
        selector: 'string',
        with_selector: 'string',
      }),
      ...attributes(COMPUTED, { labels: ['map', 'string'], public_key: 'string' }),
    },
  },
};
