// Writes a new member of a list or map of nodes by copying another, with its own names and addresses.
import { NETWORK_ZONES } from '../cluster/fields.js';
import { literal } from './edit.js';
import { type Expression, keyOf, type Scalar } from './syntax.js';

const IPV4 = /^(\d+\.\d+\.\d+\.)(\d+)$/;
const PRIVATE = /^(10\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.)/;
const SERVER_TYPE = /^c[a-z]{0,2}x\d{2,3}$/i;
const NAME = /^(|(host|node_?|server_?)?name|host|key|id)$/;
const SERIAL = /^(?!.*group)(.*_)?(ip|host|index|octet|suffix|offset|number|id)$/;
const OWNED = /(primary|floating)_ip|ipv[46]|volume/;

interface Copying {
  /** The text of the file. */
  readonly text: string;
  readonly model: Expression;
  /** All members, the model among them. */
  readonly siblings: readonly Expression[];
  /** The model's key in Terraform, and the copy's. A count has none that is written anywhere. */
  readonly keys?: readonly [model: string, copy: string];
  /** The private addresses of all servers. */
  readonly takenIps: ReadonlySet<string>;
}

/** The copy, or the name of a setting that must differ and has no obvious next value. */
export function copyMember(copying: Copying): { readonly written: string } | { readonly clash: string } {
  const { text, model, siblings } = copying;
  const others = siblings.flatMap((sibling) => leavesOf(sibling));
  let written = text.slice(model.start, model.end);
  for (const { path, value, start, end } of leavesOf(model).toReversed()) {
    const peers = others.filter((leaf) => leaf.path === path).map((leaf) => leaf.value);
    const next = nextValue(path.split('.').at(-1) ?? '', value, peers, copying);
    if (next === undefined) return { clash: path || literal(value) };
    if (next !== value)
      written = written.slice(0, start - model.start) + literal(next) + written.slice(end - model.start);
  }
  return { written };
}

/** The copy's version of `word`, as when the key "web-2" is made from "2". */
export function renamed(word: string, [model, copy]: readonly [string, string]): string | undefined {
  if (word === model) return copy;
  const [own, from, to] = [word, model, copy].map(splitNumber);
  if (own && from && to && own.number === from.number) return withNumber(own, to.number);
  return word.endsWith(`-${model}`) ? word.slice(0, -model.length) + copy : undefined;
}

interface Numbered {
  readonly stem: string;
  readonly number: number;
  /** Of the digits, with their leading zeros. */
  readonly width: number;
}

export function splitNumber(word: string): Numbered | undefined {
  const digits = /\d+$/.exec(word)?.[0];
  return digits ? { stem: word.slice(0, -digits.length), number: Number(digits), width: digits.length } : undefined;
}

export function withNumber({ stem, width, number: own }: Numbered, number: number): string {
  return stem + String(number).padStart(width > String(own).length ? width : 0, '0');
}

function nextValue(name: string, value: Scalar, peers: readonly Scalar[], copying: Copying): Scalar | undefined {
  // A value that two nodes already share need not be unique.
  if (value === null || typeof value === 'boolean' || new Set(peers).size < peers.length) return value;
  if (typeof value === 'number') {
    if (name.endsWith('_id')) return OWNED.test(name) ? undefined : value;
    return SERIAL.test(name) ? Math.max(...peers.map(Number)) + 1 : value;
  }
  if (IPV4.test(value)) return /gateway|dns|server$/.test(name) ? value : nextAddress(value, peers, copying.takenIps);
  if (copying.keys?.[0] === value && (NAME.test(name) || !isCommonWord(value))) return copying.keys[1];
  if (!NAME.test(name) || isCommonWord(value)) return value;
  const own = splitNumber(value);
  const numbers = peers.flatMap((peer) => splitNumber(String(peer)) ?? []).filter(({ stem }) => stem === own?.stem);
  const following = own && withNumber(own, Math.max(...numbers.map(({ number }) => number)) + 1);
  const afterKey = copying.keys && renamed(value, copying.keys);
  // A bare word may be anything. If it is a name, the check of the finished edit finds the clash.
  return (afterKey && !peers.includes(afterKey) ? afterKey : following) ?? (name === '' ? value : undefined);
}

function isCommonWord(value: string): boolean {
  return SERVER_TYPE.test(value) || value.replace(/-dc\d+$/, '') in NETWORK_ZONES || /^[a-z]+-\d+\.\d+$/.test(value);
}

function nextAddress(address: string, peers: readonly Scalar[], taken: ReadonlySet<string>): string | undefined {
  const prefix = IPV4.exec(address)?.[1] ?? '';
  const hosts = peers
    .map((peer) => IPV4.exec(String(peer)))
    .map((parts) => (parts?.[1] === prefix ? Number(parts[2]) : 0));
  let host = Math.max(...hosts) + 1;
  while (taken.has(`${prefix}${host}`)) host++;
  return PRIVATE.test(address) && host < 255 ? `${prefix}${host}` : undefined;
}

interface Leaf {
  readonly path: string;
  readonly value: Scalar;
  readonly start: number;
  readonly end: number;
}

/** In the order in which they are written. Lists inside a member, such as its labels, are copied as they are. */
export function leavesOf(expression: Expression, path = ''): Leaf[] {
  if (expression.kind === 'literal') return [{ ...expression, path }];
  if (expression.kind !== 'object') return [];
  return expression.entries.flatMap((entry) => leavesOf(entry.value, [path, keyOf(entry)].filter(Boolean).join('.')));
}
