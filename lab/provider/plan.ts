import type { Resource } from './resource.js';
import type { Attribute, Block } from './schema.js';
import { isBlank, same, UNKNOWN, type Values } from './values.js';

export interface Plan {
  readonly planned: Values;
  /** The changed attributes that force a replacement. */
  readonly replace: string[];
}

interface Request {
  readonly prior: Values | null;
  readonly proposed: Values;
  readonly config: Values;
}

/** Plans as the old plugin SDK does. No call is made, so nothing is checked against the API: not even `server_type`. */
export function plan(resource: Resource, block: Block, { prior, proposed, config }: Request): Plan {
  const wanted = resource.propose?.(proposed, prior) ?? proposed;
  const defaults = resource.defaults ?? {};
  const planned: Values = { ...wanted };
  const replace: string[] = [];

  for (const [name, attribute] of Object.entries(block.attributes ?? {})) {
    const value = holdsUnknown(wanted[name]) ? UNKNOWN : (wanted[name] ?? defaults[name] ?? null);
    // A default is written even over null, which makes the first plan after an import an update.
    const unchanged = prior && equal(attribute, prior[name], value) && !(name in defaults && prior[name] === null);
    if (!prior) planned[name] = name in defaults ? value : atCreation(attribute, value);
    else planned[name] = unchanged ? prior[name] : value;
    if (prior && !unchanged && resource.replacedBy.includes(name)) replace.push(name);
  }

  for (const [name, nested] of Object.entries(block.block_types ?? {})) {
    const configured = config[name];
    if (!Array.isArray(configured)) continue;
    const before = (prior?.[name] ?? []) as Values[];
    const keep = configured.length === 0 && resource.keptWhenUnset?.includes(name);
    const defaultOf = (field: string): unknown => defaults[`${name}.${field}`];
    const planOne = (one: Values): Values =>
      planElement(nested.block, one, resource.neverSettles?.(name, one) ? [] : before, defaultOf);
    planned[name] = keep ? before : configured.map(planOne);
  }
  return { planned, replace };
}

/** A set's elements have no identity: one is unchanged if an earlier one agrees with all that it sets. */
function planElement(block: Block, config: Values, before: Values[], defaultOf: (field: string) => unknown): Values {
  const fields = Object.entries(block.attributes ?? {}).map(([name, attribute]) => ({
    name,
    attribute,
    value: config[name] ?? defaultOf(name) ?? null,
  }));
  const earlier = before.find((element) =>
    fields.every(
      ({ name, attribute, value }) => (value === null && attribute.computed) || equal(attribute, element[name], value),
    ),
  );
  return earlier ?? Object.fromEntries(fields.map(({ name, attribute, value }) => [name, value ?? blank(attribute)]));
}

function equal({ type = 'string' }: Attribute, a: unknown, b: unknown): boolean {
  return same(type, a, b);
}

/** An empty map or set counts as unset. */
function atCreation({ type, computed }: Attribute, value: unknown): unknown {
  const unset = value === null || (Array.isArray(type) && type[0] !== 'list' && isBlank(value));
  if (!unset) return value;
  return computed ? UNKNOWN : null;
}

/** Inside a set, what is unset is planned as empty. */
function blank({ computed, type }: Attribute): unknown {
  if (computed) return UNKNOWN;
  return Array.isArray(type) ? [] : '';
}

/** One unknown element makes the whole collection unknown. */
function holdsUnknown(value: unknown): boolean {
  return typeof value === 'object' && value !== null && Object.values(value).includes(UNKNOWN);
}

/** After an apply, an empty collection that was planned as null stays null. The next refresh reports that as drift. */
export function keepNulls(block: Block, planned: Values, applied: Values): Values {
  const stillNull = Object.entries(block.attributes ?? {}).filter(
    ([name, { type }]) => Array.isArray(type) && planned[name] === null && isBlank(applied[name]),
  );
  return { ...applied, ...Object.fromEntries(stillNull.map(([name]) => [name, null])) };
}
