import { callFunction } from './functions.js';
import type { SourceFile } from './places.js';
import { type Container, type Entry, type Expression, keyOf, type Loop, referenceOf, type Scalar } from './syntax.js';
import {
  elementsOf,
  type Gap,
  type Lazy,
  lazy,
  list,
  member,
  object,
  plain,
  scalar,
  type Site,
  through,
  unknown,
  type Value,
  withGaps,
} from './values.js';

export interface Scope {
  readonly file: SourceFile;
  /** `var`, `local`, `each` and the like, and the names of loops. Resources and data sources are unknown. */
  readonly names: ReadonlyMap<string, Lazy>;
  readonly instance?: Site['instance'];
  /** The data in a JSON or YAML file. */
  readonly decode?: (path: string) => Value | undefined;
  /** Called for each expression that is evaluated, which shows what a value depends on. */
  readonly visit?: (site: Site) => void;
}

export function withNames(scope: Scope, names: Readonly<Record<string, Lazy>>): Scope {
  return { ...scope, names: new Map([...scope.names, ...Object.entries(names)]) };
}

export function evaluateEntry(entry: Entry, container: Container, scope: Scope): Value {
  const { file, instance } = scope;
  return through(evaluate(entry.value, scope), { file, instance, expression: entry.value, slot: { entry, container } });
}

export function evaluate(expression: Expression, scope: Scope): Value {
  const later = (inner: Expression): Lazy => lazy(() => evaluate(inner, scope));
  scope.visit?.({ file: scope.file, expression });
  switch (expression.kind) {
    case 'literal':
      return through(scalar(expression.value), { file: scope.file, expression });
    case 'name':
      return scope.names.get(expression.name)?.() ?? unknown();
    case 'tuple':
      return list(expression.items.map(later));
    case 'object':
      return objectFrom(expression, scope);
    case 'get':
      return member(evaluate(expression.of, scope), evaluate(expression.key, scope));
    case 'for':
      return loop(expression, scope);
    case 'template': {
      const parts = expression.items.map(later);
      if (parts.length === 1 && parts[0]) return parts[0]();
      const texts = parts.map((part) => plain(part()));
      return texts.includes(undefined) ? unknown(...parts) : scalar(texts.join(''));
    }
    case 'splat': {
      const of = evaluate(expression.of, scope);
      const pick = (item: Lazy): Lazy =>
        lazy(() => expression.keys.map((key) => evaluate(key, scope)).reduce(member, item()));
      return of.kind === 'list' ? list(of.items.map(pick)) : unknown(() => of);
    }
    case 'call': {
      const operands = expression.items.map(later);
      if (!expression.spread) return decoded(expression, scope) ?? callFunction(expression.name, operands);
      const spread = operands.at(-1)?.();
      if (spread?.kind !== 'list') return unknown(...operands);
      return callFunction(expression.name, [...operands.slice(0, -1), ...spread.items]);
    }
  }
}

function decoded({ name, items: [inner] }: Expression & { kind: 'call' }, scope: Scope): Value | undefined {
  const isRead = /^(json|yaml)decode$/.test(name) && inner?.kind === 'call' && inner.name === 'file';
  const path = isRead && inner.items[0] ? plain(evaluate(inner.items[0], scope)) : undefined;
  return typeof path === 'string' ? scope.decode?.(path) : undefined;
}

function objectFrom(container: Container, scope: Scope): Value {
  const members = container.entries.map(
    (entry) => [plain(evaluate(entry.key, scope)), lazy(() => evaluateEntry(entry, container, scope))] as const,
  );
  if (members.some(([key]) => key === undefined)) return unknown(...members.map(([, item]) => item));
  return object(
    members.map(([key, item]) => [String(key), item]),
    (key) => [{ file: scope.file, container, path: [key] }],
  );
}

interface Turn {
  readonly test: Value;
  readonly name: Scalar | undefined;
  readonly item: Lazy;
}

function loop({ keyName, valueName, over, key, value, condition, groups }: Loop, scope: Scope): Value {
  const collection = evaluate(over, scope);
  const turn = (name: Value, element: Lazy): Turn => {
    const inner = withNames(scope, { ...(keyName && { [keyName]: () => name }), [valueName]: element });
    const test = condition ? evaluate(condition, inner) : scalar(true);
    return { test, name: key && plain(evaluate(key, inner)), item: lazy(() => evaluate(value, inner)) };
  };
  const turns = elementsOf(collection)?.map(([name, element]) => turn(name, element));
  if (!turns) return unknown(() => collection, turn(unknown(), () => unknown()).item);

  const kept = turns.filter(({ test }) => plain(test) !== false);
  const isSure = ({ test }: Turn): boolean => plain(test) === true;
  const items = kept.map(({ item }) => item);
  if (!key) return kept.every(isSure) ? list(items) : unknown(...items);
  if (groups || kept.some(({ name }) => name === undefined)) return unknown(...items);
  // As in `for key, value in node : key => value if value != null`.
  const gapsAt = (wanted: string): Gap[] => turns.flatMap(({ name, test }) => (name === wanted ? test.gaps : []));
  return object(
    kept.map((each) => [String(each.name), isSure(each) ? each.item : () => unknown(each.item)]),
    gapsAt,
  );
}

/** A variable's value as its type makes it: with the defaults of optional attributes, and without undeclared ones. */
export function asType(value: Value, type: Expression | undefined, scope: Scope): Value {
  if (value.kind === 'scalar' && value.value !== null) {
    const convert = { string: String, number: Number, bool: (given: unknown) => String(given) === 'true' };
    const name = referenceOf(type) ?? '';
    return name in convert ? { ...value, value: convert[name as keyof typeof convert](value.value) } : value;
  }
  if (type?.kind !== 'call') return value;
  const [inner] = type.items;
  if (type.name === 'optional') return asType(value, inner, scope);
  const each = (item: Lazy): Lazy => lazy(() => asType(item(), inner, scope));
  if (value.kind === 'list' && type.name !== 'tuple')
    return { ...value, items: value.items.map(each), isSet: type.name === 'set' };
  if (value.kind !== 'object') return value;
  if (inner?.kind !== 'object')
    return { ...value, members: new Map([...value.members].map(([key, item]) => [key, each(item)])) };

  const attribute = (name: string, declared: Expression): Value => {
    const given = value.members.get(name)?.() ?? withGaps(scalar(null), value.gapsAt(name));
    const [, fallback] = declared.kind === 'call' && declared.name === 'optional' ? declared.items : [];
    const usesDefault = fallback !== undefined && plain(given) === null;
    const chosen = usesDefault ? withGaps(evaluate(fallback, scope), given.gaps) : given;
    return asType(usesDefault ? { ...chosen, trail: [...chosen.trail, ...given.trail] } : chosen, declared, scope);
  };
  const members = inner.entries.map((entry) => {
    const name = keyOf(entry) ?? '';
    return [name, lazy(() => attribute(name, entry.value))] as const;
  });
  return { ...value, members: new Map(members), gapsAt: () => [] };
}
