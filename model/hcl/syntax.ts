// What is kept of a parsed file: enough to follow a value to where it is written, and to edit it there.

export type Scalar = string | number | boolean | null;

/** Offsets into the file's text. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

export type Expression = Span &
  (
    | { readonly kind: 'literal'; readonly value: Scalar }
    | { readonly kind: 'name'; readonly name: string }
    | { readonly kind: 'template' | 'tuple'; readonly items: readonly Expression[] }
    | { readonly kind: 'object'; readonly entries: readonly Entry[] }
    | { readonly kind: 'get'; readonly of: Expression; readonly key: Expression }
    | { readonly kind: 'splat'; readonly of: Expression; readonly keys: readonly Expression[] }
    /** Operators are calls too, by their signs; the conditional is `?`. */
    | { readonly kind: 'call'; readonly name: string; readonly items: readonly Expression[]; readonly spread?: boolean }
    | Loop
  );

export interface Loop {
  readonly kind: 'for';
  readonly keyName: string | undefined;
  readonly valueName: string;
  readonly over: Expression;
  /** Only in a loop that makes an object. */
  readonly key: Expression | undefined;
  readonly value: Expression;
  readonly condition: Expression | undefined;
  readonly groups: boolean;
}

/** An argument of a block, or a member of an object. */
export interface Entry extends Span {
  readonly key: Expression;
  readonly value: Expression;
}

/** An object, or a block. Its span ends with its closing brace. */
export interface Container extends Span {
  readonly entries: readonly Entry[];
}

export interface Block extends Container {
  /** Its type and labels, such as `resource hcloud_server worker`. */
  readonly header: string;
  readonly blocks: readonly Block[];
}

export function keyOf({ key }: Entry): string | undefined {
  return key.kind === 'literal' ? String(key.value) : undefined;
}

export function entryIn({ entries }: Container, key: string): Entry | undefined {
  return entries.findLast((entry) => keyOf(entry) === key);
}

/** `a.b` for that expression, and undefined for any that is not a plain reference. */
export function referenceOf(expression: Expression | undefined): string | undefined {
  if (expression?.kind === 'name') return expression.name;
  if (expression?.kind !== 'get' || expression.key.kind !== 'literal') return undefined;
  const owner = referenceOf(expression.of);
  return owner && `${owner}.${String(expression.key.value)}`;
}

/** A module call or a resource, as one part of an address. */
export interface Step {
  /** Such as `module pool` or `resource hcloud_server worker`. */
  readonly header: string;
  readonly key: string | number | undefined;
}

export function stepsOf(address: string): Step[] {
  const parts = address.matchAll(/([^.[]+)\.([^.[]+)(?:\[(\d+|"(?:[^"\\]|\\.)*")\])?\.?/gy);
  return [...parts].map(([, type = '', label = '', key]) => ({
    header: type === 'module' ? `module ${label}` : `resource ${type} ${label}`,
    key: key === undefined ? undefined : unescaped(key),
  }));
}

/** The reverse of `stepsOf`. */
export function addressFrom(steps: readonly Step[]): string {
  const part = ({ header, key }: Step): string =>
    header.replace(/^resource /, '').replace(' ', '.') + (key === undefined ? '' : `[${JSON.stringify(key)}]`);
  return steps.map(part).join('.');
}

function unescaped(key: string): string | number {
  return key.startsWith('"') ? stringFrom(key.slice(1, -1)) : Number(key);
}

const ESCAPES: Readonly<Record<string, string>> = { n: '\n', r: '\r', t: '\t' };

/** The text that stands between a string's quotes, as its value. */
export function stringFrom(written: string): string {
  return written.replace(/\\(?:u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4}|.)|\$\$\{|%%\{/g, (match) => {
    const rest = match.slice(1);
    if (!match.startsWith('\\')) return rest;
    return rest.length > 1 ? String.fromCodePoint(parseInt(rest.slice(1), 16)) : (ESCAPES[rest] ?? rest);
  });
}
