// One run's edits of the configuration, and the inspected plans that carry them out. No other file is ever applied.
import { StalePlan } from '../../../clients/terraform/failures.js';
import type { PlanScope, SavedPlan } from '../../../clients/terraform/port.js';
import { belongingsOf } from '../../../inspector/belongings.js';
import { halfOf } from '../../../inspector/forecast.js';
import { refusalsOf } from '../../../inspector/inspect.js';
import { describeChange, pendingChanges } from '../../../inspector/pending.js';
import type { Plan } from '../../../inspector/plan.js';
import { plannedServers } from '../../../inspector/servers.js';
import { type Concern, describeConcern, type Risk } from '../../../model/consent/concern.js';
import { asServerType } from '../../../model/hetzner/type-choices.js';
import { Failure } from '../../../model/util/errors.js';
import { listed } from '../../../model/util/text.js';
import type { ServerRef } from '../../engine/node.js';
import type { Run } from '../../engine/procedure.js';
import { NotYet, once, type Step } from '../../engine/runner.js';
import type { Session } from '../../engine/session.js';
import type { PlannedFleet } from '../../fleet/fleet.js';
import { readProblem } from '../../fleet/hcl-edits.js';
import { asConcern, planRefused } from '../../fleet/node-plan.js';
import { attempt } from '../../fleet/reader.js';
import { HclRoster } from './hcl-roster.js';
import type { Edit, Roster, Undo } from './roster.js';
import { YamlRoster } from './yaml-roster.js';

/** What one plan is to do. A `rebuild` deletes the server, and creates another at its address. */
export interface Purpose {
  readonly kind: 'add' | 'retire' | 'rebuild';
  readonly address: string;
  readonly type?: string;
  /** The id of the server that is deleted. */
  readonly serverId?: number;
  readonly accept?: readonly Risk[];
}

export class Configuration {
  /** The changes that are left to the operator's own deploy: those that were pending, and those that our edits cause. */
  readonly pending: Set<string>;
  private addresses: ReadonlySet<string>;
  /** The latest plan of the saved files. The next edit uses its variables. */
  private latest: Plan;

  constructor(
    private readonly session: Session,
    private readonly start: PlannedFleet,
  ) {
    this.pending = new Set(pendingChanges(start.plan).map(({ address }) => address));
    this.addresses = new Set(
      plannedServers(start.plan).flatMap((each) => (each.action === 'delete' ? [] : each.address)),
    );
    this.latest = start.plan;
  }

  has(address: string): boolean {
    return this.addresses.has(address);
  }

  /** Whether this edit still has to be made. Only additions and removals are ever found to be made already. */
  needs({ kind, address }: Edit): boolean {
    return kind === 'add' ? !this.has(address) : kind !== 'remove' || this.has(address);
  }

  async roster(): Promise<Roster> {
    const { project, settings, hetzner } = this.session;
    if (!project.clusterFile) return new HclRoster(await readProblem(this.session, this.latest, []), settings);
    const takenIps = (await hetzner.servers()).flatMap((server) => server.private_net.map(({ ip }) => ip));
    return new YamlRoster(project, project.clusterFile, takenIps);
  }

  /** Returns a function that undoes the edits, if they changed a file. */
  async edit(...edits: readonly Edit[]): Promise<Undo | undefined> {
    const needed = edits.filter((edit) => this.needs(edit));
    if (needed.length === 0) return undefined;
    const edited = needed.reduce((roster, edit) => roster.with(edit), await this.roster());
    if (!edited.isEdited) return undefined;
    const obstacle = edited.obstacle(true, undefined);
    if (obstacle) throw new Failure(describeConcern(obstacle));
    const { addresses, latest } = this;
    const undo = await edited.save();
    // The other servers of the `count` keep their change of type pending until their own turn. No earlier apply
    // includes it.
    for (const edit of needed) for (const fellow of ('fellows' in edit && edit.fellows) || []) this.pending.add(fellow);
    const of = (kind: Edit['kind']): string[] => needed.flatMap((edit) => (edit.kind === kind ? edit.address : []));
    this.addresses = new Set([...addresses, ...of('add')].filter((address) => !of('remove').includes(address)));
    return async () => {
      await undo();
      [this.addresses, this.latest] = [addresses, latest];
    };
  }

