// The kubelet settings to go with the advised sizes.
import { isDeepStrictEqual } from 'node:util';
import type { HetznerType } from '../hetzner/objects.js';
import type { KubeletSection, KubeletSettings } from '../kubelet/section.js';
import { groupBy } from '../util/group.js';
import { type Member, ownReserve, sizeAs } from './member.js';
import { suggestedReserve, suggestedSettings } from './reservations.js';

/** For a pool as this type, or as it is. There are none if it reserves enough, or if `kubelet apply` would refuse them. */
export function settingsFor(
  pool: readonly Member[],
  type: HetznerType | undefined,
): { kubelet?: KubeletSettings; whyNot?: string } {
  const memoryGb = type?.memory ?? Math.min(...pool.map(({ server }) => server.server_type.memory));
  const role = pool[0]?.role ?? 'worker';
  if (pool.every((member) => ownReserve(member).memory >= suggestedReserve(role, memoryGb).memory)) return {};
  const tight = pool.find(
    (member) => (member.summary?.node.memory?.workingSetBytes ?? 0) > sizeAs(member, type).allocatable.memory,
  );
  if (!tight) return { kubelet: suggestedSettings(role, memoryGb) };
  return {
    whyNot: `No kubelet settings are suggested, because ${tight.name} uses more memory than they would leave allocatable.`,
  };
}

interface Suggestion {
  readonly pool: string;
  readonly nodes: readonly { readonly name: string }[];
  readonly kubelet: KubeletSettings | undefined;
}

/**
 * A section can name pools only, so nodes that share an entry get one only if the same settings suit them all. A node that
 * is in no pool takes the section's shared settings, and so does every pool that has no entry.
 */
export function sectionFor(all: readonly Suggestion[], wanted: ReadonlySet<string>): KubeletSection | undefined {
  const agreed = (some: readonly Suggestion[]): KubeletSettings | undefined =>
    some.some(({ pool }) => wanted.has(pool)) &&
    some.every(({ kubelet }) => isDeepStrictEqual(kubelet, some[0]?.kubelet))
      ? some[0]?.kubelet
      : undefined;
  const named = groupBy(all, ({ pool, nodes }) => (nodes[0]?.name === pool ? undefined : pool));
  const entries = [...named].flatMap(([pool, some]) => {
    const settings = agreed(some);
    return settings ? [[pool, settings] as const] : [];
  });
  const rest = all.filter(({ pool }) => entries.every(([name]) => name !== pool));
  const section = { ...agreed(rest), ...(entries.length > 0 && { pools: Object.fromEntries(entries) }) };
  return Object.keys(section).length > 0 ? section : undefined;
}
