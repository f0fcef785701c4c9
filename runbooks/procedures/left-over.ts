import type { Plan } from '../../inspector/plan.js';
import { plannedServers } from '../../inspector/servers.js';
import { clusterNodes } from '../../model/cluster/nodes.js';
import type { NodeHandle } from '../engine/node.js';
import type { Job, Procedure, Review } from '../engine/procedure.js';
import type { Session } from '../engine/session.js';
import type { ManagedNode } from '../fleet/fleet.js';
import { awaitsDeploy, doomedIn, type Unapplied } from '../fleet/unapplied.js';

/** What a review or a job may add to what the engine knows of it. */
type Reviewed = Review<Job & { readonly editor?: { isWaiting(address: string): boolean } }> & {
  readonly unapplied?: Unapplied;
};

/**
 * Follows a run, to report what it leaves pending however it ends. It uses the run's own reads, and makes none itself.
 */
export class LeftOver {
  private review: Reviewed | undefined;
  private finalPlan: Plan | undefined;
  private readonly handles = new Map<number, NodeHandle>();

  constructor(private readonly session: Session) {}

  following<J extends Job>(procedure: Procedure<J>): Procedure<J> {
    return {
      ...procedure,
      review: async (run) => this.watching(await procedure.review(run)),
      phases: (work, job) => {
        this.handles.set(work.node.serverId, work.node);
        return procedure.phases(work, job);
      },
    };
  }

  unapplied(): Unapplied {
    const { fleet, unapplied } = this.review ?? {};
    const nodes = fleet?.nodes ?? [];
    const plan = this.finalPlan ?? fleet?.plan;
    const planned = new Map(plan && plannedServers(plan).map(({ id, typeAfter }) => [id, typeAfter?.toLowerCase()]));
    const doomed = plan ? doomedIn(plan, nodes) : [];
    const pending = nodes.filter((node) => {
      const now = this.handles.get(node.server.id)?.seen ?? node;
      const begun = node.marker?.removal ? undefined : node.marker;
      const fromPlan = plan ? planned.get(node.server.id) : (node.declared?.serverType ?? begun?.to.type);
      const wanted = this.finalPlan ? fromPlan : (this.editedTo(node) ?? fromPlan);
      const isDoomed = doomed.some(({ name }) => name === node.name);
      return wanted !== undefined && wanted !== now.server.server_type.name && !awaitsDeploy(now) && !isDoomed;
    });
    return {
      resizes: pending.map(({ name }) => name),
      isGuess: !plan && pending.some(({ declared }) => !declared),
      doomed,
      ignored: unapplied?.ignored,
    };
  }

  /** A later round has the nodes as they are then, and no plan of its own. */
  private watching<J extends Job>(review: Review<J>): Review<J> {
    const { finalPlan, next, fleet } = review;
    this.review = { ...review, fleet: { ...fleet, plan: fleet.plan ?? this.review?.fleet.plan } };
    const explain = (plan: Plan, nodes: readonly ManagedNode[]): string | undefined => {
      this.finalPlan = plan;
      return finalPlan?.explain?.(plan, nodes);
    };
    return {
      ...review,
      finalPlan: finalPlan && { ...finalPlan, explain },
      next: next && (() => next().then((round) => ({ ...round, review: this.watching(round.review) }))),
    };
  }

  /** The type that this run has put into the configuration for the node, and has not taken out again. */
  private editedTo({ server, declared, address }: ManagedNode): string | undefined {
    const job = this.review?.jobs.findLast(({ target, goal }) => target.server.id === server.id && goal?.needsEdit);
    const file = this.session.project.clusterFile;
    if (!job || !file || !declared) return job?.editor?.isWaiting(address) === false ? job.goal?.to : undefined;
    return clusterNodes(file.config).find((node) => node.address === declared.address)?.serverType;
  }
}
