// A proposal, as the product's client would have parsed it from `show -json`.
import type { PlanScope } from '../../clients/terraform/port.js';
import type { Action, Change, Plan } from '../../inspector/plan.js';
import type { Slot } from '../world/setup.js';
import type { PlannedServer, Proposal } from '../world/terraform.js';
import type { World } from '../world/world.js';

const FIREWALL = 'hcloud_firewall.cluster';

export function addressOf({ setup }: World, { pool, key }: Slot): string {
  return setup.layout === 'hcl' ? `hcloud_server.${pool}[${key}]` : `hcloud_server.${pool}_${key}`;
}

export function planOf(world: World, { servers }: Proposal, { target, refreshOnly }: PlanScope): Plan {
  const { strayChange, state } = world.terraform;
  const before = { name: strayChange ? 'renamed' : 'prod' };
  const changes = [
    ...servers.flatMap((server) => serverChange(world, server, server.live, server.wanted)),
    ...(target === undefined ? [changeOf(FIREWALL, strayChange ? 'update' : 'no-op', before, { name: 'prod' })] : []),
  ];
  const existing = [...state.keys()].filter(({ isDeleted }) => !isDeleted);
  return {
    errored: false,
    complete: undefined,
    applyable: undefined,
    changes: refreshOnly ? [] : changes,
    drift: servers
      .filter(({ inState, live }) => inState !== live)
      .flatMap((server) => serverChange(world, { ...server, isReplaced: false }, server.inState, server.live)),
    stateAddresses: [...existing.map(({ slot }) => addressOf(world, slot)), FIREWALL],
    ...{ declarations: [], kubeHetznerCalls: [], rootModule: {}, variables: {} },
    ...{ deferred: [], invocations: [], failedChecks: [], unknownKeys: [] },
  };
}

function serverChange(world: World, { slot, host, isReplaced }: PlannedServer, from?: string, to?: string): Change[] {
  const address = addressOf(world, slot);
  const ordered = { name: slot.name, keep_disk: world.setup.keepDisk, location: 'nbg1' };
  const unknown = { id: true, status: true, primary_disk_size: true };
  if (!host || from === undefined) {
    if (to === undefined) return [];
    return [{ ...changeOf(address, 'create', {}, { ...ordered, server_type: to }), unknown }];
  }
  const values = (type: string): Change['before'] => ({
    ...ordered,
    id: String(host.id),
    server_type: type,
    status: world.hetzner.status(host),
    primary_disk_size: host.machine.hardware.diskGb,
  });
  if (to === undefined) return [changeOf(address, 'delete', values(from), {})];
  if (isReplaced) {
    const change = changeOf(address, 'replace', values(from), { ...ordered, server_type: to });
    return [{ ...change, unknown, reason: 'replace_by_request' }];
  }
  return [changeOf(address, from === to ? 'no-op' : 'update', values(from), values(to))];
}

function changeOf(address: string, action: Action, before: Change['before'], after: Change['after']): Change {
  const [type = '', name = '', index] = address.split(/[.[\]]/);
  return {
    address,
    module: '',
    managed: true,
    type,
    name,
    index: index === undefined ? undefined : Number(index),
    action,
    reason: undefined,
    previousAddress: undefined,
    deposed: false,
    importing: false,
    before,
    after,
    unknown: {},
    sensitive: [{}, {}],
  };
}
