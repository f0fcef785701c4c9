import { createHash } from 'node:crypto';
import { Refusal, tolerate, type Accepted, type Client } from '../client.js';
import type { Resource } from '../resource.js';
import { networkAttributes, serverAttributes, type LiveServer, type ServerState } from './server-attributes.js';
import { attachNetwork, setBootMedia, setProtection, updateServer } from './server-update.js';

export const server: Resource<ServerState> = {
  defaults: {
    backups: false,
    delete_protection: false,
    ignore_remote_firewall_ids: false,
    keep_disk: false,
    rebuild_protection: false,
    shutdown_before_deletion: false,
    'public_net.ipv4_enabled': true,
    'public_net.ipv6_enabled': true,
  },
  replacedBy: ['image', 'location', 'ssh_keys', 'user_data'],
  neverSettles: (block, { alias_ips, ip, network_id }) =>
    block === 'network' && alias_ips === null && (ip === null || network_id === null),

  propose(proposed, prior) {
    const text = proposed.user_data;
    // Under `ignore_changes` the proposal already holds the hash.
    const plain = typeof text === 'string' && text !== prior?.user_data;
    return {
      ...proposed,
      ...(plain && { user_data: createHash('sha1').update(text).digest('base64') }),
      ...(prior && proposed.ignore_remote_firewall_ids === true && { firewall_ids: prior.firewall_ids }),
    };
  },

  async create(client, config, exists) {
    const ipv4 = config.public_net[0]?.ipv4_enabled ?? true;
    const ipv6 = config.public_net[0]?.ipv6_enabled ?? true;
    // With no public address the server would boot without any network, so it is started only after the attachment.
    const startLater = !ipv4 && !ipv6 && config.network.length > 0;
    const reply = await client.send<Accepted & { server: LiveServer }>('POST', '/servers', {
      name: config.name,
      labels: config.labels,
      server_type: config.server_type,
      image: config.image,
      location: config.location,
      user_data: config.user_data,
      ssh_keys: config.ssh_keys,
      firewalls: config.firewall_ids?.map((firewall) => ({ firewall })),
      placement_group: config.placement_group_id === 0 ? null : config.placement_group_id,
      public_net: { enable_ipv4: ipv4, enable_ipv6: ipv6 },
      start_after_create: !startLater,
    });
    const live = reply.server;
    exists(live.id);
    await client.wait(reply);

    const actions = `/servers/${live.id}/actions`;
    for (const block of config.network) await attachNetwork(client, live.id, block);
    if (startLater) await client.actPatiently(`${actions}/poweron`);
    if (config.backups) await client.act(`${actions}/enable_backup`);
    if (config.iso) await setBootMedia(client, live, 'iso', config.iso);
    if (config.rescue) await setBootMedia(client, live, 'rescue', config.rescue);
    if (config.delete_protection || config.rebuild_protection) await setProtection(client, live.id, config);
  },

  async read(client, state) {
    const live = await client.get<LiveServer>('server', state.id);
    if (!live) return undefined;
    const network = state.network.length > 0 ? networkAttributes(live, state.network) : [];
    const publicNet = state.public_net.map((block) => ({ ...block, ipv4: block.ipv4 ?? 0, ipv6: block.ipv6 ?? 0 }));
    return { ...serverAttributes(live, state.image), network, public_net: publicNet };
  },

  update: updateServer,

  async delete(client, { id, shutdown_before_deletion: gently }) {
    if (gently) await shutDown(client, id);
    await client.wait(await client.send<Accepted>('DELETE', `/servers/${id}`));
  },
};

/** A server that is still running after a few checks is deleted anyway. */
async function shutDown(client: Client, id: string): Promise<void> {
  await client.act(`/servers/${id}/actions/shutdown`);
  const off = client.retry(['server_not_stopped'], async () => {
    const live = await client.get<LiveServer>('server', id);
    if (live?.status !== 'off') throw new Refusal('server_not_stopped', 'server has not shut down yet', id);
  });
  await tolerate('server_not_stopped', off);
}
