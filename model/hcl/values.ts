// Values that remember where they were written. Members are worked out only when they are asked for.
import type { SourceFile } from './places.js';
import type { Container, Entry, Expression, Scalar } from './syntax.js';

/** An expression that a value came through. */
export interface Site {
  readonly file: SourceFile;
  readonly expression: Expression;
  /** If it is the value of an argument or a member. */
  readonly slot?: { readonly entry: Entry; readonly container: Container };
  /** If it is in a block with `count` or `for_each`. */
  readonly instance?: { readonly reference: string; readonly key: string };
}

/** An argument or member that was looked up but is not written. If it were, it might have supplied the value. */
export interface Gap {
  readonly file: SourceFile;
  readonly container: Container;
  readonly path: readonly string[];
  /** For an argument of a block, the HCL of what it defaults to. Writing that out changes nothing. */
  readonly fallback?: string;
}

export type Lazy = () => Value;

type Content =
  | { readonly kind: 'scalar'; readonly value: Scalar }
  | { readonly kind: 'list'; readonly items: readonly Lazy[]; readonly isSet?: boolean }
  | { readonly kind: 'object'; readonly members: ReadonlyMap<string, Lazy>; readonly gapsAt: (key: string) => Gap[] }
  /** An error, such as `try` catches. */
  | { readonly kind: 'failure' }
  /** A value that we cannot evaluate. It was computed from `inputs`. */
  | { readonly kind: 'unknown'; readonly inputs: readonly Lazy[] };

export type Value = Content & {
  /** From where it is written to where it is used. */
  readonly trail: readonly Site[];
  readonly gaps: readonly Gap[];
};

const NEW = { trail: [], gaps: [] };

export const FAILURE: Value = { ...NEW, kind: 'failure' };

export const scalar = (value: Scalar): Value => ({ ...NEW, kind: 'scalar', value });
export const list = (items: readonly Lazy[], isSet = false): Value => ({ ...NEW, kind: 'list', items, isSet });
export const unknown = (...inputs: readonly Lazy[]): Value => ({ ...NEW, kind: 'unknown', inputs });

export function object(members: Iterable<readonly [string, Lazy]>, gapsAt: (key: string) => Gap[] = () => []): Value {
  return { ...NEW, kind: 'object', members: new Map(members), gapsAt };
}

export function lazy(compute: () => Value): Lazy {
  let value: Value | undefined;
  return () => {
    if (value) return value;
    // A reference to itself, which Terraform would not have planned, must not recurse.
    value = FAILURE;
    return (value = compute());
  };
}

export function through(value: Value, site: Site): Value {
  return { ...value, trail: [...value.trail, site] };
}

export function withGaps(value: Value, gaps: readonly Gap[]): Value {
  return gaps.length === 0 ? value : { ...value, gaps: [...gaps, ...value.gaps] };
}

/** Undefined for all but a scalar. */
export function plain(value: Value | undefined): Scalar | undefined {
  return value?.kind === 'scalar' ? value.value : undefined;
}

export function member(of: Value, key: Value): Value {
  if (of.kind === 'unknown' || key.kind === 'unknown') return unknown(() => of);
  const name = String(plain(key));
  if (of.kind === 'failure') {
    return withGaps(
      FAILURE,
      of.gaps.map((gap) => ({ ...gap, path: [...gap.path, name] })),
    );
  }
  const found = of.kind === 'object' ? of.members.get(name) : of.kind === 'list' ? of.items[Number(name)] : undefined;
  const value = found?.() ?? withGaps(FAILURE, of.kind === 'object' ? of.gapsAt(name) : []);
  return withGaps(value, defaultsBehind(of));
}

/** The gaps that stand for a default. Writing one out is an option for every member of the value. */
function defaultsBehind({ gaps }: Value): Gap[] {
  return gaps.filter(({ fallback }) => fallback !== undefined);
}

/** Keys and values in the order of a `for`. Undefined for what is no collection. */
export function elementsOf(value: Value): (readonly [Value, Lazy])[] | undefined {
  const inherit = (item: Lazy): Lazy => lazy(() => withGaps(item(), defaultsBehind(value)));
  if (value.kind === 'list')
    return value.items.map((item, index) => [value.isSet ? item() : scalar(index), inherit(item)]);
  if (value.kind !== 'object') return undefined;
  return [...value.members].sort(([a], [b]) => (a < b ? -1 : 1)).map(([key, item]) => [scalar(key), inherit(item)]);
}

/** Every scalar in a value or, if it is unknown, in what it was made of. */
export function scalarsIn(value: Value, seen = new Set<Lazy>()): Value[] {
  if (value.kind === 'scalar' || value.kind === 'failure') return value.kind === 'scalar' ? [value] : [];
  const parts =
    value.kind === 'object' ? [...value.members.values()] : value.kind === 'list' ? value.items : value.inputs;
  return parts.flatMap((part) => (seen.has(part) ? [] : scalarsIn(part(), seen.add(part))));
}

/** The value as data, if all of it is known. */
export function dataOf(value: Value): unknown {
  if (value.kind === 'scalar') return value.value;
  const parts = elementsOf(value)?.map(([key, item]) => [String(plain(key)), dataOf(item())] as const);
  if (!parts || parts.some(([, data]) => data === undefined)) return undefined;
  return value.kind === 'list' ? parts.map(([, data]) => data) : Object.fromEntries(parts);
}
