// Finds the blocks that repeat a server, and the keys that each has now.
import type { Modules } from './modules.js';
import { addressFrom, type Step, stepsOf } from './syntax.js';
import { elementsOf, member, plain, scalar, type Value } from './values.js';

export type Key = string | number;

/** A `count` or `for_each` on a server or on a module call around it, or one of kube-hetzner's pools. */
export interface Repetition {
  readonly kind: 'count' | 'keyed';
  /** What messages call it. */
  readonly title: string;
  /** What an operator may call it, the likeliest first. */
  readonly names: readonly string[];
  /** Undefined if they depend on something that we cannot follow. */
  readonly keys: readonly Key[] | undefined;
  /** Its `count`, if it has one. */
  readonly count?: Value;
  /** Its element of kube-hetzner's list of pools. */
  readonly nodePool?: Value;
  readonly addressOf: (key: Key) => string;
}

const SERVER = 'resource hcloud_server ';
const HOST_KEY = /^(\d+)-(\d+)-(.+)$/;
const POOL_LISTS = new Map([
  ['module agents', 'agent_nodepools'],
  ['module control_planes', 'control_plane_nodepools'],
]);

/** The innermost repetition around this address, whether or not that has the key now. */
export function repetitionAt(modules: Modules, address: string): (Repetition & { readonly key: Key }) | undefined {
  const steps = stepsOf(address);
  const position = steps.findLastIndex(({ key }) => key !== undefined);
  const { header, key } = steps[position] ?? {};
  if (header === undefined || key === undefined) return undefined;
  const outer = steps.slice(0, position);
  const [, index, node, name] = HOST_KEY.exec(String(key)) ?? [];
  const pool = nodePools(modules, outer, header)?.[Number(index)];
  if (node !== undefined && pool) return pool.names[0] === name ? { ...pool, key: node } : undefined;
  const block = repeated(modules, outer, header, steps.slice(position + 1));
  return block && { ...block, key };
}

export interface Layout {
  readonly repetitions: readonly Repetition[];
  /** The addresses of all servers, repeated or not, as far as they can be worked out. */
  readonly servers: readonly string[];
}

export function layoutOf(modules: Modules): Layout {
  const repetitions = repetitionsIn(modules, []);
  const servers = [
    ...singleServers(modules, []).map(addressFrom),
    ...repetitions.flatMap(({ keys, addressOf }) => keys?.map(addressOf) ?? []),
  ];
  return { repetitions, servers };
}

function repetitionsIn(modules: Modules, outer: readonly Step[]): Repetition[] {
  return modules.headersIn(outer).flatMap((header): Repetition[] => {
    if (header.startsWith(SERVER)) return [repeated(modules, outer, header, []) ?? []].flat();
    if (!isCall(header, outer)) return [];
    const pools = nodePools(modules, outer, header);
    if (pools) return pools;
    const unkeyed = [...outer, { header, key: undefined }];
    const call = repeated(modules, outer, header, []);
    if (!call) return repetitionsIn(modules, unkeyed);
    return [
      ...singleServers(modules, unkeyed).flatMap(
        (steps) => repeated(modules, outer, header, steps.slice(unkeyed.length)) ?? [],
      ),
      ...(call.keys ?? []).flatMap((key) => repetitionsIn(modules, [...outer, { header, key }])),
    ];
  });
}

/** The servers in and below a module that nothing there repeats. */
function singleServers(modules: Modules, outer: readonly Step[]): Step[][] {
  return modules.headersIn(outer).flatMap((header) => {
    const isServer = header.startsWith(SERVER);
    if ((!isServer && !isCall(header, outer)) || repeated(modules, outer, header, [])) return [];
    const steps = [...outer, { header, key: undefined }];
    return isServer ? [steps] : singleServers(modules, steps);
  });
}

/** Terraform would refuse a module that calls itself, but these files may not have been planned. */
function isCall(header: string, outer: readonly Step[]): boolean {
  return header.startsWith('module ') && outer.length < 8;
}

function repeated(
  modules: Modules,
  outer: readonly Step[],
  header: string,
  inner: readonly Step[],
): Repetition | undefined {
  const steps = [...outer, { header, key: undefined }];
  const block = modules.at(steps);
  const [count, each] = [block?.argument('count'), block?.argument('for_each')];
  const labels = steps.flatMap((step) => [step.header.split(' ').at(-1) ?? '', step.key ?? []].flat().map(String));
  const common = {
    title: addressFrom(steps),
    names: labels,
    addressOf: (key: Key): string =>
      addressFrom([...outer, { header, key: count ? Number(key) : String(key) }, ...inner]),
  };
  if (count) return { ...common, kind: 'count', count, keys: indexesOf(count) };
  return each && { ...common, kind: 'keyed', keys: keysOf(each) };
}

/** Read from the module's input, so that it does not matter how a version of the module builds its keys. */
function nodePools(modules: Modules, outer: readonly Step[], header: string): Repetition[] | undefined {
  const input = POOL_LISTS.get(header);
  const list = input !== undefined && outer.length > 0 ? modules.at(outer)?.argument(input) : undefined;
  if (!list) return undefined;
  return elementsOf(list)?.map(([, item], position) => {
    const nodePool = item();
    const name = String(plain(member(nodePool, scalar('name'))));
    const nodes = member(nodePool, scalar('nodes'));
    const count = nodes.kind === 'failure' || plain(nodes) === null ? member(nodePool, scalar('count')) : undefined;
    const keys = count ? indexesOf(count)?.map(String) : keysOf(nodes)?.sort((a, b) => Number(a) - Number(b));
    const addressOf = (key: Key): string =>
      addressFrom([
        ...outer,
        { header, key: `${position}-${key}-${name}` },
        { header: `${SERVER}server`, key: undefined },
      ]);
    return { kind: 'keyed', title: `the pool ${name}`, names: [name], keys, count, nodePool, addressOf };
  });
}

function indexesOf(count: Value): number[] | undefined {
  const length = count.kind === 'scalar' ? Number(count.value) : NaN;
  return Number.isInteger(length) && length >= 0 ? Array.from({ length }, (_, index) => index) : undefined;
}

function keysOf(collection: Value): string[] | undefined {
  const keys = elementsOf(collection)?.map(([key]) => plain(key));
  return keys?.includes(undefined) ? undefined : keys?.map(String);
}
