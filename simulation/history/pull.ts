import type { Cast } from '../scenario.js';
import { FOUNDER, POOL_TYPE, slotsIn } from '../world/cluster-file.js';

/**
 * Everybody's checkout gets what any of them has changed since they last met, and no type below the one that a server
 * has by now. Two changes of one `count` conflict, and the larger is kept. The bootstrap role goes to a server that exists.
 */
export function pull({ world, operator, colleague, pipeline }: Cast): void {
  const copies = [operator.copy, colleague.copy, pipeline.copy];
  const isDropped = (name: string): boolean => copies.some(({ types, pulled }) => name in pulled && !(name in types));
  const typeOf = (name: string): string => {
    const host = world.hosts.find((each) => each.name === name);
    const known = [host?.type, ...copies.map(({ types }) => types[name])].filter((type) => type !== undefined);
    return known.reduce((a, b) => (a > b ? a : b), POOL_TYPE);
  };
  const names = [...new Set(copies.flatMap(({ types }) => Object.keys(types)))].filter((name) => !isDropped(name));
  const types = Object.fromEntries(names.map((name) => [name, typeOf(name)]));
  for (const pool of world.setup.hclFile ? (['cp', 'worker'] as const) : []) {
    const last = slotsIn(types, pool).at(-1)?.key ?? -1;
    for (let key = 0; key < last; key++) types[`prod-${pool}-${key}`] = typeOf(`prod-${pool}-${key}`);
  }
  const bootstraps = copies
    .map(({ bootstrap }) => bootstrap)
    .filter((name) => name in types && world.hosts.some((host) => host.name === name));
  const bootstrap =
    bootstraps.find((name) => name !== FOUNDER) ?? bootstraps[0] ?? slotsIn(types, 'cp')[0]?.name ?? FOUNDER;
  for (const copy of copies) Object.assign(copy, { types, pulled: types, bootstrap, isBroken: false });
}
