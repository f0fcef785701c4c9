// Resources that servers share, which come with the first that needs them and go with the last.
import { BlockList, isIPv4 } from 'node:net';
import { isUnknown } from './attributes.js';
import { asString, isEmpty, isList, objectsIn } from './json.js';
import type { Place } from './placed-with.js';
import type { Change } from './plan.js';

const PREREQUISITES = ['hcloud_placement_group', 'hcloud_network_subnet', 'hcloud_ssh_key', 'hcloud_firewall'];
/** Our stack names a server POOL_KEY and a placement group POOL_N, with ten numbered keys in each. */
const STACK_NAME = /^([^_]+)_([^_]+)$/;

/** A creation that touches no running server, and that the new one may need. */
export function isPrerequisite(change: Change, server: Change | undefined, others: readonly Change[]): boolean {
  if (!server || !isNew(server) || change.action !== 'create' || !PREREQUISITES.includes(change.type)) return false;
  // With apply_to, a firewall closes the ports of whatever it selects.
  if (!isEmpty(change.after.apply_to)) return false;
  return mayUse(server, change) || !others.some((other) => isNew(other) && mayUse(other, change));
}

/** Whether this deletes something that only this server uses. `id` is undefined once the server is gone. */
export function isLeftUnused(change: Change, place: Place, id: string | undefined, others: readonly Change[]): boolean {
  const { action, type, before } = change;
  if (action !== 'delete') return false;
  const isOnlyUser = (users: readonly unknown[]): boolean => users.length === 1 && String(users[0]) === id;
  if (type === 'hcloud_firewall') return isOnlyUser(objectsIn(before.apply_to).map(({ server }) => server));
  if (type === 'hcloud_ssh_key') {
    const uses = ({ before: { ssh_keys: keys } }: Change): boolean =>
      isList(keys) && keys.some((key) => [String(before.id), before.name].includes(String(key)));
    return isStackServer(place) && change.address === 'hcloud_ssh_key.admin' && !others.some(uses);
  }
  if (type !== 'hcloud_placement_group' || !isList(before.servers)) return false;
  return isOnlyUser(before.servers) || (before.servers.length === 0 && change.name === stackGroupOf(place));
}

function isNew({ action }: Change): boolean {
  return action === 'create' || action === 'replace';
}

function mayUse(server: Change, shared: Change): boolean {
  if (shared.type === 'hcloud_network_subnet') return mayBeIn(server, asString(shared.after.ip_range) ?? '');
  if (shared.type !== 'hcloud_placement_group') return true;
  if (!isUnknown(server, 'placement_group_id')) return false;
  return !isStackServer(server) || !STACK_NAME.test(shared.name) || shared.name === stackGroupOf(server);
}

function mayBeIn({ after }: Change, range: string): boolean {
  const [, base = '', bits] = /^(.*)\/([12]?\d|3[0-2])$/.exec(range) ?? [];
  const addresses = objectsIn(after.network).map(({ ip }) => asString(ip) ?? '');
  if (!isIPv4(base) || addresses.length === 0) return true;
  const subnet = new BlockList();
  subnet.addSubnet(base, Number(bits));
  return addresses.some((address) => !isIPv4(address) || subnet.check(address));
}

function isStackServer({ module, name, index }: Place): boolean {
  return module === '' && index === undefined && STACK_NAME.test(name);
}

function stackGroupOf(place: Place): string | undefined {
  const [, pool = '', key = ''] = STACK_NAME.exec(place.name) ?? [];
  return isStackServer(place) ? `${pool}_${/^\d+$/.test(key) ? Math.floor(Number(key) / 10) : 0}` : undefined;
}
