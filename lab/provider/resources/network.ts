import { tolerate } from '../client.js';
import { updateNameAndLabels, type Named, type Resource } from '../resource.js';
import type { Values } from '../values.js';
import { networkOf, type LiveServer, type NetworkBlock } from './server-attributes.js';
import { attachNetwork } from './server-update.js';

interface NetworkState extends Named {
  readonly ip_range: string;
  readonly expose_routes_to_vswitch: boolean | null;
  readonly delete_protection: boolean | null;
}

export interface LiveNetwork {
  readonly id: number;
  readonly protection: { delete: boolean };
  readonly subnets: { ip_range: string; type: string; network_zone: string; gateway: string }[];
}

export function networkValues(live: LiveNetwork): Values {
  return { ...live, delete_protection: live.protection.delete };
}

export const network: Resource<NetworkState> = {
  defaults: { delete_protection: false, expose_routes_to_vswitch: false },
  replacedBy: ['ip_range'],
  async create(client, { name, labels, ip_range, expose_routes_to_vswitch, delete_protection }, exists) {
    const body = { name, labels, ip_range, expose_routes_to_vswitch };
    const { id } = (await client.send<{ network: LiveNetwork }>('POST', '/networks', body)).network;
    exists(id);
    if (delete_protection) await client.act(`/networks/${id}/actions/change_protection`, { delete: true });
  },
  async read(client, { id }) {
    const live = await client.get<LiveNetwork>('network', id);
    return live && networkValues(live);
  },
  async update(client, change) {
    const { id, expose_routes_to_vswitch, delete_protection } = change.planned;
    const path = `/networks/${id}`;
    await updateNameAndLabels(client, path, change);
    if (change.changed('expose_routes_to_vswitch')) await client.send('PUT', path, { expose_routes_to_vswitch });
    if (change.changed('delete_protection')) {
      await client.act(`${path}/actions/change_protection`, { delete: delete_protection });
    }
  },
  async delete(client, { id }) {
    await tolerate('not_found', client.send('DELETE', `/networks/${id}`));
  },
};

interface SubnetState {
  readonly id: string;
  readonly network_id: number;
  readonly type: string;
  readonly ip_range: string;
  readonly network_zone: string;
}

export const subnet: Resource<SubnetState> = {
  replacedBy: ['ip_range', 'network_id', 'network_zone', 'type', 'vswitch_id'],
  async create(client, { network_id: id, type, ip_range, network_zone }, exists) {
    await client.actPatiently(`/networks/${id}/actions/add_subnet`, { type, ip_range, network_zone });
    exists(`${id}-${ip_range}`);
  },
  async read(client, state) {
    const [id = '', range] = state.id.split('-');
    const live = (await client.get<LiveNetwork>('network', id))?.subnets.find(({ ip_range }) => ip_range === range);
    return live && { ...live, network_id: id };
  },
  async delete(client, { network_id: id, ip_range }) {
    await tolerate('not_found', client.actPatiently(`/networks/${id}/actions/delete_subnet`, { ip_range }));
  },
};

interface ServerNetworkState extends NetworkBlock {
  readonly id: string;
  readonly server_id: number;
}

export const serverNetwork: Resource<ServerNetworkState> = {
  defaults: { alias_ips: [] },
  replacedBy: ['ip', 'network_id', 'server_id', 'subnet_id'],
  async create(client, config, exists) {
    await attachNetwork(client, config.server_id, config);
    exists(`${config.server_id}-${networkOf(config).network}`);
  },
  async read(client, state) {
    const [serverId = '', networkId] = state.id.split('-');
    const server = await client.get<LiveServer>('server', serverId);
    const live = server?.private_net.find((one) => String(one.network) === networkId);
    return live && { ...live, server_id: serverId, network_id: networkId };
  },
  async update(client, { planned }) {
    const body = { network: planned.network_id, alias_ips: planned.alias_ips };
    await client.act(`/servers/${planned.server_id}/actions/change_alias_ips`, body);
  },
  async delete(client, { server_id: id, network_id: networkId }) {
    await tolerate(
      'not_found',
      client.actPatiently(`/servers/${id}/actions/detach_from_network`, { network: networkId }),
    );
  },
};
