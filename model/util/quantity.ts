const QUANTITY = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+))(?:([KMGTPE])i|[eE]([+-]?\d+)|([numkMGTPE]))?$/;
const DECIMAL: Readonly<Record<string, number>> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };
const BINARY = ['K', 'M', 'G', 'T', 'P', 'E'];

/** A Kubernetes quantity in its base unit (`1.5Gi` in bytes, `250m` in cores), or undefined if it is not one. */
export function parseQuantity(text: string): number | undefined {
  const [, amount, binary, exponent, decimal = ''] = QUANTITY.exec(text) ?? [];
  if (amount === undefined) return undefined;
  // Neither way rounds twice, as 4.35 * 100 would: one moves the decimal point, the other the binary point.
  const value = binary
    ? Number(amount) * 1024 ** (BINARY.indexOf(binary) + 1)
    : Number(`${amount}e${exponent ?? DECIMAL[decimal] ?? 0}`);
  return Number.isFinite(value) ? value : undefined;
}

/** `512 B`, `300 MiB`, `76.3 GiB`. */
export function formatBytes(bytes: number): string {
  let value = bytes;
  let unit = 'B';
  for (const prefix of BINARY) {
    if (Math.abs(value) < 1023.95) break;
    value /= 1024;
    unit = `${prefix}iB`;
  }
  return `${Number(value.toFixed(1))} ${unit}`;
}
