import type { Role } from '../kube/node.js';

interface Named {
  readonly role: Role;
  readonly server: { readonly name: string };
}

interface Naming<T> {
  readonly cluster: string;
  /** Control planes first, then by name. */
  readonly slots: readonly (T & { readonly pool: string; readonly key: string })[];
}

/** Reads server names as CLUSTER-POOL-KEY as far as they allow, and makes up a valid, unique rest. */
export function nameNodes<T extends Named>(nodes: readonly T[], cluster?: string): Naming<T> {
  const sorted = nodes.toSorted(
    (a, b) => a.role.localeCompare(b.role) || a.server.name.localeCompare(b.server.name, 'en', { numeric: true }),
  );
  const prefix = sharedStart(sorted.map(wordsOf));
  const roles = new Map<string, Role>();
  const taken = new Set<string>();
  const slots = sorted.map((node) => {
    const { stem, suffix } = split(wordsOf(node).slice(prefix.length).join('-'));
    let pool = /^[a-z]/.test(stem) ? stem : node.role;
    while ((roles.get(pool) ?? node.role) !== node.role) pool += `-${node.role}`;
    let key = suffix;
    for (let spare = 0; taken.has(`${pool}/${key}`); spare++) key = String(spare);
    roles.set(pool, node.role);
    taken.add(`${pool}/${key}`);
    return { ...node, pool, key };
  });
  return { cluster: cluster ?? (/^[a-z]/.test(prefix.join('')) ? prefix.join('-') : 'cluster'), slots };
}

function wordsOf({ server }: Named): string[] {
  return server.name.toLowerCase().match(/[a-z0-9]+/g) ?? [];
}

/** The prefix that all names share, leaving at least one word in each name. */
function sharedStart(names: readonly (readonly string[])[]): string[] {
  const [first = []] = names;
  const end = first.findIndex((word, index) => names.some((name) => name[index] !== word || index === name.length - 1));
  return first.slice(0, names.length === 1 ? Math.min(end, 1) : end);
}

/** The key is a number at the end, or three letters as kube-hetzner appends them. */
function split(name: string): { stem: string; suffix: string } {
  const [, stem = name, suffix = '0'] = /^(.+)-([a-z]{3})$/.exec(name) ?? /^(.*?)-?(\d+)$/.exec(name) ?? [];
  return { stem, suffix };
}
