export interface Range {
  readonly first: number;
  readonly last: number;
}

export function parseIpv4(address: string): number {
  return address.split('.').reduce((total, part) => total * 256 + Number(part), 0);
}

export function formatIpv4(address: number): string {
  return [24, 16, 8, 0].map((shift) => (address >>> shift) & 255).join('.');
}

export function parseRange(cidr: string): Range {
  const [address = '', bits] = cidr.split('/');
  const size = 2 ** (32 - Number(bits));
  const first = Math.floor(parseIpv4(address) / size) * size;
  return { first, last: first + size - 1 };
}

export function gatewayOf(cidr: string): string {
  return formatIpv4(parseRange(cidr).first + 1);
}
