import { isDeepStrictEqual } from 'node:util';
import { decode, encode, ExtData } from '@msgpack/msgpack';
import type { Packed } from './protocol.js';
import { typeOf, type Block, type Type } from './schema.js';

/** One resource's attributes and blocks. */
export type Values = Record<string, unknown>;

/** "Known after apply". */
export const UNKNOWN = new ExtData(0, Uint8Array.of(0));

export function unpack(block: Block, { msgpack }: Packed): Values | null {
  return fit(typeOf(block), decode(msgpack)) as Values | null;
}

export function pack(block: Block, values: Values | null): Packed {
  const sets = Object.entries(block.block_types ?? {}).filter(([, { nesting_mode: mode }]) => mode !== 'single');
  // An absent block is an empty set, never null.
  const blocks = Object.fromEntries(sets.map(([name]) => [name, values?.[name] ?? []]));
  return { msgpack: encode(fit(typeOf(block), values && { ...values, ...blocks })) };
}

/** At apply, what is still unknown is for the API to choose: the same as unset. */
export function known(block: Block, values: Values): Values {
  return fit(typeOf(block), values, null) as Values;
}

/** The old plugin SDK, which the real provider uses, cannot tell these from null. */
export function isBlank(value: unknown): boolean {
  return !value || (typeof value === 'object' && Object.keys(value).length === 0);
}

export function same(type: Type, a: unknown, b: unknown): boolean {
  if (a === UNKNOWN || b === UNKNOWN) return false;
  if (isBlank(a) && isBlank(b)) return true;
  if (type[0] === 'set' && Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((one) => b.some((other) => isDeepStrictEqual(one, other)));
  }
  return isDeepStrictEqual(a, b);
}

/** Gives a value exactly the shape of its type, which Terraform insists on. */
function fit(type: Type, value: unknown, unknown: unknown = UNKNOWN): unknown {
  // Partly known values come as MessagePack extensions with a type other than 0.
  if (value instanceof ExtData) return unknown;
  if (value === null || value === undefined) return null;
  if (type === 'number') return Number(value);
  if (type === 'string') return typeof value === 'number' ? String(value) : value;
  if (type === 'bool') return value;
  const fitFields = (fields: [string, Type][]): Values =>
    Object.fromEntries(fields.map(([name, field]) => [name, fit(field, (value as Values)[name], unknown)]));
  if (type[0] === 'object') return fitFields(Object.entries(type[1]));
  const element = type[1];
  if (type[0] === 'map') return fitFields(Object.keys(value).map((key) => [key, element]));
  return (value as unknown[]).map((item) => fit(element, item, unknown));
}
