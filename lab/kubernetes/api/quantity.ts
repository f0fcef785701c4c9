const BINARY = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const DECIMAL = ['', 'k', 'M', 'G', 'T', 'P', 'E'];

/** A Kubernetes quantity in its base unit: bytes or cores. */
export function parseQuantity(quantity: string): number {
  const [, digits, suffix = ''] = /^([+-]?[\d.]+(?:[eE][+-]?\d+)?)([a-zA-Z]*)$/.exec(quantity) ?? [];
  const amount = Number(digits);
  if (digits !== undefined) {
    if (BINARY.includes(suffix)) return amount * 1024 ** BINARY.indexOf(suffix);
    if (DECIMAL.includes(suffix)) return amount * 1000 ** DECIMAL.indexOf(suffix);
    if (['m', 'u', 'n'].includes(suffix)) return amount / 1000 ** ('mun'.indexOf(suffix) + 1);
  }
  throw new Error(`"${quantity}" is not a quantity`);
}

/** As Kubernetes prints a binary quantity: with the largest suffix that loses nothing. */
export function formatBytes(bytes: number): string {
  if (!Number.isInteger(bytes)) return `${Math.round(bytes * 1000)}m`;
  const power = bytes === 0 ? 0 : BINARY.findLastIndex((_, index) => bytes % 1024 ** index === 0);
  return `${bytes / 1024 ** power}${BINARY[power] ?? ''}`;
}

export function formatMillicores(millicores: number): string {
  return millicores % 1000 === 0 ? String(millicores / 1000) : `${millicores}m`;
}
