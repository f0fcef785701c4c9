import { describeError } from '../errors.js';
import type { Client } from './client.js';
import { DATA_SOURCES } from './data-sources.js';
import { keepNulls, plan } from './plan.js';
import type { CallName, Request } from './protocol.js';
import type { Resource } from './resource.js';
import { firewall } from './resources/firewall.js';
import { network, serverNetwork, subnet } from './resources/network.js';
import { placementGroup, sshKey } from './resources/plain.js';
import { server } from './resources/server.js';
import { volume, volumeAttachment } from './resources/volume.js';
import { blockMessage, type Block, type Schemas } from './schema.js';
import { known, pack, same, unpack, type Values } from './values.js';

/** What belongs to one Terraform run. */
export interface Session {
  client(): Client;
  configure(settings: Values): void;
  stop(): void;
}

export type Handler = (request: Request, session: Session) => object | Promise<object>;

// Values are fitted to the schema as they arrive, which is what makes each resource's own state type true.
const RESOURCES = {
  hcloud_firewall: firewall,
  hcloud_network: network,
  hcloud_network_subnet: subnet,
  hcloud_placement_group: placementGroup,
  hcloud_server: server,
  hcloud_server_network: serverNetwork,
  hcloud_ssh_key: sshKey,
  hcloud_volume: volume,
  hcloud_volume_attachment: volumeAttachment,
} as unknown as Record<string, Resource>;

/** The protocol's calls. `legacy` asks Terraform for the tolerance that it shows the real provider's old SDK. */
export function handlers(schemas: Schemas): Record<CallName, Handler> {
  const blockOf = (type: string): Block => entry(schemas.resources, type);
  const messages = (blocks: Record<string, Block>): object =>
    Object.fromEntries(Object.entries(blocks).map(([name, block]) => [name, { block: blockMessage(block) }]));
  const description = {
    provider: { block: blockMessage(schemas.provider) },
    resources: messages(schemas.resources),
    dataSources: messages(schemas.dataSources),
  };

  return {
    GetProviderSchema: () => description,
    ValidateProviderConfig: () => ({}),
    ValidateResourceConfig: () => ({}),
    ValidateDataResourceConfig: () => ({}),
    ConfigureProvider({ config }, session) {
      session.configure(unpack(schemas.provider, config) ?? {});
      return {};
    },
    StopProvider(_request, session) {
      session.stop();
      return {};
    },
    UpgradeResourceState: ({ type, stored }) => ({
      state: pack(blockOf(type), JSON.parse(stored.json.toString()) as Values),
    }),
    ImportResourceState: ({ type, id }) => ({ imported: [{ type, state: pack(blockOf(type), { id }) }] }),

    async ReadResource({ type, state }, session) {
      const values = unpack(blockOf(type), state) ?? {};
      return { state: pack(blockOf(type), await refresh(entry(RESOURCES, type), session.client(), values)) };
    },

    async ReadDataSource({ type, config }, session) {
      const block = entry(schemas.dataSources, type);
      const lookup = unpack(block, config) ?? {};
      return { state: pack(block, { ...lookup, ...(await entry(DATA_SOURCES, type)(session.client(), lookup)) }) };
    },

    PlanResourceChange(request) {
      const block = blockOf(request.type);
      const proposed = unpack(block, request.proposed);
      if (!proposed) return { state: request.proposed, legacy: true };
      const { planned, replace } = plan(entry(RESOURCES, request.type), block, {
        prior: unpack(block, request.prior),
        proposed,
        config: unpack(block, request.config) ?? {},
      });
      const paths = replace.map((attribute) => ({ steps: [{ attribute }] }));
      return { state: pack(block, planned), replace: paths, legacy: true };
    },

    ApplyResourceChange: (request, session) =>
      apply(entry(RESOURCES, request.type), blockOf(request.type), request, session.client()),
  };
}

export function diagnosticsOf(error: unknown): object[] {
  return [{ severity: 1, summary: describeError(error) }];
}

async function apply(resource: Resource, block: Block, request: Request, client: Client): Promise<object> {
  const prior = unpack(block, request.prior);
  const wanted = unpack(block, request.planned);
  // After a failed update the state keeps all its prior values, whatever has happened to the server.
  let state = prior;
  try {
    if (wanted) {
      const planned = known(block, wanted);
      if (prior) {
        const changed = (name: string): boolean =>
          !same(block.attributes?.[name]?.type ?? ['set', 'string'], prior[name], wanted[name]);
        await resource.update?.(client, { prior, planned, changed });
      } else {
        // The plan holds only the hash of `user_data`, so a new resource is made from its configuration.
        await resource.create(client, unpack(block, request.config) ?? {}, (id) => (state = { ...planned, id }));
      }
      const applied = await refresh(resource, client, { ...planned, id: state?.id });
      state = applied && keepNulls(block, wanted, applied);
    } else {
      if (prior) await resource.delete(client, prior);
      state = null;
    }
    return { state: pack(block, state), legacy: true };
  } catch (error) {
    return { state: pack(block, state), diagnostics: diagnosticsOf(error), legacy: true };
  }
}

async function refresh(resource: Resource, client: Client, state: Values): Promise<Values | null> {
  const live = await resource.read(client, state);
  return live ? { ...state, ...live } : null;
}

function entry<T>(table: Record<string, T>, type: string): T {
  const found = table[type];
  if (found === undefined) throw new Error(`the lab's provider has no ${type}`);
  return found;
}
