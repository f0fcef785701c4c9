import { IMAGES, LOCATIONS, named, RETIREMENT } from '../catalog.js';
import type { Image, Location, ServerType } from '../catalog.js';
import { ApiError, invalidInput } from '../errors.js';
import { listing } from '../listing.js';
import type { Project } from '../project.js';
import type { Routes } from '../route.js';

const VAT_PERCENT = 19;
/** Hetzner caps a month's bill at this many hours. */
const BILLED_HOURS = 624;

/** What is on offer, and at what price. */
export function catalogRoutes(project: Project): Routes {
  const listed = project.types.filter(({ offeredIn }) => offeredIn.length > 0);
  const typeView = (type: ServerType): object => serverTypeView(project, type);
  return {
    'GET /server_types': ({ query }) => listing('server_types', listed.map(typeView), query),
    'GET /server_types/{id}': ({ id }) => ({ server_type: typeView(byId(project.types, id)) }),
    'GET /locations': ({ query }) => listing('locations', LOCATIONS.map(locationView), query),
    'GET /locations/{id}': ({ id }) => ({ location: locationView(byId(LOCATIONS, id)) }),
    'GET /images': ({ query }) => listing('images', IMAGES.map(imageView), query),
    'GET /images/{id}': ({ id }) => ({ image: imageView(byId(IMAGES, id)) }),
    'GET /pricing': () => ({ pricing: pricing(listed) }),
  };
}

export function requireLocation(idOrName: string | number): Location {
  const location = named(LOCATIONS, idOrName);
  if (!location) throw invalidInput('location', 'unknown location');
  return location;
}

export function locationView(location: Location): object {
  return { ...location, description: `${location.city} DC Park 1` };
}

export function serverTypeView(project: Project, type: ServerType): object {
  const retired = type.offeredIn.length === 0;
  const dedicated = type.name.startsWith('ccx');
  return {
    id: type.id,
    name: type.name,
    description: type.name.toUpperCase(),
    architecture: type.architecture,
    cores: type.cores,
    memory: type.memoryGb,
    disk: type.diskGb,
    cpu_type: dedicated ? 'dedicated' : 'shared',
    category: dedicated ? 'general_purpose' : type.name.startsWith('cpx') ? 'regular_purpose' : 'cost_optimized',
    storage_type: 'local',
    deprecated: retired,
    deprecation: retired ? RETIREMENT : null,
    prices: typePrices(type),
    locations: locationsOf(type).map(({ id, name }) => {
      const offered = type.offeredIn.includes(name);
      const available = offered && project.isListedInStock(type);
      return { id, name, available, recommended: available, deprecation: offered ? null : RETIREMENT };
    }),
  };
}

export function imageView({ id, name, architecture }: Image): object {
  const [flavor, version] = name.split('-');
  return {
    id,
    name,
    architecture,
    description: name,
    type: 'system',
    status: 'available',
    os_flavor: flavor,
    os_version: version,
    image_size: null,
    disk_size: 5,
    created: '2025-08-18T06:00:00Z',
    created_from: null,
    bound_to: null,
    rapid_deploy: true,
    protection: { delete: false },
    deprecated: null,
    deleted: null,
    labels: {},
  };
}

function pricing(types: readonly ServerType[]): object {
  const everywhere = (monthly: number): object[] => LOCATIONS.map(({ name }) => ({ location: name, ...rate(monthly) }));
  return {
    currency: 'EUR',
    vat_rate: VAT_PERCENT.toFixed(6),
    server_types: types.map((type) => ({ id: type.id, name: type.name, prices: typePrices(type) })),
    primary_ips: [
      { type: 'ipv4', prices: everywhere(0.5) },
      { type: 'ipv6', prices: everywhere(0) },
    ],
    server_backup: { percentage: '20.0000000000' },
    volume: { price_per_gb_month: price(0.0572) },
    image: { price_per_gb_month: price(0.0143) },
    floating_ip: { price_monthly: price(3) },
    floating_ips: [],
    load_balancer_types: [],
  };
}

function typePrices(type: ServerType): object[] {
  return locationsOf(type).map(({ name }) => ({
    location: name,
    ...rate(type.monthlyNetEur),
    included_traffic: 20 * 2 ** 40,
    price_per_tb_traffic: price(1),
  }));
}

function locationsOf({ offeredIn, retiredIn }: ServerType): Location[] {
  return LOCATIONS.filter(({ name }) => offeredIn.includes(name) || retiredIn.includes(name));
}

function rate(monthly: number): object {
  return { price_monthly: price(monthly), price_hourly: price(Number((monthly / BILLED_HOURS).toFixed(4))) };
}

function price(net: number): object {
  return { net: net.toFixed(10), gross: (net * (1 + VAT_PERCENT / 100)).toFixed(10) };
}

function byId<T extends { id: number; name: string }>(items: readonly T[], id: number): T {
  const found = named(items, id);
  if (!found) throw new ApiError('not_found', `entity with ID '${id}' not found`);
  return found;
}
