// A server with `ignore_changes = [server_type]` has no resize in any plan, whatever its configuration says.
import type { Clients } from '../../clients/clients.js';
import type { Plan } from '../../inspector/plan.js';
import { plannedServers } from '../../inspector/servers.js';
import { writtenTypes } from '../../inspector/written-type.js';
import { isKubeHetznerServer } from '../../model/hcl/kube-hetzner.js';
import { Modules } from '../../model/hcl/modules.js';
import { lineAt } from '../../model/hcl/splices.js';
import { readProblem } from './hcl-edits.js';
import { attempt } from './reader.js';

export interface IgnoredType {
  readonly address: string;
  /** Undefined if the files do not reveal it, in which case it may match the server's type. */
  readonly written: string | undefined;
  /** A clause, in lower case. */
  readonly cause: string;
  readonly remedy: string;
}

/** Those of the servers at these addresses that are not given the type that their block asks for. */
export async function ignoredTypes(
  clients: Pick<Clients, 'project'>,
  plan: Plan,
  addresses: ReadonlySet<string>,
): Promise<IgnoredType[]> {
  const inPlan = writtenTypes(plan);
  const suspects = plannedServers(plan).filter(
    (server) =>
      addresses.has(server.address) &&
      server.typeAfter === server.typeBefore &&
      inPlan(server.address) !== server.typeAfter &&
      !isKubeHetznerServer(server),
  );
  if (suspects.length === 0) return [];
  // Unreadable files must not stop a command that needs only the plan.
  const { value: modules } = await attempt(async () => {
    const { sources, variables } = await readProblem(clients, plan, []);
    return new Modules(sources, variables);
  });
  return suspects.flatMap(({ address, typeAfter: live }) => {
    const found = modules?.ignoring(address, 'server_type');
    const value = found && modules?.argumentOf(address, 'server_type', false);
    const written = value?.kind === 'scalar' ? String(value.value).toLowerCase() : inPlan(address);
    if (written === live || (!found && written === undefined)) return [];
    const where = found ? `${found.file.name}:${lineAt(found.file.text, found.start)}` : 'its lifecycle block';
    const says =
      written === undefined ? '' : `the configuration says ${written} and the server is ${String(live)}, but `;
    const copy = found?.file.owner === 'foreign' ? ', in the source of that module or in a copy of your own' : '';
    return {
      address,
      written,
      cause: `${says}${where} has ignore_changes for server_type, so Terraform plans no resize`,
      remedy: `To resize, make it stop ignoring server_type${copy}. Then run "k3s-rescale apply", not a plain Terraform apply.`,
    };
  });
}
