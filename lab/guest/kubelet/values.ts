import { Fatal } from './fatal.js';

const SUFFIXES: Record<string, number> = {
  n: 1e-9,
  u: 1e-6,
  m: 1e-3,
  '': 1,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  P: 1e15,
  E: 1e18,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
  Ti: 2 ** 40,
  Pi: 2 ** 50,
  Ei: 2 ** 60,
};
const SECONDS: Record<string, number> = { ns: 1e-9, us: 1e-6, µs: 1e-6, ms: 1e-3, s: 1, m: 60, h: 3600 };

/** A Kubernetes quantity, in cores or bytes. */
export function quantity(text: string): number {
  const [, digits, suffix] = /^([+-]?(?:\d+\.?\d*|\.\d+))([eEinumkKMGTP]*[-+]?\d*)$/.exec(text) ?? [];
  if (digits === undefined || suffix === undefined) {
    throw new Fatal("quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'");
  }
  const factor = /^[eE][+-]?\d+$/.test(suffix) ? 10 ** Number(suffix.slice(1)) : SUFFIXES[suffix];
  if (factor === undefined) throw new Fatal("unable to parse quantity's suffix");
  return Number(digits) * factor;
}

/** `10%` as a share of one, with the kubelet's 32-bit rounding. */
export function share(percentage: string): number {
  const digits = percentage.replace(/%+$/, '');
  if (!/^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$/.test(digits)) {
    throw new Fatal(`strconv.ParseFloat: parsing "${digits}": invalid syntax`);
  }
  return Math.fround(Math.fround(Number(digits)) / 100);
}

/** A Go duration, in seconds. */
export function seconds(text: string): number {
  let rest = text.replace(/^[+-]/, '');
  if (rest === '0') return 0;
  let total = 0;
  do {
    const [part, digits, unit] = /^(\d+\.?\d*|\.\d+)([^\d.]*)/.exec(rest) ?? [];
    if (part === undefined) throw new Fatal(`time: invalid duration "${text}"`);
    if (!unit) throw new Fatal(`time: missing unit in duration "${text}"`);
    if (!Object.hasOwn(SECONDS, unit)) throw new Fatal(`time: unknown unit "${unit}" in duration "${text}"`);
    total += Number(digits) * (SECONDS[unit] ?? 0);
    rest = rest.slice(part.length);
  } while (rest);
  return text.startsWith('-') ? -total : total;
}

/** A duration as Go prints it: `2m` becomes `2m0s`. */
export function canonicalDuration(text: string): string {
  const signed = seconds(text);
  const total = Math.abs(signed);
  const sign = signed < 0 ? '-' : '';
  if (total > 0 && total < 1) return `${sign}${Number((total * 1000).toFixed(6))}ms`;
  const hours = total >= 3600 ? `${Math.floor(total / 3600)}h` : '';
  const minutes = total >= 60 ? `${Math.floor(total / 60) % 60}m` : '';
  return `${sign}${hours}${minutes}${Number((total % 60).toFixed(9))}s`;
}
