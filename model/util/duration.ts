export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;

const UNITS: Readonly<Record<string, number>> = { ms: 1, s: SECOND, m: MINUTE, h: HOUR };
const PART = /(\d+(?:\.\d+)?)(ms|s|m|h)/gy;

/** Milliseconds in `90s`, `10m` or `1h30m`. A bare number other than 0 is not a duration: its unit would be a guess. */
export function parseDuration(text: string): number | undefined {
  if (text === '0') return 0;
  if (text === '' || text.replace(PART, '') !== '') return undefined;
  return [...text.matchAll(PART)].reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNITS[unit] ?? 0), 0);
}

/** `0.4s`, `12s`, `3m20s`, `1h5m`. */
export function formatDuration(milliseconds: number): string {
  if (milliseconds < 9950) return `${Number((milliseconds / SECOND).toFixed(1))}s`;
  const seconds = Math.round(milliseconds / SECOND);
  const parts = [`${Math.floor(seconds / 3600)}h`, `${Math.floor(seconds / 60) % 60}m`, `${seconds % 60}s`];
  return parts
    .filter((part) => !part.startsWith('0'))
    .slice(0, 2)
    .join('');
}
