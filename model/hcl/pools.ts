// Adds a server to a pool in the operator's own files, or removes one. Every edit is a draft until a plan has confirmed
// it.
import { Failure } from '../util/errors.js';
import { addressesIn, type Census, censusOf, objectionTo } from './census.js';
import { splitNumber, withNumber } from './copy-member.js';
import { additions, type Candidate, removals } from './key-edits.js';
import { expandPool } from './kube-hetzner.js';
import { Modules } from './modules.js';
import { type Key, layoutOf, type Repetition, repetitionAt } from './repetition.js';
import { type Files, retyped, tidied, typeIn } from './retype.js';
import { dialectOf, type Sources } from './sources.js';
import { keyOf, stepsOf } from './syntax.js';
import { member, plain, scalar } from './values.js';

/** We cannot edit the operator's files to make this change. The message says why, and what to do instead. */
export class Inexpressible extends Failure {}

export interface Pool {
  /** kube-hetzner's pools are always keyed, because a count can become a `nodes` map. */
  readonly kind: 'count' | 'keyed';
  readonly keys: readonly Key[];
  addressOf(key: Key): string;
}

type Variables = Files['variables'];

const BY_HAND = 'Make the edit by hand, and then run "k3s-rescale scale" to carry it out.';

/** Undefined for a single block. Throws `Inexpressible` if the pool's keys cannot be worked out from the files. */
export function poolAt(sources: Sources, variables: Variables, address: string): Pool | undefined {
  const repetition = repetitionAt(new Modules(sources, variables), address);
  return repetition && asPool(repetition);
}

/** By the label of its block or of a module call around it, or by its name in kube-hetzner. It may be empty. */
export function poolNamed(sources: Sources, variables: Variables, name: string): Pool | undefined {
  const { repetitions } = layoutOf(new Modules(sources, variables));
  const outermost = repetitions.filter(({ names }) => names[0] === name);
  const [found, second] = outermost.length > 0 ? outermost : repetitions.filter(({ names }) => names.includes(name));
  return found && !second ? asPool(found) : undefined;
}

export function nextKey({ kind, keys }: Pool): Key {
  if (kind === 'count') return keys.length;
  const [highest] = keys.flatMap((key) => splitNumber(String(key)) ?? []).sort((a, b) => b.number - a.number);
  if (highest) return withNumber(highest, highest.number + 1);
  return keys.length === 0 ? '0' : `${String(keys.at(-1))}-2`;
}

/** Undefined if there is no such server, or its type cannot be worked out from the files. */
export function typeAt(sources: Sources, variables: Variables, address: string): string | undefined {
  const modules = new Modules(sources, variables);
  const pool = repetitionAt(modules, address);
  return pool?.keys?.includes(pool.key) === false ? undefined : typeIn(modules, address);
}

/** The files with a server at `address`. In a map it gets a copy of the entry of `like`, or else of the last one. */
export function withServer(
  problem: Files,
  address: string,
  { like, type }: { readonly like?: string; readonly type?: string },
): Sources {
  const { variables } = problem;
  const modules = new Modules(problem.sources, variables);
  const pool = repetitionAt(modules, address);
  const typed = (sources: Sources, wanted: string | undefined): Sources =>
    wanted === undefined ? sources : withType({ ...problem, sources }, address, wanted);
  if (pool ? keysOf(pool).includes(pool.key) : isSingle(modules, address)) return typed(problem.sources, type);
  if (!pool) throw new Inexpressible(`No count or for_each in the configuration can make ${address}. ${BY_HAND}`);

  const { key, nodePool } = pool;
  const keys = keysOf(pool);
  const isNext = String(key) === String(keys.length);
  if (pool.kind === 'count' && !isNext) {
    throw new Inexpressible(
      `${pool.title} has a count of ${keys.length}, so it can only gain the index ${keys.length}.`,
    );
  }
  const sources = nodePool && pool.count && !isNext ? expanded(modules, address) : problem.sources;
  const model = keys.find((each) => pool.addressOf(each) === like) ?? keys.at(-1);
  const before = censusOf(modules);
  const candidates = additions({ sources, variables, address, key, model, type, takenIps: addressesIn(before) });
  const added = firstSound({ sources, variables }, candidates, before, address, 'add');
  // Unless `like` was given, the copy does not inherit the copied entry's own type.
  const usual = nodePool && like === undefined ? plain(member(nodePool, scalar('server_type'))) : undefined;
  return typed(added, type ?? (typeof usual === 'string' ? usual : undefined));
}

