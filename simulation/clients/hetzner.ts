import type { Cloud } from '../../clients/hetzner/port.js';
import { HetznerRefusal } from '../../clients/hetzner/transport.js';
import { SERVER_TYPES, type ServerType } from '../../lab/cloud/catalog.js';
import { ApiError } from '../../lab/cloud/errors.js';
import type { HetznerServer, HetznerType } from '../../model/hetzner/objects.js';
import { Unreachable } from '../../model/util/errors.js';
import type { Host } from '../world/host.js';
import { X86_TYPE } from '../world/setup.js';
import type { World } from '../world/world.js';
import type { Process } from './process.js';

const ON_SALE = SERVER_TYPES.filter(({ architecture, name }) => architecture === 'arm' || name === X86_TYPE);
const knownTypes = new Map<string, HetznerType>();

export function hetznerFor(world: World, process: Process): Cloud {
  const { stage, hetzner, hosts } = world;
  const { faults, random } = stage;
  const requireAnswer = (probability: number): void => {
    if (faults.isOn('rate-limited') && random.chance(probability)) {
      throw new Unreachable("Hetzner's API answered with: limit reached (rate_limit_exceeded)");
    }
    if (faults.isOn('api-flaky') && random.chance(probability)) {
      throw new Unreachable("Hetzner's API answered with: try again (unavailable)");
    }
  };
  // The real client tries a read several times before it gives up.
  const read = <Reply>(label: string, answer: () => Reply): Promise<Reply> =>
    process.call(label, () => {
      requireAnswer(0.15);
      return answer();
    });
  const hostWith = (id: number): Host => {
    const host = hosts.find((each) => each.id === id);
    if (!host) throw new HetznerRefusal('not_found', `There is no server ${id} (not_found)`);
    return host;
  };

  return {
    server: (id) => read('server', () => serverOf(world, hostWith(id))),
    servers: () => read('servers', () => hosts.map((host) => serverOf(world, host))),
    serverTypes: () =>
      read('serverTypes', () => ON_SALE.map((type) => typeOf(type, hetzner.project.isListedInStock(type)))),
    floatingIp: (id) => Promise.reject(new HetznerRefusal('not_found', `There is no floating IP ${id} (not_found)`)),
    pricing: () => read('pricing', () => ({ currency: 'EUR', vatPercent: 0, backupPercent: 20 })),
    hasChangedTypeSince: () => read('hasChangedTypeSince', () => false),
    cpuHistory: () => read('cpuHistory', () => ({ stepMs: 60_000, points: [] })),
    tokenIsReadOnly: () => read('tokenIsReadOnly', () => faults.isOn('read-only-token')),
    recentActions: (id) =>
      read('recentActions', () =>
        [...hetzner.project.actions.all.values()]
          .filter(({ resources }) => resources[0]?.id === id)
          // The lab's own ids start at random.
          .map(({ command, status, started, error }, index) => ({ id: index + 1, command, status, started, error }))
          .reverse()
          .slice(0, 5),
      ),
    sendPowerAction: (id, action) =>
      process.call(
        action,
        (agent) => {
          if (faults.isOn('read-only-token')) {
            throw new HetznerRefusal('token_readonly', "Hetzner's API answered with: read-only (token_readonly)");
          }
          requireAnswer(0.3);
          try {
            hetzner.power(agent, hostWith(id), action);
          } catch (error) {
            throw error instanceof ApiError ? new Unreachable(`${error.message} (${error.code})`) : error;
          }
          if (faults.isOn('api-flaky') && random.chance(0.3)) process.loseNextReply();
        },
        { writes: true },
      ),
  };
}

function serverOf({ hetzner }: World, host: Host): HetznerServer {
  const { type, created } = hetzner.server(host);
  return {
    id: host.id,
    name: host.name,
    status: hetzner.status(host),
    created,
    locked: hetzner.isLocked(host),
    server_type: typeOf(type, true),
    primary_disk_size: host.machine.hardware.diskGb,
    location: { name: 'nbg1', network_zone: 'eu-central' },
    labels: {},
    volumes: [],
    public_net: { ipv4: { ip: host.publicIp }, ipv6: null, firewalls: [] },
    private_net: [{ network: 1, ip: host.privateIp, alias_ips: [] }],
    protection: { delete: false, rebuild: false },
  };
}

function typeOf(
  { name, architecture, cores, memoryGb, diskGb, monthlyNetEur }: ServerType,
  available: boolean,
): HetznerType {
  const key = available ? name : `${name} sold out`;
  const type = knownTypes.get(key) ?? {
    ...{ name, architecture, cores, memory: memoryGb, disk: diskGb, storage_type: 'local' },
    prices: [{ location: 'nbg1', price_monthly: { net: String(monthlyNetEur), gross: String(monthlyNetEur) } }],
    locations: [{ name: 'nbg1', available }],
  };
  knownTypes.set(key, type);
  return type;
}
