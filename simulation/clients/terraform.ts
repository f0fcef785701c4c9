import { StalePlan, StateLocked } from '../../clients/terraform/failures.js';
import type { Infrastructure, PlanScope, SavedPlan } from '../../clients/terraform/port.js';
import { Failure, Unreachable } from '../../model/util/errors.js';
import type { Agent } from '../record.js';
import type { WorkingCopy } from '../world/checkout.js';
import { actOf, isChange, type Proposal } from '../world/terraform.js';
import type { World } from '../world/world.js';
import { placesFor } from './places.js';
import { addressOf, planOf } from './plan.js';
import type { Process } from './process.js';

const LOCKED = "Terraform's state is locked by another process.\nAn apply may still be at work: let it end.";

export function terraformFor(world: World, process: Process, copy: WorkingCopy, directory: string): Infrastructure {
  const { stage, terraform, hosts } = world;
  const proposals = new Map<string, Proposal>();

  const plan = ({ target, refreshOnly, unlocked, replace }: PlanScope): SavedPlan => {
    if (copy.isBroken) throw new Failure(`"tofu plan" failed in ${directory}:\n  Error: Unclosed configuration block`);
    if (terraform.applying && !unlocked) throw new StateLocked(LOCKED);
    const targets = target === undefined ? undefined : [target].flat();
    const whole = terraform.plan(
      copy,
      (slot) => targets?.includes(addressOf(world, slot)) ?? true,
      (slot) => addressOf(world, slot) === replace,
    );
    if (whole.servers.length > 0 && stage.faults.isOn('api-flaky') && stage.random.chance(0.15)) {
      throw new Unreachable(`"tofu plan" failed in ${directory}:\n  Error: try again (unavailable)`);
    }
    const proposal = refreshOnly
      ? { ...whole, servers: whole.servers.map((each) => ({ ...each, wanted: each.live })) }
      : whole;
    const file = `/plans/${proposals.size}`;
    proposals.set(file, proposal);
    return { file, plan: planOf(world, proposal, { target, refreshOnly }) };
  };

  const adopt = (agent: Agent, address: string, id: number): void => {
    const refuse = (problem: string): Failure =>
      new Failure(`"tofu import" failed in ${directory}:\n  Error: ${problem}`);
    if (copy.isBroken) throw refuse('Unclosed configuration block');
    if (terraform.applying) throw new StateLocked(LOCKED);
    const host = hosts.find((each) => each.id === id);
    if (!host) throw refuse('Cannot import non-existent remote object');
    if (!(host.name in copy.types) || addressOf(world, host.slot) !== address)
      throw refuse(`resource address "${address}" does not exist in the configuration`);
    if ([...terraform.state.keys()].some(({ name }) => name === host.name))
      throw refuse('Resource already managed by OpenTofu');
    terraform.import(agent, host);
  };

  return {
    options: { program: 'tofu', directory },
    plan: (scope = {}) => process.call('plan', () => plan(scope), { seconds: [1, 3] }),
    stateServers: () =>
      process.call('stateServers', () =>
        [...terraform.state].map(([{ slot, id, name }, serverType]) => ({
          address: addressOf(world, slot),
          id,
          name,
          serverType,
        })),
      ),
    importServer: (address, id) =>
      process.call('importServer', (agent) => adopt(agent, address, id), { seconds: [1, 3], writes: true }),
    backend: () => ({ type: 's3', hosts: [] }),
    places: () => placesFor(world, process, copy, directory),
    applySavedPlan({ file }) {
      const proposal = proposals.get(file);
      if (!proposal) throw new Error(`This process made no plan ${file}.`);
      const change = proposal.servers.find(isChange);
      return process.call(
        change ? actOf(change) : 'refresh',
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
