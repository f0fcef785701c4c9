import type { Clients } from '../../clients/clients.js';
import type { Plan } from '../../inspector/plan.js';
import { plannedServers } from '../../inspector/servers.js';
import { UsageError } from '../../model/util/errors.js';
import { readConfiguration } from '../../model/hcl/configuration.js';
import type { HclEdit, Wish } from '../../model/hcl/edit.js';
import { expansionEdits, isKubeHetznerServer, poolEdits } from '../../model/hcl/kube-hetzner.js';
import { plainEdits } from '../../model/hcl/plain.js';

/** What to write in the operator's own Terraform files, so that the servers at these addresses get these types. */
export async function hclEdits(
  { project }: Clients,
  plan: Plan,
  types: ReadonlyMap<string, string>,
): Promise<HclEdit[]> {
  const places = (await project.terraform()).places();
  const configuration = readConfiguration(plan.rootModule, plan.variables);
  const wishes = wishesIn(plan, types);
  const plain = wishes.filter((wish) => !isKubeHetznerServer(wish));
  return [...poolEdits(wishes, configuration, places), ...plainEdits(plain, configuration, places)];
}

/** The `nodes` map that changes nothing, for the kube-hetzner pool whose servers these are. */
export async function hclExpansion({ project }: Clients, plan: Plan, addresses: readonly string[]): Promise<HclEdit[]> {
  const poolOf = (address: string): string => address.replace(/\["(\d+)-\d+-/, '["$1-');
  const pools = new Set(addresses.map(poolOf));
  const wishes = wishesIn(plan, new Map()).filter(({ address }) => pools.has(poolOf(address)));
  if (!wishes.every(isKubeHetznerServer)) {
    throw new UsageError(
      'Outside kube-hetzner a count pool needs no conversion: "set NODE TYPE" prints a server_type that differs for one node.',
    );
  }
  const places = (await project.terraform()).places();
  return expansionEdits(wishes, readConfiguration(plan.rootModule, plan.variables), places);
}

function wishesIn(plan: Plan, types: ReadonlyMap<string, string>): Wish[] {
  return plannedServers(plan).flatMap(({ address, typeAfter }) => {
    const configured = typeAfter?.toLowerCase();
    return configured === undefined ? [] : { address, configured, wanted: types.get(address) ?? configured };
  });
}
