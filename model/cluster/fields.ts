import { z } from 'zod';
import { findServerType, SERVER_TYPES } from '../hetzner/server-types.js';
import { didYouMean } from '../util/suggest.js';

/** Each location, and the network zone that it is in. */
export const NETWORK_ZONES = {
  fsn1: 'eu-central',
  nbg1: 'eu-central',
  hel1: 'eu-central',
  ash: 'us-east',
  hil: 'us-west',
  sin: 'ap-southeast',
} as const;

export type Location = keyof typeof NETWORK_ZONES;

const LABEL_NAME = '[a-zA-Z0-9]([\\w.-]{0,61}[a-zA-Z0-9])?';

export const location = z.enum(Object.keys(NETWORK_ZONES) as Location[]);
export const hetznerId = z.int().positive();

/** No underscore: it separates pool from key in a Terraform address. */
export const name = z
  .string()
  .regex(
    /^[a-z]([a-z0-9-]*[a-z0-9])?$/,
    'must be lower-case letters, digits and inner hyphens, starting with a letter.',
  );

export const nodeKey = z
  .string()
  .regex(/^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/, 'must be lower-case letters, digits and inner hyphens, such as "0".');

export const hostName = z
  .string()
  .regex(
    /^[a-zA-Z0-9]([a-zA-Z0-9.-]*[a-zA-Z0-9])?$/,
    'must be a host name: letters, digits, and inner hyphens and dots.',
  );

export const labels = z.record(
  z.string().regex(new RegExp(`^([a-zA-Z0-9.-]+/)?${LABEL_NAME}$`), 'is not a label key, such as example.com/team.'),
  z.string().regex(new RegExp(`^(${LABEL_NAME})?$`), 'must be at most 63 letters, digits, and inner "-", "_" and ".".'),
);

/**
 * Any name that looks like a Hetzner type passes, even if the catalog lacks it: new types appear, and `plan` asks the
 * API.
 */
export const serverType = z.string().regex(/^c[a-z]{0,2}x\d{2,3}$/, {
  error: ({ input }) => {
    const known = findServerType(String(input));
    if (known) return `must be in lower case, "${known.name}", or every plan would resize the server again.`;
    const names = SERVER_TYPES.map((type) => type.name);
    return `is not a server type.${didYouMean(String(input), names)}`;
  },
});

const cidr = z.union([z.cidrv4(), z.cidrv6()]);

export const addressRanges = z.array(
  z.string().refine((range) => cidr.safeParse(range).success, 'must be an address range, such as 203.0.113.7/32.'),
);
