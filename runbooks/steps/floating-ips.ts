import { BlockList } from 'node:net';
import { HetznerRefusal } from '../../clients/hetzner/transport.js';
import type { FloatingIp } from '../../model/hetzner/objects.js';
import type { HeldAddress } from '../../model/stored/marker.js';
import type { Work } from '../engine/procedure.js';
import { type Step, waitingOn } from '../engine/runner.js';

/** For the marker, before the shutdown. */
export async function floatingIpsOn(work: Work): Promise<HeldAddress[]> {
  const ids = work.node.server.public_net.floating_ips ?? [];
  const found = await Promise.all(ids.map((id) => floatingIp(work, id)));
  const held = found.filter((each) => each !== undefined);
  const configured = held.length > 0 && work.node.server.status === 'running' ? await addressesInGuest(work) : [];
  return held.map(({ id, ip }) => ({
    id,
    ip,
    inGuest: configured?.some((address) => isAddressOf(ip, address)) ?? false,
  }));
}

/**
 * Hetzner only routes a floating IP. The guest must add it to an interface, and forgets it at a boot if that was done by
 * hand. This follows the uncordon, because a pod may be what adds it.
 */
export function floatingIpsBack(work: Work): Step {
  const { node } = work;
  const { name } = node;
  return {
    name: 'floating IPs',
    limit: 'health',
    when: () => (node.marker?.floatingIps?.length ?? 0) > 0,
    async check() {
      const problems: string[] = [];
      const outcomes: string[] = [];
      for (const { id, ip, inGuest } of node.marker?.floatingIps ?? []) {
        const now = await floatingIp(work, id);
        if (!now) outcomes.push(`${ip} has been deleted`);
        else if (now.server === null) {
          problems.push(`floating IP ${ip} is assigned to no server; run "hcloud floating-ip assign ${id} ${name}"`);
        } else if (now.server !== node.serverId) outcomes.push(`${ip} has been moved to server ${now.server}`);
        else if (inGuest && (await addressesInGuest(work))?.some((address) => isAddressOf(ip, address)) === false) {
          problems.push(
            `floating IP ${ip} was on an interface of ${name} before the boot, and is on none now; add it to the guest's network configuration`,
          );
        } else outcomes.push(`${ip} is still assigned to it`);
      }
      return waitingOn(problems, outcomes.join('; '));
    },
  };
}

async function floatingIp({ session }: Work, id: number): Promise<FloatingIp | undefined> {
  try {
    return await session.hetzner.floatingIp(id);
  } catch (error) {
    if (error instanceof HetznerRefusal && error.code === 'not_found') return undefined;
    throw error;
  }
}

/** Undefined without SSH. */
async function addressesInGuest({ node }: Work): Promise<readonly string[] | undefined> {
  return (await node.host?.readSetup())?.addresses;
}

/** A floating IPv6 address is a whole /64, which Hetzner writes as `2001:db8:1:2::/64`. */
export function isAddressOf(floating: string, address: string): boolean {
  if (!floating.endsWith('/64')) return address === floating;
  const subnet = new BlockList();
  subnet.addSubnet(floating.slice(0, -'/64'.length), 64, 'ipv6');
  return subnet.check(address, 'ipv6');
}
