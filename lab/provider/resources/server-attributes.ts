import type { Labels, Named } from '../resource.js';
import type { Values } from '../values.js';

export interface NetworkBlock {
  readonly network_id: number | null;
  readonly subnet_id: string | null;
  readonly ip: string | null;
  readonly alias_ips: string[] | null;
}

interface PublicNetBlock {
  readonly ipv4_enabled: boolean | null;
  readonly ipv6_enabled: boolean | null;
  readonly ipv4: number | null;
  readonly ipv6: number | null;
}

export interface ServerState extends Named {
  readonly server_type: string;
  readonly image: string | null;
  readonly location: string | null;
  readonly user_data: string | null;
  readonly ssh_keys: string[] | null;
  readonly keep_disk: boolean | null;
  readonly backups: boolean | null;
  readonly iso: string | null;
  readonly rescue: string | null;
  readonly network: NetworkBlock[];
  readonly public_net: PublicNetBlock[];
  readonly firewall_ids: number[] | null;
  readonly placement_group_id: number | null;
  readonly delete_protection: boolean | null;
  readonly rebuild_protection: boolean | null;
  readonly shutdown_before_deletion: boolean | null;
}

export interface LiveServer {
  readonly id: number;
  readonly name: string;
  readonly labels: Labels;
  readonly status: string;
  readonly server_type: { name: string };
  readonly primary_disk_size: number;
  readonly location: { name: string };
  readonly image: { id: number; name: string };
  readonly backup_window: string | null;
  readonly iso: object | null;
  readonly rescue_enabled: boolean;
  readonly protection: { delete: boolean; rebuild: boolean };
  readonly placement_group: { id: number } | null;
  readonly private_net: { network: number; ip: string; alias_ips: string[]; mac_address: string }[];
  readonly public_net: Record<'ipv4' | 'ipv6', { id: number; ip: string } | null> & { firewalls: { id: number }[] };
}

/** What a refresh takes from the API. The rest, such as `user_data` and `keep_disk`, lives only in the state. */
export function serverAttributes(live: LiveServer, configuredImage: string | null): Values {
  const { ipv4, ipv6, firewalls } = live.public_net;
  return {
    id: live.id,
    name: live.name,
    labels: live.labels,
    status: live.status,
    server_type: live.server_type.name,
    primary_disk_size: live.primary_disk_size,
    location: live.location.name,
    image: configuredImage === String(live.image.id) ? configuredImage : live.image.name,
    backup_window: live.backup_window ?? '',
    backups: live.backup_window !== null,
    delete_protection: live.protection.delete,
    rebuild_protection: live.protection.rebuild,
    placement_group_id: live.placement_group?.id ?? 0,
    firewall_ids: firewalls.map(({ id }) => id),
    ipv4_address: ipv4?.ip ?? '',
    ipv6_address: ipv6?.ip.replace('/64', '1') ?? '',
    ipv6_network: ipv6?.ip ?? '<nil>',
  };
}

/** A network's id is filled in only where a block names it, so in a data source it is 0. */
export function networkAttributes(live: LiveServer, blocks: readonly NetworkBlock[]): Values[] {
  return live.private_net.map(({ network, ...attachment }) => {
    const block = blocks.find((one) => networkOf(one).network === network);
    return { ...attachment, network_id: block ? network : 0, subnet_id: block?.subnet_id ?? '' };
  });
}

/** A subnet's id is its network's id, a hyphen and its range. */
export function networkOf({ network_id: id, subnet_id: subnet }: NetworkBlock): { network: number; ip_range?: string } {
  if (!subnet) return { network: Number(id) };
  const [network, range] = subnet.split('-');
  return { network: Number(network), ip_range: range };
}
