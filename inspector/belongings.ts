// Which of a plan's changes come and go with one server. A plan does not link instances, so this goes by ids and keys.
import { changedAttributes } from './attributes.js';
import { isEmpty, isList } from './json.js';
import { hasEffect } from './pending.js';
import { type Change, isServer, type Plan } from './plan.js';
import { type Place, placeAt, placedWith } from './placed-with.js';
import { isLeftUnused, isPrerequisite } from './shared-resources.js';

const LINKS = ['server_id', 'assignee_id'];

/** The addresses of the pending changes that belong to the server at `address`, with its own if it has one. */
export function belongingsOf(plan: Plan, address: string): string[] {
  return belongingChanges(plan, address).map((change) => change.address);
}

/** The server need not be in the plan: a deletion that was cut short leaves only what belonged to it. */
export function belongingChanges(plan: Plan, address: string): Change[] {
  const servers = plan.changes.filter((change) => isServer(change) && !change.deposed);
  const server = servers.find((change) => change.address === address);
  const place: Place | undefined = server ?? placeAt(address);
  if (!place) return [];
  const others = servers.filter((other) => other !== server);
  const isPlacedWith = placedWith(place, others);
  const id = idOf(server?.before.id);
  const belongs = (change: Change): boolean => {
    if (isServer(change)) return change === server;
    if (change.type === 'hcloud_firewall_attachment' && change.action === 'update') return relistsOnly(change, id);
    const links = linksOf(change);
    if (links.length > 0) return links.every((link) => link === id);
    return isPlacedWith(change) || isPrerequisite(change, server, others) || isLeftUnused(change, place, id, others);
  };
  return plan.changes.filter((change) => change.managed && !change.deposed && hasEffect(change) && belongs(change));
}

/** An update that only points a resource at a server, or away from one. */
export function isRelinking(change: Change): boolean {
  const changed = changedAttributes(change);
  return change.action === 'update' && changed.every((name) => LINKS.includes(name) || name === 'server_ids');
}

/** The servers that it is attached to, before or after. */
function linksOf({ type, before, after }: Change): string[] {
  if (!type.startsWith('hcloud_')) return [];
  return [before, after].flatMap((values) => LINKS.flatMap((name) => idOf(values[name]) ?? []));
}

/** No other server joins or leaves the firewall, as far as the list is known. */
function relistsOnly(change: Change, id: string | undefined): boolean {
  if (changedAttributes(change).join() !== 'server_ids') return false;
  const others = (ids: unknown): string =>
    (isList(ids) ? ids : [])
      .flatMap((each) => idOf(each) ?? [])
      .filter((each) => each !== id)
      .sort()
      .join();
  const { before, after } = change;
  return !isList(after.server_ids) || others(before.server_ids) === others(after.server_ids);
}

/** The provider writes an id as a number in one place, and as a string in another. */
function idOf(value: unknown): string | undefined {
  return !isEmpty(value) && (typeof value === 'string' || typeof value === 'number') ? String(value) : undefined;
}
