import { z } from 'zod';
import { formatIpv4, gatewayOf, parseIpv4, parseRange } from '../addresses.js';
import { ApiError, invalidInput, parse } from '../errors.js';
import type { Network, PrivateNet, Project } from '../project.js';
import { changeProtection, commonRoutes, namedBody, verbRoutes, type Routes } from '../route.js';

const exposeBody = z.object({ expose_routes_to_vswitch: z.boolean().optional() });
const subnetBody = z.object({
  type: z.enum(['cloud', 'server', 'vswitch']),
  ip_range: z.cidrv4(),
  network_zone: z.enum(['eu-central', 'us-east', 'us-west', 'ap-southeast']),
});
const createBody = namedBody.extend({
  ...exposeBody.shape,
  ip_range: z.cidrv4(),
  subnets: z.array(subnetBody).default([]),
});

export function networkRoutes(project: Project): Routes {
  const { actions, networks } = project;
  const view = (network: Network): object => networkView(project, network);
  return {
    ...commonRoutes(project, networks, {
      view,
      update: (network, body) => {
        network.exposeRoutes = parse(exposeBody, body).expose_routes_to_vswitch ?? network.exposeRoutes;
      },
      release: (network) => requireNoServers(project, network, network.ipRange),
    }),
    'POST /networks': ({ body }) => {
      const wanted = parse(createBody, body);
      const network = networks.add({
        ...project.newEntity(wanted.name, wanted.labels),
        ipRange: wanted.ip_range,
        subnets: wanted.subnets,
        exposeRoutes: wanted.expose_routes_to_vswitch ?? false,
        protection: { delete: false },
      });
      return { network: view(network) };
    },
    ...verbRoutes(project, networks, {
      add_subnet: (network, body) => {
        const subnet = parse(subnetBody, body);
        const { first, last } = parseRange(subnet.ip_range);
        if (!holds(network.ipRange, first) || !holds(network.ipRange, last)) {
          throw invalidInput('ip_range', 'must be within the range of the network');
        }
        if (
          network.subnets.map(({ ip_range }) => parseRange(ip_range)).some((r) => r.first <= last && first <= r.last)
        ) {
          throw invalidInput('ip_range', 'overlaps another subnet');
        }
        network.subnets.push(subnet);
        return actions.done('add_subnet', [{ id: network.id, type: 'network' }]);
      },
      delete_subnet: (network, body) => {
        const range = parse(z.object({ ip_range: z.cidrv4() }), body).ip_range;
        requireNoServers(project, network, range);
        network.subnets = network.subnets.filter(({ ip_range }) => ip_range !== range);
        return actions.done('delete_subnet', [{ id: network.id, type: 'network' }]);
      },
      change_protection: changeProtection(project, 'network'),
    }),
  };
}

interface Attachment {
  readonly network: number;
  readonly ip?: string;
  readonly ip_range?: string;
  readonly alias_ips?: string[];
}

/** Finds the server an address: the one asked for, or else the lowest that is free. */
export function newPrivateNet(project: Project, serverId: number, wanted: Attachment): PrivateNet {
  const network = project.networks.require(wanted.network);
  const taken = new Set([gatewayOf(network.ipRange), ...addressesIn(project, network)]);
  const ranges = network.subnets
    .map(({ ip_range }) => ip_range)
    .filter((range) => range === (wanted.ip_range ?? range));
  const ip = wanted.ip ?? lowestFree(ranges, taken);
  if (ip === undefined) throw new ApiError('no_subnet_available', 'no subnet or IP is available in the network');
  if (!ranges.some((range) => holds(range, parseIpv4(ip)))) throw invalidInput('ip', 'is in no subnet of the network');
  if (taken.has(ip)) throw new ApiError('ip_not_available', 'the provided network IP is not available');
  const serial = (serverId % 2 ** 24).toString(16).padStart(6, '0');
  return {
    network: network.id,
    ip,
    alias_ips: wanted.alias_ips ?? [],
    mac_address: `86:00:00${serial.replace(/../g, ':$&')}`,
  };
}

function lowestFree(ranges: string[], taken: Set<string>): string | undefined {
  for (const { first, last } of ranges.map(parseRange)) {
    for (let address = first + 1; address < last; address++) {
      if (!taken.has(formatIpv4(address))) return formatIpv4(address);
    }
  }
  return undefined;
}

function addressesIn(project: Project, { id }: Network): string[] {
  const attachments = project.servers.list().flatMap(({ privateNets }) => privateNets);
  return attachments.filter(({ network }) => network === id).flatMap(({ ip, alias_ips }) => [ip, ...alias_ips]);
}

function requireNoServers(project: Project, network: Network, range: string): void {
  if (addressesIn(project, network).some((ip) => holds(range, parseIpv4(ip)))) {
    throw new ApiError('service_error', 'cannot remove subnet because servers are attached to it');
  }
}

function holds(cidr: string, address: number): boolean {
  const { first, last } = parseRange(cidr);
  return first <= address && address <= last;
}

function networkView(project: Project, { ipRange, subnets, exposeRoutes, ...fields }: Network): object {
  const attached = project.servers.list().filter((s) => s.privateNets.some(({ network }) => network === fields.id));
  return {
    ...fields,
    ip_range: ipRange,
    subnets: subnets.map((subnet) => ({ ...subnet, gateway: gatewayOf(ipRange), vswitch_id: null })),
    routes: [],
    servers: attached.map(({ id }) => id),
    load_balancers: [],
    expose_routes_to_vswitch: exposeRoutes,
  };
}
