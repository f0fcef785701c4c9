import type { Plan } from '../../../inspector/plan.js';
import type { Session } from '../../engine/session.js';
import { ignoredTypes } from '../../fleet/ignored-types.js';
import { type Machine, markerIn } from '../../fleet/machines.js';
import { awaitsDeploy, doomedIn, type Unapplied } from '../../fleet/unapplied.js';
import type { Drift } from './drift.js';

export function unappliedIn(machines: readonly Machine[], plan: Plan | undefined, drift: readonly Drift[]): Unapplied {
  const live = machines.flatMap(({ kind, server, ...rest }) =>
    kind === 'node' && server ? { ...rest, kind, server } : [],
  );
  const doomed = plan ? doomedIn(plan, live) : [];
  const having = (wanted: Drift['kind']): Set<string> =>
    new Set(drift.filter(({ kind }) => kind === wanted).map(({ node }) => node));
  const [pending, begun] = [having('resize-pending'), having('half-finished')];
  const resizes = live.filter((machine) => {
    const { name, server, configured } = machine;
    if (doomed.some((node) => node.name === name)) return false;
    const differs = (configured?.type ?? server.server_type.name) !== server.server_type.name;
    return pending.has(name) || (begun.has(name) && differs && !isPrepared(machine));
  });
  return { resizes: resizes.map(({ name }) => name), doomed };
}

function isPrepared(machine: Machine & { readonly server: NonNullable<Machine['server']> }): boolean {
  try {
    return awaitsDeploy({ server: machine.server, marker: markerIn(machine) });
  } catch {
    // A marker that cannot be read is reported as drift.
    return false;
  }
}

/** The plan gives such a node the type that it has, so no other source shows that the configuration differs. */
export async function ignoredDrift(
  session: Session,
  plan: Plan,
  machines: readonly Machine[],
  declared: ReadonlySet<string>,
): Promise<Drift[]> {
  const names = new Map(
    machines.flatMap(({ name, kind, configured }) =>
      kind === 'node' && configured && !declared.has(configured.address) ? [[configured.address, name] as const] : [],
    ),
  );
  return (await ignoredTypes(session, plan, new Set(names.keys())))
    .filter(({ written }) => written !== undefined)
    .map(({ address, cause, remedy }) => ({
      node: names.get(address) ?? address,
      kind: 'type-ignored',
      message: cause,
      remedy,
    }));
}
