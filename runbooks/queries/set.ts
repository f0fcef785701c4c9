// Works out the edit that `set` makes. Its callers ask the operator, and save it.
import type { ClusterFile } from '../../clients/project/cluster-file.js';
import { type Proposal, proposeExpansion, proposeType, type TypeChange } from '../../model/cluster/proposal.js';
import { findTarget } from '../../model/cluster/select.js';
import { describeConcern, isRefusal, withConsent } from '../../model/consent/concern.js';
import type { Problem } from '../../model/hcl/draft.js';
import { expandPool } from '../../model/hcl/kube-hetzner.js';
import { Modules } from '../../model/hcl/modules.js';
import type { Rewrite } from '../../model/hcl/places.js';
import { UsageError } from '../../model/util/errors.js';
import { typeConcerns } from '../checks/types.js';
import { Refused } from '../engine/consent.js';
import type { Session } from '../engine/session.js';
import { findProvedEdit, proveEdit } from '../fleet/edit-proof.js';
import type { ManagedNode, PlannedFleet } from '../fleet/fleet.js';
import { readProblem } from '../fleet/hcl-edits.js';
import { readFleet } from '../fleet/read.js';
import { selectNodes } from '../fleet/select.js';

export interface HclTask {
  readonly fleet: PlannedFleet;
  readonly problem: Problem;
  readonly title: string;
  readonly changes: readonly TypeChange[];
  /** For `--expand`, which has nothing to search for. */
  readonly expansion?: readonly Rewrite[];
}

/** With no type, it turns the pool's `count` into a `nodes` map. */
export function proposeInClusterFile(
  { config, text }: Pick<ClusterFile, 'config' | 'text'>,
  selector: string,
  type: string | undefined,
): Proposal {
  const target = findTarget(config, selector);
  if (type !== undefined) return proposeType(text, target, type);
  if (target.key !== undefined) throw new UsageError(`--expand takes a pool: "set ${target.pool} --expand".`);
  return proposeExpansion(text, target.pool);
}

/** The same for a project without a cluster.yaml. */
export async function findHclTask(session: Session, selector: string, to: string | undefined): Promise<HclTask> {
  const fleet = await readFleet(session);
  const nodes = selectNodes(fleet, { names: [selector] });
  return to === undefined ? expansion(session, fleet, nodes, selector) : resize(session, fleet, nodes, selector, to);
}

/** Returns an edit only if a plan shows that it changes nothing else. */
export async function proveHclTask(
  session: Session,
  { fleet, problem, expansion }: HclTask,
  allowAttributes: readonly string[] | undefined,
): ReturnType<typeof proveEdit> {
  const trial = { problem, before: fleet.plan, nodes: fleet.nodes, allowAttributes };
  const prove = (): ReturnType<typeof proveEdit> =>
    expansion ? proveEdit(session, trial, expansion) : findProvedEdit(session, trial);
  const proved = await session.ask('prove the edit', prove, 'plan');
  if (proved.remark) session.emit({ type: 'notice', message: proved.remark });
  return proved;
}

async function resize(
  session: Session,
  fleet: PlannedFleet,
  nodes: readonly ManagedNode[],
  selector: string,
  to: string,
): Promise<HclTask> {
  const resized = nodes.filter(({ server }) => server.server_type.name !== to);
  const concerns = withConsent(
    resized.flatMap((target) => typeConcerns(target, to, fleet.types)),
    [],
  );
  // A risk is accepted later, at `apply`, so it does not stop the edit.
  const impossible = concerns.filter((concern) => isRefusal(concern) && !concern.risk);
  if (impossible.length > 0) {
    const reasons = impossible.map((concern) => `REFUSED [${concern.rule}] ${describeConcern(concern)}`);
    throw new Refused([...reasons, 'Nothing was changed.'].join('\n'), impossible);
  }
  for (const { message, risk } of concerns) {
    const consent = risk ? ` "k3s-rescale apply" will need --accept ${risk}.` : '';
    session.emit({ type: 'notice', message: message + consent });
  }

  const edited = nodes.filter(({ configured }) => configured !== to);
  return {
    fleet,
    problem: await readProblem(
      session,
      fleet.plan,
      edited.map(({ address }) => ({ address, type: to })),
    ),
    title: `Resize ${nodes.length > 1 ? `pool ${selector}` : (nodes[0]?.name ?? selector)} to ${to}`,
    changes: edited.map(({ name, server, planned }) => ({
      node: name,
      from: server.server_type.name,
      diskGb: server.primary_disk_size,
      to,
      keepDisk: planned?.keepDiskAfter ?? false,
    })),
  };
}

async function expansion(
  session: Session,
  fleet: PlannedFleet,
  nodes: readonly ManagedNode[],
  pool: string,
): Promise<HclTask> {
  const problem = await readProblem(session, fleet.plan, []);
  const expanded = nodes.reduce((sources, { address }) => {
    const { splice, obstacle } = expandPool(new Modules(sources, problem.variables), address);
    if (obstacle !== undefined) throw new UsageError(obstacle);
    return splice ? sources.spliced(splice) : sources;
  }, problem.sources);
  return {
    fleet,
    problem,
    title: `List the nodes of pool ${pool.replace(/\/.*/, '')}`,
    changes: [],
    expansion: expanded.rewrites,
  };
}
