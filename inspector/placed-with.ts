// What a resource's address says about the server that it was written for.
import { poolSlot } from './kube-hetzner.js';
import { type Change, withoutInstanceKeys } from './plan.js';

export type Place = Pick<Change, 'module' | 'name' | 'index'>;

const PER_NODE =
  /^(hcloud_(volume(_attachment)?|server_network|primary_ip|floating_ip(_assignment)?|rdns|load_balancer_target)|random_\w+|null_resource|terraform_data)$/;
const KEY = /\[(\d+|"(?:[^"\\]|\\.)*")\]/.source;
const SERVER = new RegExp(`^(?:(.*)\\.)?hcloud_server\\.([^.[]+)(?:${KEY})?$`);
/** The innermost module call that has a key, and the module that it is written in. */
const KEYED_CALL = new RegExp(`^((?:(.*)\\.)?module\\.([^.[]+)${KEY})(?:\\.module\\.[^.[]+)*$`);

/** The block with `count` or `for_each` of which a server is an instance. */
interface Repetition {
  readonly module: string;
  readonly label: string;
  readonly key: string;
  /** If the block is a module call, its instance. */
  readonly instance?: string;
}

export function placeAt(address: string): Place | undefined {
  const [, module = '', name, key] = SERVER.exec(address) ?? [];
  return name === undefined ? undefined : { module, name, index: key === undefined ? undefined : keyFrom(key) };
}

/** Tells whether a resource is in the server's own module instance, or shares its key or its name. */
export function placedWith(server: Place, others: readonly Place[]): (change: Change) => boolean {
  const own = repetitionOf(server);
  const { instance } = own ?? {};
  const isAlone = instance !== undefined && !others.some(({ module }) => isWithin(module, instance));
  const rivals = others.flatMap((other) => repetitionOf(other) ?? []).filter(({ key }) => key === own?.key);
  return (change) => {
    if (isAlone && isWithin(change.module, instance)) return true;
    if (!PER_NODE.test(change.type)) return false;
    if (change.index === undefined) return isNamedAfter(change, server, others);
    if (!own || !isInSight(change.module, own.module)) return false;
    if (poolSlot(server)) return hasHostKey(change, own);
    // Every count has a [0], so the key is ambiguous. A name such as worker_data then shows which server it belongs to.
    const fit = ({ label, module }: Repetition): number =>
      Math.max(0, ...[label, module.split('.').at(-1) ?? ''].map((word) => mentions(change.name, word)));
    const fitsRivalBetter = rivals.some((rival) => isInSight(change.module, rival.module) && fit(rival) > fit(own));
    return String(change.index) === own.key && !fitsRivalBetter;
  };
}

function repetitionOf({ module, name, index }: Place): Repetition | undefined {
  if (index !== undefined) return { module, label: name, key: String(index) };
  const [, instance, outer = '', label = '', key] = KEYED_CALL.exec(module) ?? [];
  return key === undefined ? undefined : { module: outer, label, key: String(keyFrom(key)), instance };
}

/** kube-hetzner's agents and control planes can share a key. A node's further volumes add a number to it. */
function hasHostKey({ module, name, index, type }: Change, own: Repetition): boolean {
  if (module !== own.module || name.includes('control_plane') !== (own.label === 'control_planes')) return false;
  const key = String(index);
  return key === own.key || (name.includes('volume') && type !== 'hcloud_rdns' && key.replace(/-\d+$/, '') === own.key);
}

/** For example our stack's POOL_KEY_VOLUME. If two servers' names both match, the longer name wins. */
function isNamedAfter(change: Change, server: Place, others: readonly Place[]): boolean {
  const fits = ({ module, name, index }: Place): boolean =>
    index === undefined && module === change.module && `${change.name}_`.startsWith(`${name}_`);
  return fits(server) && !others.some((other) => fits(other) && other.name.length > server.name.length);
}

/** Whether `from` is `module` itself, or calls it with no instance key on the way. */
function isInSight(from: string, module: string): boolean {
  const way = module.slice(from.length);
  return isWithin(module, from) && withoutInstanceKeys(way) === way;
}

function isWithin(module: string, outer: string): boolean {
  return outer === '' || module === outer || module.startsWith(`${outer}.`);
}

/** The length of the word, in the singular, if the name contains it, and otherwise 0. */
function mentions(name: string, word: string): number {
  const stem = word.replace(/s$/, '');
  return name.includes(stem) ? stem.length : 0;
}

function keyFrom(written: string): string | number {
  return written.startsWith('"') ? written.slice(1, -1).replace(/\\(["\\])/g, '$1') : Number(written);
}
