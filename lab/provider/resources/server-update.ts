import { tolerate, type Client } from '../client.js';
import { updateNameAndLabels, type Change } from '../resource.js';
import { same } from '../values.js';
import { networkOf, type LiveServer, type NetworkBlock, type ServerState } from './server-attributes.js';

/** Makes the real provider's calls in the same order, including the unsafe ones. */
export async function updateServer(client: Client, change: Change<ServerState>): Promise<void> {
  const { prior, planned, changed } = change;
  const live = await client.get<LiveServer>('server', prior.id);
  if (!live) return;
  const actions = `/servers/${live.id}/actions`;

  await updateNameAndLabels(client, `/servers/${live.id}`, change);
  if (changed('server_type')) {
    // It cuts the power, and sends no `poweron` afterwards, whether the change succeeds or not.
    if (live.status === 'running') await client.act(`${actions}/poweroff`);
    await client.act(`${actions}/change_type`, { server_type: planned.server_type, upgrade_disk: !planned.keep_disk });
  }
  if (changed('backups')) await client.act(`${actions}/${planned.backups ? 'enable' : 'disable'}_backup`);
  if (changed('iso')) await setBootMedia(client, live, 'iso', planned.iso);
  if (changed('rescue')) await setBootMedia(client, live, 'rescue', planned.rescue);
  if (changed('network')) await setNetworks(client, live, planned.network);
  if (changed('firewall_ids')) await setFirewalls(client, live, planned.firewall_ids ?? []);
  if (changed('public_net')) await setPublicNet(client, live, planned);
  if (changed('placement_group_id')) await setPlacementGroup(client, live, planned.placement_group_id);
  if (changed('delete_protection') || changed('rebuild_protection')) await setProtection(client, live.id, planned);
}

export async function attachNetwork(client: Client, serverId: number, block: NetworkBlock): Promise<void> {
  const body = { ...networkOf(block), ip: block.ip === '' ? null : block.ip, alias_ips: block.alias_ips };
  await tolerate(
    'server_already_attached',
    client.actPatiently(`/servers/${serverId}/actions/attach_to_network`, body),
  );
}

export async function setBootMedia(
  client: Client,
  live: LiveServer,
  kind: 'iso' | 'rescue',
  wanted: string | null,
): Promise<void> {
  const actions = `/servers/${live.id}/actions`;
  if (kind === 'iso') {
    if (live.iso) await client.act(`${actions}/detach_iso`);
    if (wanted) await client.act(`${actions}/attach_iso`, { iso: wanted });
  } else {
    if (live.rescue_enabled) await client.act(`${actions}/disable_rescue`);
    if (wanted) await client.actPatiently(`${actions}/enable_rescue`, { type: wanted });
  }
  await client.act(`${actions}/reset`);
}

export function setProtection(client: Client, id: number, wanted: ServerState): Promise<void> {
  const body = { delete: wanted.delete_protection ?? false, rebuild: wanted.rebuild_protection ?? false };
  return client.act(`/servers/${id}/actions/change_protection`, body);
}

/** A link whose address is unset or different is dropped and made again. */
async function setNetworks(client: Client, live: LiveServer, blocks: readonly NetworkBlock[]): Promise<void> {
  const actions = `/servers/${live.id}/actions`;
  const missing = new Set(blocks);
  for (const { network, ip, alias_ips: aliases } of live.private_net) {
    const block = blocks.find((one) => networkOf(one).network === network);
    if (block?.ip !== ip) {
      await client.actPatiently(`${actions}/detach_from_network`, { network });
      continue;
    }
    missing.delete(block);
    if (!same(['set', 'string'], aliases, block.alias_ips)) {
      await client.act(`${actions}/change_alias_ips`, { network, alias_ips: block.alias_ips ?? [] });
    }
  }
  for (const block of missing) await attachNetwork(client, live.id, block);
}

async function setFirewalls(client: Client, live: LiveServer, wanted: readonly number[]): Promise<void> {
  const present = live.public_net.firewalls.map(({ id }) => id);
  const self = [{ type: 'server', server: { id: live.id } }];
  for (const id of present.filter((one) => !wanted.includes(one))) {
    await client.act(`/firewalls/${id}/actions/remove_from_resources`, { remove_from: self });
  }
  for (const id of wanted.filter((one) => !present.includes(one))) {
    await client.act(`/firewalls/${id}/actions/apply_to_resources`, { apply_to: self });
  }
}

/** Cuts the power for any difference at all, and deletes the address of a family that is turned off. */
async function setPublicNet(client: Client, live: LiveServer, { public_net: [block] }: ServerState): Promise<void> {
  await client.act(`/servers/${live.id}/actions/poweroff`);
  for (const type of ['ipv4', 'ipv6'] as const) {
    const present = live.public_net[type];
    const enabled = block?.[`${type}_enabled`];
    if (present && enabled === false) {
      await client.act(`/primary_ips/${present.id}/actions/unassign`);
      await client.send('DELETE', `/primary_ips/${present.id}`);
    }
    if (!present && enabled === true) {
      await client.act('/primary_ips', { type, assignee_type: 'server', assignee_id: live.id });
    }
  }
  await client.actPatiently(`/servers/${live.id}/actions/poweron`);
}

async function setPlacementGroup(client: Client, live: LiveServer, wanted: number | null): Promise<void> {
  const actions = `/servers/${live.id}/actions`;
  if (live.placement_group) {
    if (live.status !== 'off') throw new Error('a running server cannot be removed from its placement group');
    await client.act(`${actions}/remove_from_placement_group`);
  }
  if (wanted) await client.act(`${actions}/add_to_placement_group`, { placement_group: wanted });
}
