import { z } from 'zod';
import { hostIn } from '../util/url.js';

const deprecation = z.object({ unavailable_after: z.string() }).nullish();
const amount = z.string().regex(/^\d+(\.\d+)?$/);

export const serverTypeSchema = z.object({
  name: z.string(),
  architecture: z.string(),
  cores: z.number(),
  memory: z.number(),
  disk: z.number(),
  storage_type: z.string(),
  prices: z.array(z.object({ location: z.string(), price_monthly: z.object({ net: amount, gross: amount }) })),
  deprecation,
  locations: z.array(z.object({ name: z.string(), available: z.boolean().optional(), deprecation })).default([]),
});

export const serverSchema = z.object({
  id: z.number(),
  name: z.string(),
  status: z.string(),
  created: z.string().optional(),
  locked: z.boolean(),
  server_type: serverTypeSchema,
  primary_disk_size: z.number(),
  location: z.object({ name: z.string(), network_zone: z.string() }),
  labels: z.record(z.string(), z.string()),
  volumes: z.array(z.number()).default([]),
  public_net: z.object({
    ipv4: z.object({ ip: z.string() }).nullish(),
    ipv6: z.object({ ip: z.string() }).nullish(),
    floating_ips: z.array(z.number()).optional(),
    firewalls: z.array(z.object({ id: z.number() })).default([]),
  }),
  private_net: z.array(z.object({ network: z.number(), ip: z.string(), alias_ips: z.array(z.string()).default([]) })),
  placement_group: z.object({ id: z.number() }).nullish(),
  image: z.object({ id: z.number(), name: z.string().nullish() }).nullish(),
  backup_window: z.string().nullish(),
  protection: z.object({ delete: z.boolean(), rebuild: z.boolean() }),
});

export const floatingIpSchema = z.object({ id: z.number(), ip: z.string(), server: z.number().nullable() });

export const actionSchema = z.object({
  id: z.number(),
  command: z.string(),
  status: z.string(),
  started: z.string(),
  error: z.object({ code: z.string(), message: z.string() }).nullish(),
});

export const pricingSchema = z
  .object({ currency: z.string(), vat_rate: amount, server_backup: z.object({ percentage: amount }) })
  .transform(({ currency, vat_rate: vat, server_backup: backup }) => ({
    currency,
    vatPercent: Number(vat),
    backupPercent: Number(backup.percentage),
  }));

export type Pricing = z.output<typeof pricingSchema>;
export type HetznerType = z.infer<typeof serverTypeSchema>;
export type FloatingIp = z.output<typeof floatingIpSchema>;
export type HetznerServer = z.infer<typeof serverSchema>;
export type HetznerAction = z.infer<typeof actionSchema>;

export interface ServerAddresses {
  readonly ipv4: string | undefined;
  readonly ipv6: string | undefined;
  readonly privateIp: string | undefined;
}

export function addressesOf(server: HetznerServer): ServerAddresses {
  return {
    ipv4: server.public_net.ipv4?.ip,
    // The API gives the /64; the server answers on its first address.
    ipv6: server.public_net.ipv6?.ip.replace(/\/\d+$/, '1'),
    privateIp: server.private_net[0]?.ip,
  };
}

export function allAddressesOf(server: HetznerServer): string[] {
  const { ipv4, ipv6 } = addressesOf(server);
  return [ipv4, ipv6, ...server.private_net.map(({ ip }) => ip)].filter((address) => address !== undefined);
}

/** Whether the URL's host is one of the server's own addresses. A DNS name is not resolved. */
export function isAddressOf(server: HetznerServer, url: string): boolean {
  return URL.canParse(url) && allAddressesOf(server).includes(hostIn(url));
}

/** Whether Hetzner is in the middle of something, so that the server's type and power state may be about to change. */
export function isBusy(server: HetznerServer): boolean {
  return server.locked || !['running', 'off'].includes(server.status);
}

export type Stock = 'available' | 'sold-out' | 'retired' | 'not-offered';

export function stockOf(type: HetznerType, location: string, now = new Date()): Stock {
  const offer = type.locations.find(({ name }) => name === location);
  if (!offer) return 'not-offered';
  if (offer.deprecation && new Date(offer.deprecation.unavailable_after) <= now) return 'retired';
  return offer.available === false ? 'sold-out' : 'available';
}

export function isSoldOut(name: string, location: string, types: readonly HetznerType[]): boolean {
  return types.some((type) => type.name === name && stockOf(type, location) === 'sold-out');
}

/** The size of a server's disk once it has that type. Hetzner grows a disk only during a change of type. */
export function diskAfter(
  { server_type: type, primary_disk_size: diskGb }: HetznerServer,
  goal: { readonly toType: HetznerType | undefined; readonly keepDisk: boolean } | undefined,
): number {
  const { toType, keepDisk } = goal ?? {};
  return toType && toType.name !== type.name && !keepDisk ? Math.max(toType.disk, diskGb) : diskGb;
}
