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
    const value = wanted[name] ?? defaults[name] ?? null;
    // A default is written even over null, which makes the first plan after an import an update.
    const unchanged = prior && equal(attribute, prior[name], value) && !(name in defaults && prior[name] === null);
    if (!prior) planned[name] = value ?? unset(attribute);
    else planned[name] = unchanged ? prior[name] : value;
    if (prior && !unchanged && resource.replacedBy.includes(name)) replace.push(name);
  }

  for (const [name, nested] of Object.entries(block.block_types ?? {})) {
    const configured = config[name];
    if (!Array.isArray(configured)) continue;
    const before = (prior?.[name] ?? []) as Values[];
    const keep = configured.length === 0 && resource.keptWhenUnset?.includes(name);
    const defaultOf = (field: string): unknown => defaults[`${name}.${field}`];
    planned[name] = keep ? before : configured.map((one: Values) => planElement(nested.block, one, before, defaultOf));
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

function unset({ computed }: Attribute): unknown {
  return computed ? UNKNOWN : null;
}

/** Inside a set, an unset collection is planned as empty. */
function blank(attribute: Attribute): unknown {
  return !attribute.computed && Array.isArray(attribute.type) ? [] : unset(attribute);
}

/** After an apply, an empty collection that was planned as null stays null. The next refresh reports that as drift. */
export function keepNulls(block: Block, planned: Values, applied: Values): Values {
  const stillNull = Object.entries(block.attributes ?? {}).filter(
    ([name, { type }]) => Array.isArray(type) && planned[name] === null && isBlank(applied[name]),
  );
  return { ...applied, ...Object.fromEntries(stillNull.map(([name]) => [name, null])) };
}
