// What the files say about every server. An edit of a pool is checked against this before any plan is made.
import { listed } from '../util/text.js';
import type { Modules } from './modules.js';
import { layoutOf } from './repetition.js';
import { stepsOf } from './syntax.js';
import { plain, type Value } from './values.js';

const SETTINGS = ['name', 'server_type', 'location', 'datacenter', 'image'];
const ADDRESS = 'private address';

/** By address and then by setting. */
export type Census = ReadonlyMap<string, readonly (readonly [string, Value])[]>;

export function censusOf(modules: Modules): Census {
  return new Map(
    layoutOf(modules).servers.map((address) => {
      const server = modules.at(stepsOf(address));
      const settings = SETTINGS.flatMap((name) => {
        const value = server?.argument(name);
        return value ? [[name, value] as const] : [];
      });
      return [address, [...settings, ...(server?.nested('network', 'ip') ?? []).map((ip) => [ADDRESS, ip] as const)]];
    }),
  );
}

export function addressesIn(census: Census): Set<string> {
  const settings = [...census.values()].flat();
  return new Set(settings.filter(([name]) => name === ADDRESS).map(([, value]) => String(plain(value))));
}

/** What is wrong with an edit that was to add or remove the server at `address` and nothing else. */
export function objectionTo(before: Census, after: Census, address: string): string | undefined {
  const summary = (census: Census, server: string): string | undefined =>
    census
      .get(server)
      ?.map(([, value]) => String(plain(value) ?? value.kind))
      .join();
  const others = [...new Set([...before.keys(), ...after.keys()])].filter((server) => server !== address);
  const disturbed = others.filter((server) => summary(before, server) !== summary(after, server));
  if (disturbed.length > 0) return `the edit would also change ${listed(disturbed)}`;
  for (const [name, value] of after.get(address) ?? []) {
    if (value.kind === 'failure') return `it would have no ${name}, which is looked up in another list or map`;
    if ((name !== 'name' && name !== ADDRESS) || !plain(value)) continue;
    const twin = others.find((server) => after.get(server)?.some(([n, v]) => n === name && plain(v) === plain(value)));
    if (twin) return `it would have the same ${name} as ${twin}`;
  }
  return undefined;
}
