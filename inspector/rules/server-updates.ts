import { isUnknown } from '../attributes.js';
import { isEmpty, type JsonObject, objectsIn } from '../json.js';
import { changesMembers } from '../member.js';
import type { Change } from '../plan.js';
import { isResize, type Server } from '../servers.js';
import type { Observation, Rule, Subject } from '../subject.js';

/** An in-place update can do much more than resize, so it is judged attribute by attribute. */
export const SERVER_UPDATE_RULES: readonly Rule[] = [changedAttributes, invisibleUpdates];

/** What the provider does to a running server when one of these changes. */
const DISRUPTIONS = new Map([
  ['public_net', 'cuts the power and can delete the public address'],
  ['iso', 'resets the server'],
  ['rescue', 'resets the server'],
]);

const SIDE_EFFECTS = new Map([
  ['placement_group_id', 'fails unless the server is off'],
  ['keep_disk', 'does nothing without a change of type'],
]);

const RELINKED = {
  remedy:
    'The provider shows this in every plan for a network block without ip and alias_ips, and each apply detaches the server. Do not apply it. Give the block its present ip and alias_ips = [], or have the server ignore it:',
  fix: 'lifecycle {\n  ignore_changes = [network]\n}',
};

function changedAttributes({ servers, writers, mode }: Subject): Observation[] {
  const isAboutOne = mode === 'resize' || changesMembers(mode);
  const restarting = new Set(writers.map(({ serverAddress }) => serverAddress));
  return servers
    .filter(({ action }) => action === 'update')
    .flatMap((server) =>
      server.changedAttributes
        .filter((attribute) => !isPartOfResize(server, attribute))
        .flatMap((attribute) => {
          const disruption = disruptionBy(attribute, server.change, restarting.has(server.address));
          if (mode !== 'routine' || disruption) return [refusal(server, attribute, disruption, isAboutOne)];
          return attribute === 'placement_group_id' ? [warning(server, attribute)] : [];
        }),
    );
}

function isPartOfResize(server: Server, attribute: string): boolean {
  return isResize(server) && ['server_type', 'keep_disk'].includes(attribute) && !isUnknown(server.change, attribute);
}

function disruptionBy(attribute: string, change: Change, k3sRestarts: boolean): string | undefined {
  if (attribute === 'network') return dropsLink(change) ? 'drops the private link' : undefined;
  if (attribute === 'name') return k3sRestarts ? 'restarts k3s under a new node name' : undefined;
  return DISRUPTIONS.get(attribute);
}

/** The provider detaches a network unless a block still names it with the address that it has now. */
function dropsLink({ before, after }: Change): boolean {
  const wanted = objectsIn(after.network);
  return objectsIn(before.network).some(
    (link) => !wanted.some(({ network_id, ip }) => network_id === link.network_id && ip === link.ip),
  );
}

/** Whether the networks are the same, but one has lost its address because its block does not state it. */
function isRelinked({ before, after }: Change): boolean {
  const [links, wanted] = [objectsIn(before.network), objectsIn(after.network)];
  const isKept = ({ network_id: id, ip }: JsonObject): boolean =>
    wanted.some((block) => block.network_id === id && (isEmpty(block.ip) || block.ip === ip));
  return links.length === wanted.length && links.every(isKept) && wanted.some(({ ip }) => isEmpty(ip));
}

function refusal(server: Server, attribute: string, disruption: string | undefined, isAboutOne: boolean): Observation {
  const { address, change } = server;
  const base = { severity: 'refusal', address } as const;
  if (attribute === 'server_type') {
    const message = 'server_type is not known until apply, so nothing about the resize can be checked';
    return { ...base, rule: 'unknown-value', message, remedy: 'Give the type as a value that is known when planning.' };
  }
  // A waiver meant for the plan's one server must not take a second one down.
  const byAddressOnly = disruption !== undefined && isAboutOne && !isResize(server);
  const unknown = isUnknown(change, attribute);
  return {
    ...base,
    rule: disruption ? 'server-disrupted' : unknown ? 'unknown-value' : 'server-attribute',
    message: describe(attribute, unknown, disruption ?? SIDE_EFFECTS.get(attribute)),
    ...(attribute === 'network' && isRelinked(change) ? RELINKED : { remedy: 'Make that change separately.' }),
    waivable: true,
    attribute: byAddressOnly ? undefined : attribute,
  };
}

function warning({ address, change }: Server, attribute: string): Observation {
  const message = describe(attribute, isUnknown(change, attribute), SIDE_EFFECTS.get(attribute));
  return { rule: 'server-attribute', severity: 'warning', address, message };
}

function describe(attribute: string, unknown: boolean, effect: string | undefined): string {
  return `${attribute} would change${unknown ? ' to a value not known until apply' : ''}${effect ? `, which ${effect}` : ''}`;
}

function invisibleUpdates({ servers, mode }: Subject): Observation[] {
  if (mode === 'routine') return [];
  return servers
    .filter(({ action, changedAttributes }) => action === 'update' && changedAttributes.length === 0)
    .map(({ address }) => ({
      rule: 'unexpected-change',
      severity: 'refusal',
      address,
      message: 'the plan would update this server though no value differs, as when a sensitivity mark changes',
      remedy: 'Apply that separately.',
      waivable: true,
    }));
}