/** The files without the server at `address`. A pool that it leaves empty stays in its place. */
export function withoutServer(problem: Files, address: string): Sources {
  const { variables } = problem;
  const modules = new Modules(problem.sources, variables);
  const pool = repetitionAt(modules, address);
  if (!pool && isSingle(modules, address)) {
    throw new Inexpressible(`${address} is a block of its own, to which other blocks may refer. ${BY_HAND}`);
  }
  if (!pool || !keysOf(pool).includes(pool.key)) return problem.sources;

  const { key, nodePool } = pool;
  const keys = keysOf(pool);
  const isLast = key === keys.at(-1);
  if (pool.kind === 'count' && !isLast) {
    throw new Inexpressible(
      `${pool.title} has a count, which can only drop its last server, ${pool.addressOf(keys.length - 1)}. ` +
        'Retire that one, or turn the count into a for_each with moved blocks.',
    );
  }
  const sources = nodePool && pool.count && !isLast ? expanded(modules, address) : problem.sources;
  const candidates = [...(keys.length === 1 ? emptying(pool) : []), ...removals({ sources, variables, address, key })];
  const removed = firstSound({ sources, variables }, candidates, censusOf(modules), address, 'remove');
  return tidied({ ...problem, sources: removed }, address);
}

/** The files in which this one server has that type. */
export function withType(problem: Files, address: string, type: string): Sources {
  const { sources, variables } = problem;
  const modules = new Modules(sources, variables);
  const pool = repetitionAt(modules, address);
  if (pool?.keys?.includes(pool.key) === false) throw new Inexpressible(`The configuration has no ${address}.`);
  if (typeIn(modules, address) === type) return sources;
  const edited = retyped(problem, new Map([[address, type]]));
  const editsModule = edited?.rewrites.some(
    ({ file, text }) => file.owner === 'module' && text !== sources.textOf(file),
  );
  if (edited && !(pool?.nodePool && editsModule)) return tidied({ ...problem, sources: edited }, address);
  const obstacle = pool?.nodePool && expandPool(modules, address).obstacle;
  throw new Inexpressible(obstacle ?? `No edit was found that gives ${address} alone the type ${type}. ${BY_HAND}`);
}

function asPool(repetition: Repetition): Pool {
  const { kind, addressOf } = repetition;
  return { kind, keys: keysOf(repetition), addressOf };
}

function keysOf({ keys, title }: Repetition): readonly Key[] {
  if (keys) return keys;
  throw new Inexpressible(`Which servers ${title} has cannot be worked out from the files alone. ${BY_HAND}`);
}

function isSingle(modules: Modules, address: string): boolean {
  const steps = stepsOf(address);
  return steps.every(({ key }) => key === undefined) && modules.at(steps) !== undefined;
}

function expanded(modules: Modules, address: string): Sources {
  const { splice, obstacle } = expandPool(modules, address);
  if (obstacle !== undefined) throw new Inexpressible(obstacle);
  return splice ? modules.sources.spliced(splice) : modules.sources;
}

/** kube-hetzner's way to write a pool without nodes is `count = 0`. */
function emptying({ nodePool, count }: Repetition): Candidate[] {
  const trail = nodePool && !count ? member(nodePool, scalar('nodes')).trail : [];
  const { file, slot } = trail.findLast((site) => site.slot && keyOf(site.slot.entry) === 'nodes') ?? {};
  if (file?.owner !== 'root' || dialectOf(file) !== 'hcl' || !slot) return [];
  return [{ file, start: slot.entry.start, end: slot.entry.end, text: 'count = 0' }];
}

/** The first edit that adds or removes the server, and changes no other. */
function firstSound(
  { sources, variables }: Files,
  candidates: Iterable<Candidate>,
  before: Census,
  address: string,
  verb: 'add' | 'remove',
): Sources {
  let reason: string | undefined;
  for (const candidate of candidates) {
    if (!candidate) continue;
    if ('clash' in candidate) {
      reason ??= `its entry needs a value of its own for ${candidate.clash}, and there is no obvious next one`;
      continue;
    }
    const modules = new Modules(sources.spliced(candidate), variables);
    const pool = repetitionAt(modules, address);
    if (pool?.keys?.includes(pool.key) !== (verb === 'add')) continue;
    const objection = objectionTo(before, censusOf(modules), address);
    if (objection === undefined) return modules.sources;
    reason ??= objection;
  }
  reason ??= 'its count or its keys are not written in a file of this root module that can be edited';
  throw new Inexpressible(`Cannot ${verb} ${address}: ${reason}. ${BY_HAND}`);
}
