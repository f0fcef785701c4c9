// The edits that might add a key to a pool or remove one. Each is a guess until the files have been evaluated again.
import { copyMember, leavesOf, renamed } from './copy-member.js';
import { literal } from './edit.js';
import { appendItem, removeMember } from './members.js';
import { Modules } from './modules.js';
import type { SourceFile } from './places.js';
import { type Key, repetitionAt } from './repetition.js';
import type { Sources, Splice } from './sources.js';
import { fill, replace } from './splices.js';
import { type Expression, keyOf, type Span } from './syntax.js';
import type { Site } from './values.js';

export interface KeyChange {
  readonly sources: Sources;
  readonly variables: ReadonlyMap<string, unknown>;
  readonly address: string;
  readonly key: Key;
}

interface Addition extends KeyChange {
  /** The key of the member to copy. An empty pool has none. */
  readonly model: Key | undefined;
  readonly type: string | undefined;
  readonly takenIps: ReadonlySet<string>;
}

/** An edit, or the name of the setting that keeps a member from being copied. */
export type Candidate = Splice | { readonly clash: string } | undefined;

interface Member {
  /** In a map. */
  readonly name?: string;
  readonly value: Expression;
  readonly span: Span;
}

const OWNERS: readonly SourceFile['owner'][] = ['root', 'given', 'module'];

export function* additions(addition: Addition): Generator<Candidate> {
  const { sources, key, model, type, takenIps } = addition;
  const sites = sitesBehind(addition);
  yield* recounts(addition, sites, 1);
  for (const site of sites) {
    const members = membersOf(site.expression);
    if (members?.length === 0) {
      const values = site.expression.kind === 'tuple' ? [String(key), type] : [{}, type];
      for (const value of values) if (value) yield append(sources, site, String(key), literal(value));
    }
    if (!members || model === undefined) continue;
    const keys = typeof key === 'string' ? ([String(model), key] as const) : undefined;
    for (const { name, value } of members.filter((each, position) => standsFor(each, position, model))) {
      const siblings = members.map((each) => each.value);
      const copy = copyMember({ text: sources.textOf(site.file), model: value, siblings, keys, takenIps });
      const newName = name !== undefined && keys ? renamed(name, keys) : undefined;
      yield 'clash' in copy ? copy : append(sources, site, newName, copy.written);
    }
  }
}

export function* removals(change: KeyChange): Generator<Candidate> {
  const sites = sitesBehind(change);
  yield* recounts(change, sites, -1);
  for (const { file, expression } of sites) {
    const members = membersOf(expression) ?? [];
    const spans = members.map(({ span }) => span);
    for (const [position, each] of members.entries()) {
      if (standsFor(each, position, change.key)) yield removeMember(change.sources, file, expression, spans, position);
    }
  }
}

/**
 * First the count where it is written, then an argument that replaces its default, then any number that the keys depend
 * on.
 */
function* recounts(change: KeyChange, sites: readonly Site[], step: 1 | -1): Generator<Candidate> {
  const { sources, variables, address } = change;
  const { count, keys = [] } = repetitionAt(new Modules(sources, variables), address) ?? {};
  const origins = count?.trail.filter(({ expression }) => expression.kind === 'literal') ?? [];
  const moved = (site: Site): Candidate => {
    const value = site.expression.kind === 'literal' ? site.expression.value : null;
    if (!/^\d+$/.test(String(value)) || !isEditable(site)) return undefined;
    const next = Number(value) + step;
    return replace(sources, site, typeof value === 'string' ? String(next) : next);
  };
  yield* origins.filter(({ file }) => file.owner !== 'module').map(moved);
  for (const gap of count?.gaps ?? []) {
    if (gap.file.owner === 'root' && gap.container.start >= 0) yield fill(sources, gap, String(keys.length + step));
  }
  for (const site of sites) yield moved(site);
}

/** Values are worked out only when they are asked for, so what is evaluated for the keys is what they depend on. */
function sitesBehind({ sources, variables, address }: KeyChange): Site[] {
  const visited = new Map<string, Site>();
  const visit = (site: Site): void => {
    const { kind, start } = site.expression;
    if (['literal', 'tuple', 'object'].includes(kind)) visited.set(`${site.file.name} ${kind} ${start}`, site);
  };
  repetitionAt(new Modules(sources, variables, visit), address);
  const rank = ({ file }: Site): number =>
    sources.places.variableFiles.some(({ name }) => name === file.name) ? -1 : OWNERS.indexOf(file.owner);
  return [...visited.values()].filter(isEditable).sort((a, b) => rank(a) - rank(b));
}

function isEditable({ file, expression }: Site): boolean {
  return OWNERS.includes(file.owner) && expression.start >= 0;
}

function membersOf(expression: Expression): Member[] | undefined {
  if (expression.kind === 'tuple') return expression.items.map((value) => ({ value, span: value }));
  if (expression.kind !== 'object') return undefined;
  return expression.entries.map((entry) => ({ name: keyOf(entry), value: entry.value, span: entry }));
}

/** Whether a key may be made from this member: from its name, from a word in it, or from its place in a list. */
function standsFor({ name, value }: Member, position: number, key: Key): boolean {
  if (name === undefined && String(position) === String(key)) return true;
  const words = [name, ...leavesOf(value).map((leaf) => String(leaf.value))];
  return typeof key === 'string' && words.some((word) => word && (key === word || key.endsWith(`-${word}`)));
}

function append(sources: Sources, { file, expression }: Site, name: string | undefined, written: string): Candidate {
  if (expression.kind === 'tuple') return appendItem(sources, file, expression, written);
  if (expression.kind !== 'object' || name === undefined) return undefined;
  return fill(sources, { file, container: expression, path: [name] }, written);
}
