import { basename } from 'node:path';
import type { Clients } from '../../clients/clients.js';
import type { Infrastructure, SavedPlan } from '../../clients/terraform/port.js';
import { shellQuote } from '../../clients/workstation/program.js';
import { afterEditing, afterResizing, withoutAwaitedValues } from '../../inspector/forecast.js';
import { refusalsOf } from '../../inspector/inspect.js';
import type { Plan } from '../../inspector/plan.js';
import { isResize, type PlannedServer, plannedServers } from '../../inspector/servers.js';
import type { Observation } from '../../inspector/subject.js';
import type { Finding } from '../../inspector/verdict.js';
import { type Concern, describeConcern, refusal, type Risk } from '../../model/consent/concern.js';
import { asServerType } from '../../model/hetzner/type-choices.js';
import { Failure } from '../../model/util/errors.js';
import { listed } from '../../model/util/text.js';
import type { Fleet, ManagedNode, TypeGoal } from './fleet.js';

interface PlanOptions {
  readonly allowAttributes?: readonly string[];
  /** No `-target`, as in somebody's own deploy. */
  readonly whole?: boolean;
}

type Planner = Clients & { readonly accepted: readonly Risk[] };

const BESIDE = ['unexpected-change', 'runs-commands', 'volume-change'];
const RIDING_ALONG = [...BESIDE, 'server-disrupted', 'server-attribute', 'target-pulls-in'];

/** One node's resize, planned to a file. */
export class NodePlan {
  private constructor(
    readonly saved: SavedPlan,
    private readonly targeted: boolean,
    private readonly terraform: Infrastructure['options'],
    private readonly accepted: readonly Risk[],
    private readonly fleet: Fleet,
    private readonly target: ManagedNode,
    private readonly options: PlanOptions,
  ) {}

  static async make(planner: Planner, fleet: Fleet, target: ManagedNode, options: PlanOptions): Promise<NodePlan> {
    return (await NodePlan.forEach(planner, fleet, [target], options))(target);
  }

  /** One plan for all these servers, as each of them sees it. */
  static async forEach(
    planner: Planner,
    fleet: Fleet,
    targets: readonly ManagedNode[],
    options: PlanOptions,
  ): Promise<(target: ManagedNode) => NodePlan> {
    const targeted = !options.whole && !hasMoves(fleet);
    const terraform = await planner.project.terraform();
    const saved = await terraform.plan({
      target: targeted ? targets.map(({ address }) => address) : undefined,
      serverId: targets.map(({ server }) => server.id),
    });
    return (target) => new NodePlan(saved, targeted, terraform.options, planner.accepted, fleet, target, options);
  }

  /** The addresses of the servers that this one depends on, directly or not. `-target` includes exactly those. */
  get dependencies(): string[] {
    return this.others(this.saved.plan).map(({ address }) => address);
  }

  /** By the same rules as the CI gate, for when the servers at the addresses `earlier` have been resized. */
  refusals(goal: TypeGoal, earlier: ReadonlySet<string> = new Set()): Concern[] {
    return this.judge(this.saved.plan, goal, earlier);
  }

  /**
   * For a node whose type is not edited yet: the pending changes that its targeted plan would also apply, whatever the
   * edit.
   */
  refusalsAfterEdit(goal: TypeGoal, earlier: ReadonlySet<string>): Concern[] {
    if (!this.targeted) return [];
    const plan = afterEditing(this.saved.plan, this.target.address, { server_type: goal.to, keep_disk: goal.keepDisk });
    return this.judge(plan, goal, earlier).filter(({ rule }) => RIDING_ALONG.includes(rule));
  }

  private judge(planned: Plan, goal: TypeGoal, earlier: ReadonlySet<string>): Concern[] {
    const { target, targeted } = this;
    const resizes = this.others(withoutAwaitedValues(planned)).filter(isResize);
    const plan = afterResizing(planned, new Set(resizes.map(({ address }) => address)));
    const found = refusalsOf(plan, {
      expect: 'resize',
      node: String(target.server.id),
      to: goal.to,
      targeted,
      allowAttributes: this.options.allowAttributes,
      // A type that is named with --to is intended, even if it undoes a resize.
      accept: goal.needsEdit ? ['undo-resize'] : this.accepted,
      serverTypes: [...this.fleet.types, target.server.server_type].map(asServerType),
    });
    if (!targeted && !this.options.whole && found.length > 0) {
      return [this.moveFirst(), ...found.filter(({ rule }) => rule !== 'several-resizes').map(asResizeConcern)];
    }
    const refusals = [
      ...this.pulledIn(resizes.filter(({ address }) => !earlier.has(address))),
      ...found.map((finding) => this.explain(finding, resizes)),
    ];
    const server = plannedServers(plan).find(({ id }) => id === target.server.id);
    if (server && server.keepDiskAfter !== goal.keepDisk) {
      const message = `Whether ${target.name} keeps its disk has been changed since this run was confirmed.`;
      refusals.push(refusal('changed-meanwhile', message, 'Run this again.'));
    }
    return refusals;
  }

