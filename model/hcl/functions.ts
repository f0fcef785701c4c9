// Those of Terraform's functions and operators with which people build lists of nodes. Any other gives an unknown value.
import { isDeepStrictEqual } from 'node:util';
import type { Scalar } from './syntax.js';
import {
  dataOf,
  elementsOf,
  FAILURE,
  type Lazy,
  lazy,
  list,
  member,
  object,
  plain,
  scalar,
  unknown,
  type Value,
  withGaps,
} from './values.js';

/** Undefined stands for an unknown result. */
type Implementation = (...values: Value[]) => Value | undefined;

const MOST_OF_A_RANGE = 1024;

const itemsOf = (value: Value | undefined): Lazy[] | undefined => value && elementsOf(value)?.map(([, item]) => item);
const constants = (values: readonly Scalar[]): Value => list(values.map((value) => () => scalar(value)));
const same: Implementation = (value) => value;

function ofScalars(compute: (...values: Scalar[]) => Scalar | Scalar[] | undefined): Implementation {
  return (...values) => {
    const scalars = values.map(plain);
    const result = scalars.every((value) => value !== undefined) ? compute(...scalars) : undefined;
    return result === undefined ? undefined : Array.isArray(result) ? constants(result) : scalar(result);
  };
}

const ofNumbers = (compute: (...values: number[]) => Scalar | Scalar[] | undefined): Implementation =>
  ofScalars((...values) => compute(...values.map(Number)));

/** The result is the argument in another form, so editing the argument edits the result. */
const conversion =
  (convert: (value: string) => Scalar): Implementation =>
  (value) => {
    if (value.kind !== 'scalar') return undefined;
    return value.value === null ? value : { ...value, value: convert(String(value.value)) };
  };

function equals(a: Value, b: Value): boolean | undefined {
  if (a.kind === 'scalar' || b.kind === 'scalar') return plain(a) === plain(b);
  const [left, right] = [dataOf(a), dataOf(b)];
  return left === undefined || right === undefined ? undefined : isDeepStrictEqual(left, right);
}

const comparison =
  (wanted: boolean): Implementation =>
  (a, b) => {
    const result = equals(a, b);
    return result === undefined ? undefined : withGaps(scalar(result === wanted), [...a.gaps, ...b.gaps]);
  };

function merge(...values: Value[]): Value {
  const objects = values.filter((value) => value.kind === 'object');
  const members = objects.flatMap((value, position) =>
    [...value.members.keys()].map((key) => {
      const overrides = (): Value['gaps'] => objects.slice(position + 1).flatMap(({ gapsAt }) => gapsAt(key));
      return [key, lazy(() => withGaps(member(value, scalar(key)), overrides()))] as const;
    }),
  );
  return object(members, (key) => objects.toReversed().flatMap(({ gapsAt }) => gapsAt(key)));
}

function flatten(value: Value): Lazy[] {
  return (itemsOf(value) ?? []).flatMap((item) => (item().kind === 'list' ? flatten(item()) : item));
}

function distinct(value: Value): Lazy[] | undefined {
  const items = itemsOf(value);
  const texts = items?.map((item): string | undefined => JSON.stringify(dataOf(item())));
  return texts?.includes(undefined) ? undefined : items?.filter((_, index) => texts?.indexOf(texts[index]) === index);
}

function range(...numbers: number[]): number[] | undefined {
  const [from = 0, to = 0, step = 1] = numbers.length === 1 ? [0, ...numbers] : numbers;
  const length = Math.max(0, Math.ceil((to - from) / step));
  return length <= MOST_OF_A_RANGE ? Array.from({ length }, (_, index) => from + index * step) : undefined;
}

function format(pattern: Scalar, ...values: Scalar[]): string | undefined {
  const verb = /%(0\d+)?[sdv]/g;
  if (String(pattern).replace(verb, '').includes('%')) return undefined;
  return String(pattern).replace(verb, (_, width = '0') => String(values.shift()).padStart(Number(width), '0'));
}

const listOf = (items: readonly Lazy[] | undefined, isSet = false): Value | undefined => items && list(items, isSet);
const textOf = (item: Lazy): string => String(plain(item()));

