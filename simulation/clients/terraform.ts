import { StalePlan, StateLocked } from '../../clients/terraform/failures.js';
import type { Infrastructure, PlanScope, SavedPlan } from '../../clients/terraform/port.js';
import type { Change, Plan } from '../../inspector/plan.js';
import type { Places } from '../../model/hcl/places.js';
import { Failure, Unreachable } from '../../model/util/errors.js';
import type { WorkingCopy } from '../world/checkout.js';
import type { Host } from '../world/host.js';
import type { PlannedServer, Proposal } from '../world/terraform.js';
import type { World } from '../world/world.js';
import type { Process } from './process.js';

const FIREWALL = 'hcloud_firewall.cluster';
const LOCKED = "Terraform's state is locked by another process.\nAn apply may still be at work: let it end.";
const noFile = (): never => {
  throw new Error('A simulated configuration has no Terraform file to edit.');
};
const NO_FILES: Places = {
  configurationFiles: () => [],
  variableFiles: [],
  installed: noFile,
  dataFile: noFile,
  pathOf: noFile,
  encode: noFile,
  save: noFile,
};

export function terraformFor(world: World, process: Process, copy: WorkingCopy, directory: string): Infrastructure {
  const { stage, terraform, hosts } = world;
  const proposals = new Map<string, Proposal>();

  const plan = ({ target, refreshOnly, unlocked }: PlanScope): SavedPlan => {
    if (copy.isBroken) throw new Failure(`"tofu plan" failed in ${directory}:\n  Error: Unclosed configuration block`);
    if (terraform.applying && !unlocked) throw new StateLocked(LOCKED);
    const planned = hosts.filter((host) => target === undefined || addressOf(world, host) === target);
    if (planned.length > 0 && stage.faults.isOn('api-flaky') && stage.random.chance(0.15)) {
      throw new Unreachable(`"tofu plan" failed in ${directory}:\n  Error: try again (unavailable)`);
    }
    const proposal = terraform.plan(planned, ({ name, type }) => (refreshOnly ? type : (copy.types[name] ?? type)));
    const file = `/plans/${proposals.size}`;
    proposals.set(file, proposal);
    return { file, plan: planOf(world, proposal, { target, refreshOnly }) };
  };

  return {
    options: { program: 'tofu', directory },
    plan: (scope = {}) => process.call('plan', () => plan(scope), { seconds: [1, 3] }),
    stateServers: () =>
      process.call('stateServers', () =>
        hosts.map((host) => ({
          address: addressOf(world, host),
          id: host.id,
          name: host.name,
          serverType: terraform.state.get(host) ?? '',
        })),
      ),
    backend: () => ({ type: 's3', hosts: [] }),
    places: () => NO_FILES,
    applySavedPlan({ file }) {
      const proposal = proposals.get(file);
      if (!proposal) throw new Error(`This process made no plan ${file}.`);
      const label = proposal.servers.some(({ live, wanted }) => live !== wanted) ? 'apply' : 'refresh';
      return process.call(
        label,
        async (agent) => {
          const outcome = await terraform.apply(agent, proposal);
          if (outcome === 'applied') return;
          if (outcome === 'locked') throw new StateLocked(LOCKED);
          if (outcome === 'stale') throw new StalePlan(`"tofu apply" failed in ${directory}:\n  Saved plan is stale`);
          const Kind = /\((locked|unavailable)\)/.test(outcome.error) ? Unreachable : Failure;
          throw new Kind(`"tofu apply" failed in ${directory}:\n  Error: ${outcome.error}`);
        },
        { writes: true },
      );
    },
  };
}

function addressOf({ setup }: World, { slot: { pool, key } }: Host): string {
  return setup.layout === 'hcl' ? `hcloud_server.${pool}[${key}]` : `hcloud_server.${pool}_${key}`;
}

function planOf(world: World, { servers }: Proposal, { target, refreshOnly }: PlanScope): Plan {
  const { strayChange } = world.terraform;
  const firewall = changeOf(FIREWALL, { name: strayChange ? 'renamed' : 'prod' }, { name: 'prod' }, strayChange);
  const changes = [
    ...servers.map((server) => serverChange(world, server, server.live, server.wanted)),
    ...(target === undefined ? [firewall] : []),
  ];
  return {
    errored: false,
    complete: undefined,
    applyable: undefined,
    changes: refreshOnly ? [] : changes,
    drift: servers
      .filter(({ inState, live }) => inState !== live)
      .map((server) => serverChange(world, server, server.inState, server.live)),
    stateAddresses: [...world.hosts.map((host) => addressOf(world, host)), FIREWALL],
    ...{ declarations: [], kubeHetznerCalls: [], rootModule: {}, variables: {} },
    ...{ deferred: [], invocations: [], failedChecks: [], unknownKeys: [] },
  };
}

function serverChange(world: World, { host }: PlannedServer, from: string, to: string): Change {
  const values = (type: string): Change['before'] => ({
    id: String(host.id),
    name: host.name,
    server_type: type,
    keep_disk: world.setup.keepDisk,
    status: world.hetzner.status(host),
    primary_disk_size: host.machine.hardware.diskGb,
    location: 'nbg1',
  });
  return changeOf(addressOf(world, host), values(from), values(to), from !== to);
}

function changeOf(address: string, before: Change['before'], after: Change['after'], updates: boolean): Change {
  const [type = '', name = '', index] = address.split(/[.[\]]/);
  return {
    address,
    module: '',
    managed: true,
    type,
    name,
    index: index === undefined ? undefined : Number(index),
    action: updates ? 'update' : 'no-op',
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
