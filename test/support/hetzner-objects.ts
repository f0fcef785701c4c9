// Builders for Hetzner's objects. Each goes through the product's schema, as a reply from the API would.
import { serverSchema, serverTypeSchema } from '../../model/hetzner/objects.js';
import { findServerType } from '../../model/hetzner/server-types.js';

export const PRICING = { currency: 'EUR', vatPercent: 0, backupPercent: 20 };

export function hetznerType(name: string, offer: object = {}) {
  const { architecture, cores, memoryGb: memory, diskGb: disk, listPrice = 1 } = findServerType(name)!;
  const prices = [{ location: 'nbg1', price_monthly: { net: String(listPrice), gross: String(listPrice) } }];
  const locations = [{ name: 'nbg1', available: true, ...offer }];
  return serverTypeSchema.parse({ name, architecture, cores, memory, disk, storage_type: 'local', prices, locations });
}

export function hetznerServer(id: number, name: string, type = 'cax11', fields: object = {}) {
  return serverSchema.parse({
    ...{ id, name, status: 'running', locked: false, labels: {}, public_net: {}, private_net: [] },
    server_type: hetznerType(type),
    primary_disk_size: hetznerType(type).disk,
    location: { name: 'nbg1', network_zone: 'eu-central' },
    protection: { delete: false, rebuild: false },
    ...fields,
  });
}