  /** A plan that does this and nothing else, or undefined if there is nothing left to do. It is targeted only if it must be. */
  async planFor(purpose: Purpose): Promise<SavedPlan | undefined> {
    const { kind, address, serverId } = purpose;
    const terraform = await this.session.project.terraform();
    const scope: PlanScope = { toApply: true, serverId, replace: kind === 'rebuild' ? address : undefined };
    const { value: whole } = await attempt(() => terraform.plan(scope));
    const { plan } = whole ?? (await terraform.plan({ replace: scope.replace }));
    this.latest = plan;
    const own = belongingsOf(plan, address);
    this.admitSideEffects(plan, own, address);
    // A server that exists has been added, whatever else is pending for it.
    const isUpdated =
      kind === 'add' && plannedServers(plan).some((each) => each.address === address && each.action === 'update');
    if (own.length === Number(isUpdated)) return undefined;
    if (whole && this.refusalsOf(whole.plan, purpose, false).length === 0) return whole;

    const targeted = await terraform.plan({ ...scope, target: [...new Set([address, ...own])] });
    const refusals = this.refusalsOf(targeted.plan, purpose, true);
    if (refusals.length === 0) return targeted;
    throw planRefused(address, refusals);
  }

  /** For an address whose server is gone and is not wanted: deletes what belonged to it, and drops it from the state. */
  async sweep(run: Run, subject: ServerRef, address: string, accept: readonly Risk[]): Promise<void> {
    const saved = await this.planFor({ kind: 'retire', address, accept });
    if (saved && plannedServers(saved.plan).some(({ action }) => action === 'delete'))
      throw new NotYet(`Terraform still finds a server at ${address}`);
    if (saved) await unlessStale(run.guard.applyPlan('undo the creation', subject, saved));
    await this.refresh(run, subject, address);
  }

  /**
   * Drops from the state the servers that an apply deleted just before it died. No plan has a change for them, so no
   * move would do that.
   */
  forgetDeleted(run: Run): Step[] {
    const planned = plannedServers(this.start.plan);
    return (this.start.state ?? [])
      .filter(({ id, address }) => planned.every((server) => server.id !== id && server.address !== address))
      .map(({ name, id, address }) =>
        once(`drop ${name} from the state`, 'plan', () =>
          this.refresh(run, { name, serverId: id, isControlPlane: false }, address),
        ),
      );
  }

  /** Writes what Hetzner says of this server into the state. One that is gone is dropped from it. */
  async refresh({ guard }: Run, subject: ServerRef, address: string): Promise<void> {
    const terraform = await this.session.project.terraform();
    if ((await terraform.stateServers()).every((server) => server.address !== address)) return;
    const refresh = await terraform.plan({ target: address, refreshOnly: true });
    if (pendingChanges(refresh.plan).length > 0)
      throw new Failure('A refresh-only plan had changes, and was not applied.');
    await unlessStale(guard.applyPlan('refresh the state', subject, refresh));
  }

  private refusalsOf(plan: Plan, { kind, address, type, serverId, accept }: Purpose, targeted: boolean): Concern[] {
    const serverTypes = this.start.types.map(asServerType);
    const options = { node: address, targeted, serverTypes, accept: accept ?? this.session.accepted };
    const halves = kind === 'rebuild' ? (['retire', 'add'] as const) : [kind];
    const found = halves.flatMap((expect) =>
      refusalsOf(kind === 'rebuild' ? halfOf(plan, expect) : plan, {
        ...options,
        expect,
        to: expect === 'add' ? type : undefined,
      }),
    );
    const there = plannedServers(plan).find((server) => server.address === address)?.id;
    if (serverId !== undefined && there !== undefined && there !== serverId)
      throw new Failure(`${address} is now server ${there}, and no longer server ${serverId}.`);
    return found.map(asConcern);
  }

  /** An edit may change a load balancer's list or an add-on's replicas. One that changes another server is a wrong edit. */
  private admitSideEffects(plan: Plan, own: readonly string[], address: string): void {
    const others = pendingChanges(plan).filter(
      (change) => !own.includes(change.address) && !this.pending.has(change.address),
    );
    const grave = others.filter(({ type }) => /^hcloud_(server|volume)/.test(type));
    const describe = (changes: typeof others): string => listed(changes.map(describeChange));
    if (grave.length > 0) {
      throw new Failure(
        `With the edit for ${address}, the plan would also ${describe(grave)}. Nothing of it was applied.\nMake those independent of this server, as with ignore_changes on user_data.`,
      );
    }
    for (const other of others) this.pending.add(other.address);
    if (others.length === 0) return;
    // A plan does not say whether our edit or somebody's change since the run began is the cause.
    const message = `With the edit for ${address}, the plan also has this, which is left for your usual deploy: ${describe(others)}.`;
    this.session.emit({ type: 'notice', message });
  }
}

/** Turns a stale plan into `NotYet`, so that the step checks again and makes a new plan. */
export function unlessStale(apply: Promise<void>): Promise<void> {
  return apply.catch((error: unknown) => {
    throw error instanceof StalePlan ? new NotYet('the state has changed since the plan was made') : error;
  });
}