  private others(plan: Plan): PlannedServer[] {
    return this.targeted ? plannedServers(plan).filter(({ id }) => id !== this.target.server.id) : [];
  }

  private moveFirst(): Concern {
    const { program, directory } = this.terraform;
    const remedy = `Run "${basename(program)} apply -refresh-only" in ${directory}, which moves them in the state and changes no server; then run this again.`;
    return mustMoveFirst(remedy);
  }

  private pulledIn(servers: readonly PlannedServer[]): Concern[] {
    const { name, marker } = this.target;
    const refuse = (names: readonly string[], remedy: string): Concern => {
      const message = `${name} depends on ${listed(names)}, whose resize is pending too, so Terraform would take them down together.`;
      return refusal('target-pulls-in', message, remedy);
    };
    const nodes = this.namesOfNodes(servers);
    const inTurn = `"k3s-rescale apply ${nodes.join(' ')}"`;
    const remedy = marker
      ? `Give ${name} back with "k3s-rescale abort ${name}", run ${inTurn}, then run this again.`
      : `Run ${inTurn} first, then run this again.`;
    return [
      ...(nodes.length > 0 ? [refuse(nodes, remedy)] : []),
      ...servers
        .filter((server) => this.namesOfNodes([server]).length === 0)
        .map(({ address, name: other = address }) =>
          refuse(
            [other],
            `It is not a node, so it is not resized here. Restore its current type in the configuration; or, if it can tolerate a power cut, ${this.applyAlone(address, servers)}`,
          ),
        ),
    ];
  }

  /** A change that the server depends on cannot be left to a plain apply, which would resize the server too. */
  private explain(finding: Observation, resizes: readonly PlannedServer[]): Concern {
    const { rule, address, waivable } = finding;
    const concern = asResizeConcern(finding);
    const isBeside = waivable && address !== undefined && address !== this.target.address;
    if (!this.targeted || !isBeside || !BESIDE.includes(rule)) {
      return concern;
    }
    return { ...concern, remedy: `${this.target.name} depends on it, so ${this.applyAlone(address, resizes)}` };
  }

  /** Its own `-target` may bring in any of `resizes`, so those go first. */
  private applyAlone(address: string, resizes: readonly PlannedServer[]): string {
    const { program, directory } = this.terraform;
    const nodes = this.namesOfNodes(resizes);
    const when = nodes.length > 0 ? `after "k3s-rescale apply ${nodes.join(' ')}", and not before` : 'first';
    const command = `${basename(program)} apply ${shellQuote(`-target=${address}`)}`;
    return `apply it alone ${when}. Run this in ${directory}, and then try again:\n\n${command}`;
  }

  private namesOfNodes(servers: readonly PlannedServer[]): string[] {
    const ids = new Set(servers.map(({ id }) => id));
    return this.fleet.nodes.filter(({ server }) => ids.has(server.id)).map(({ name }) => name);
  }
}

/** Terraform refuses a target that leaves out a pending move. */
export function hasMoves({ plan }: Fleet): boolean {
  return plan?.changes.some(({ previousAddress }) => previousAddress !== undefined) ?? false;
}

export function mustMoveFirst(remedy: string): Concern {
  const message =
    'The plan also gives resources new addresses, and until that is applied no server can be targeted alone.';
  return refusal('move-first', message, remedy);
}

/** Plans these resizes to one file, and judges each as if the others were done. */
export async function planNodes(
  planner: Planner,
  fleet: Fleet,
  resizes: readonly { readonly target: ManagedNode; readonly goal: TypeGoal }[],
  options: PlanOptions,
): Promise<{ saved: SavedPlan | undefined; refusals: Concern[] }> {
  const targets = resizes.map(({ target }) => target);
  const planOf = await NodePlan.forEach(planner, fleet, targets, options);
  const together = new Set(targets.map(({ address }) => address));
  return {
    saved: targets.map(planOf)[0]?.saved,
    refusals: resizes.flatMap(({ target, goal }) => planOf(target).refusals(goal, together)),
  };
}

export function asConcern({ rule, severity, address, message, remedy, fix, risk }: Finding): Concern {
  const advice = [remedy, fix].filter(Boolean).join('\n');
  return { rule, severity, message: address ? `${address}: ${message}` : message, remedy: advice, risk };
}

/** Of the gate's waivers, a resize offers only --allow-attribute. */
export function asResizeConcern(finding: Observation): Concern {
  const { attribute, remedy, fix } = finding;
  if (attribute === undefined || fix !== undefined) return asConcern(finding);
  const waiver = `Or add --allow-attribute ${attribute}, to let it change with the type.`;
  return asConcern({ ...finding, remedy: [remedy, waiver].filter(Boolean).join(' ') });
}

export function planRefused(subject: string, refusals: readonly Concern[]): Failure {
  return new Failure([`The plan for ${subject} is refused:`, ...refusals.map(describeConcern)].join('\n  '));
}