/** These are called only if every argument is known, though its members need not be. */
const STRICT = new Map<string, Implementation>(
  Object.entries({
    '==': comparison(true),
    '!=': comparison(false),
    '!': (value) => withGaps(scalar(plain(value) !== true), value.gaps),
    '+': ofNumbers((a, b) => a + b),
    '-': ofNumbers((a, b?: number) => (b === undefined ? -a : a - b)),
    '*': ofNumbers((a, b) => a * b),
    '/': ofNumbers((a, b) => a / b),
    '%': ofNumbers((a, b) => a % b),
    '<': ofNumbers((a, b) => a < b),
    '>': ofNumbers((a, b) => a > b),
    '<=': ofNumbers((a, b) => a <= b),
    '>=': ofNumbers((a, b) => a >= b),
    min: ofNumbers(Math.min),
    max: ofNumbers(Math.max),
    floor: ofNumbers(Math.floor),
    ceil: ofNumbers(Math.ceil),
    range: ofNumbers(range),
    format: ofScalars(format),
    split: ofScalars((separator, text) => String(text).split(String(separator))),
    startswith: ofScalars((text, start) => String(text).startsWith(String(start))),
    tostring: conversion(String),
    tonumber: conversion(Number),
    tobool: conversion((text) => text === 'true'),
    lower: conversion((text) => text.toLowerCase()),
    trimspace: conversion((text) => text.trim()),
    tomap: same,
    sensitive: same,
    nonsensitive: same,
    merge,
    tolist: (value) => listOf(itemsOf(value)),
    values: (value) => listOf(itemsOf(value)),
    distinct: (value) => listOf(distinct(value)),
    toset: (value) =>
      listOf(
        distinct(value)?.sort((a, b) => (textOf(a) < textOf(b) ? -1 : 1)),
        true,
      ),
    keys: (value) =>
      listOf(
        elementsOf(value)?.map(
          ([key]) =>
            () =>
              key,
        ),
      ),
    concat: (...lists) => list(lists.flatMap((value) => itemsOf(value) ?? [])),
    flatten: (value) => listOf(flatten(value).some((item) => item().kind === 'unknown') ? undefined : flatten(value)),
    slice: (value, from, to) => listOf(itemsOf(value)?.slice(Number(plain(from)), Number(plain(to)))),
    length: (value) => scalar(itemsOf(value)?.length ?? String(plain(value)).length),
    element: (value, index) => member(value, scalar(Number(plain(index)) % (itemsOf(value)?.length ?? 0))),
    one: (value) => itemsOf(value)?.[0]?.() ?? scalar(null),
    join: (separator, value) =>
      ofScalars((...parts) => parts.join(String(plain(separator))))(...(itemsOf(value) ?? []).map((item) => item())),
    contains: (value, wanted) =>
      ofScalars((...all) => all.includes(plain(wanted) ?? null))(...(itemsOf(value) ?? []).map((item) => item())),
    zipmap: (keys, values) => {
      const names = itemsOf(keys)?.map((key) => plain(key()));
      if (!names || names.includes(undefined)) return undefined;
      return object(names.map((name, index) => [String(name), lazy(() => member(values, scalar(index)))]));
    },
  } satisfies Record<string, Implementation>),
);

/** The first usable argument. Each one that was skipped is a place where another value could be written. */
function first(options: readonly Lazy[], isPassedOver: (value: Value) => boolean): Value {
  const [option, ...rest] = options;
  const value = option?.();
  if (!value) return FAILURE;
  if (value.kind === 'unknown') return unknown(...options);
  return isPassedOver(value) ? withGaps(first(rest, isPassedOver), value.gaps) : value;
}

const fails = ({ kind }: Value): boolean => kind === 'failure';

function logic(decisive: boolean, operands: readonly Lazy[]): Value | undefined {
  const values = operands.map((operand) => operand());
  const isDecided = values.some((value) => plain(value) === decisive);
  if (!isDecided && values.some(({ kind }) => kind !== 'scalar')) return undefined;
  return withGaps(
    scalar(isDecided === decisive),
    values.flatMap(({ gaps }) => gaps),
  );
}

export function callFunction(name: string, operands: readonly Lazy[]): Value {
  const [a = () => FAILURE, b = a, c = () => FAILURE] = operands;
  switch (name) {
    case '?':
      return a().kind === 'scalar' ? withGaps(plain(a()) === true ? b() : c(), a().gaps) : unknown(b, c);
    case '&&':
    case '||':
      return logic(name === '||', operands) ?? unknown();
    case 'try':
      return first(operands, fails);
    case 'can':
      return a().kind === 'unknown' ? unknown() : withGaps(scalar(!fails(a())), a().gaps);
    case 'coalesce':
      return first(operands, (value) => plain(value) === null || plain(value) === '');
    case 'lookup':
      return first([lazy(() => member(a(), b())), c], fails);
  }
  const values = operands.map((operand) => operand());
  if (values.some(fails)) return FAILURE;
  const isKnown = values.every(({ kind }) => kind !== 'unknown');
  return (isKnown ? STRICT.get(name)?.(...values) : undefined) ?? unknown(...operands);
}
