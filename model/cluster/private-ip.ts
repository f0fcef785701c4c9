import { createHash } from 'node:crypto';

const FIRST_HOST = 10;
const HOSTS = 245;
const BLOCKS = 254;

export const HIGHEST_NUMBERED_KEY = HOSTS - 1;

/**
 * A node's address in a /16, from its pool and key alone, so that no other edit of the file can move it.
 * k3s is tied to the address that it was installed with: this function must never change.
 */
export function privateIp(ipRange: string, pool: string, key: string, ipBlock?: number): string {
  // Block 0 stays free for the gateway, and for load balancers, which take the lowest free address.
  const block = ipBlock ?? 1 + (hash(pool) % BLOCKS);
  const host = FIRST_HOST + (keyNumber(key) ?? hash(key) % HOSTS);
  return `${networkPrefix(ipRange)}${block}.${host}`;
}

/** `10.0.` for 10.0.0.0/16. */
export function networkPrefix(ipRange: string): string {
  return ipRange.replace(/0\.0\/16$/, '');
}

/** The number of a key that `count` could have given. */
export function keyNumber(key: string): number | undefined {
  return /^(0|[1-9]\d*)$/.test(key) && Number(key) <= HIGHEST_NUMBERED_KEY ? Number(key) : undefined;
}

function hash(text: string): number {
  return createHash('sha256').update(text).digest().readUInt32BE();
}
