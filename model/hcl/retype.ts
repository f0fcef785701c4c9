// Changes the type of some servers while all others keep theirs, and removes per-node overrides that are no longer
// needed.
import { draftEdit, growth, isExact, type Problem } from './draft.js';
import type { Goal } from './forecast.js';
import { removeMember } from './members.js';
import { Modules } from './modules.js';
import { layoutOf, repetitionAt } from './repetition.js';
import type { Sources, Splice } from './sources.js';
import { dropExceptions } from './splices.js';
import { keyOf } from './syntax.js';
import { member, plain, scalar } from './values.js';

export type Files = Omit<Problem, 'goals'>;

/** Stands for a type that we cannot evaluate. It counts as unchanged while none of its inputs changes. */
const UNREAD = '?';

export function typeIn(modules: Modules, address: string): string | undefined {
  const type = plain(modules.argumentOf(address, 'server_type', false));
  return typeof type === 'string' ? type.toLowerCase() : undefined;
}

/** Undefined if no edit changes just these. */
export function retyped(files: Files, wanted: ReadonlyMap<string, string>): Sources | undefined {
  const { sources, variables, ruledOut } = files;
  const modules = new Modules(sources, variables);
  const goals = [...new Set([...layoutOf(modules).servers, ...wanted.keys()])].map((address): Goal => {
    const configured = typeIn(modules, address) ?? UNREAD;
    return { address, argument: 'server_type', configured, wanted: wanted.get(address) ?? configured };
  });
  if (goals.every((goal) => goal.wanted === goal.configured)) return sources;
  // The original files are of no use here: they may not have the servers that earlier edits added.
  const draft = draftEdit({ sources, variables, ruledOut, goals });
  if (!draft || !isExact(draft)) return undefined;
  // A draft lists only the files that differ from the saved ones, so one that is back as it was must be reset.
  const reset = sources.rewrites.map(({ file }) => ({ file, text: file.text }));
  return sources.with(...reset, ...draft.rewrites);
}

/** Writes the same types more briefly, for the pool in which `address` is or was. */
export function tidied(files: Files, address: string): Sources {
  const { sources, variables } = files;
  const modules = new Modules(sources, variables);
  const pool = repetitionAt(modules, address);
  const siblings = pool?.keys?.map(pool.addressOf) ?? [];
  const plainer = pool?.nodePool
    ? withoutOwnTypes(modules, address)
    : withoutExceptions(modules, [address, ...siblings]);
  if (!plainer) return sources;
  const types = layoutOf(modules).servers.map((server) => [server, typeIn(modules, server) ?? UNREAD] as const);
  const rival = retyped({ ...files, sources: plainer }, new Map(types));
  return rival && growth(rival) < growth(sources) ? rival : sources;
}

function withoutExceptions(modules: Modules, addresses: readonly string[]): Sources | undefined {
  const { sources } = modules;
  const [splice] = addresses
    .flatMap((address) => modules.argumentOf(address, 'server_type', false).trail)
    .flatMap((site) => (site.file.owner === 'foreign' ? [] : (dropExceptions(sources, site) ?? [])));
  return splice && sources.spliced(splice);
}

/** For one of kube-hetzner's pools whose nodes all agree. */
function withoutOwnTypes(modules: Modules, address: string): Sources | undefined {
  const { sources } = modules;
  const { nodePool, keys = [], addressOf } = repetitionAt(modules, address) ?? {};
  if (!nodePool || !addressOf || new Set(keys.map((key) => typeIn(modules, addressOf(key)))).size !== 1)
    return undefined;
  const splices = keys.flatMap((key): Splice[] => {
    const own = ['nodes', key, 'server_type'].map(scalar).reduce(member, nodePool);
    const { file, slot } = own.trail.findLast((site) => site.slot && keyOf(site.slot.entry) === 'server_type') ?? {};
    if (file?.owner !== 'root' || !slot) return [];
    const { entries } = slot.container;
    return [removeMember(sources, file, slot.container, entries, entries.indexOf(slot.entry)) ?? []].flat();
  });
  // Nodes that are made by a loop share one entry.
  const distinct = [...new Map(splices.map((splice) => [`${splice.file.name} ${splice.start}`, splice])).values()];
  if (distinct.length === 0) return undefined;
  return distinct.sort((a, b) => b.start - a.start).reduce((each, splice) => each.spliced(splice), sources);
}
