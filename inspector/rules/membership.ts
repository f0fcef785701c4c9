import { shown } from '../attributes.js';
import { changesMembers } from '../member.js';
import { isServer, isVolume } from '../plan.js';
import type { Observation, Rule, Subject } from '../subject.js';

/** For a plan that is to add or retire one server. Whatever does not belong to it is refused by the other rules. */
export const MEMBERSHIP_RULES: readonly Rule[] = [noMember, deleteProtection, lostVolumes, notDrained];

function noMember({ mode, member, servers }: Subject): Observation[] {
  if (!changesMembers(mode) || member) return [];
  const [action, rule, verb] =
    mode === 'add'
      ? (['create', 'no-addition', 'created'] as const)
      : (['delete', 'no-retirement', 'deleted'] as const);
  if (servers.some((server) => server.action === action)) return [];
  return [
    {
      rule,
      severity: 'refusal',
      message: `one server was expected to be ${verb}, but the plan would ${action} none`,
      remedy: 'Check that the edit is saved and synthesised, and that it is not applied already.',
    },
  ];
}

function deleteProtection({ mode, member }: Subject): Observation[] {
  if (mode !== 'retire' || !member) return [];
  return [...member.changes]
    .filter(({ action, before }) => action === 'delete' && before.delete_protection === true)
    .map((change) => ({
      rule: 'delete-protected',
      severity: 'refusal',
      address: change.address,
      message: `${isServer(change) ? shown(change, 'before', 'name') : 'this'} has delete protection, so the apply would fail halfway`,
      remedy: 'Switch the protection off in the configuration, and apply that first.',
    }));
}

function lostVolumes({ member }: Subject): Observation[] {
  return [...(member?.changes ?? [])]
    .filter((change) => change.action === 'delete' && isVolume(change) && change.type !== 'hcloud_volume_attachment')
    .map(({ address }) => ({
      rule: 'volume-change',
      severity: 'refusal',
      address,
      message: 'the plan would delete this volume with its server, and its data',
      remedy: 'Copy what is needed from it. If its data may go, pass --accept lose-local-data.',
      risk: 'lose-local-data',
    }));
}

function notDrained({ mode, member }: Subject): Observation[] {
  const server = member?.server;
  if (mode !== 'retire' || !server || server.status === 'off') return [];
  const name = shown(server.change, 'before', 'name');
  return [
    {
      rule: 'not-drained',
      severity: 'warning',
      address: server.address,
      message: `${name} is running, and Terraform neither drains a node nor removes its etcd member`,
      remedy: `"k3s-rescale retire ${name} --accept delete-server" does both before it deletes the server.`,
    },
  ];
}
