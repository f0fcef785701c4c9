// Each move is a round of its own, made from the cluster as the move before has left it.
import { Failure } from '../../../model/util/errors.js';
import { strandedBy } from '../../checks/removal.js';
import type { Job, Procedure, Review, Round, Run } from '../../engine/procedure.js';
import { runSteps } from '../../engine/runner.js';
import { stoppable } from '../../engine/session.js';
import type { Turnover } from '../../engine/verdict-criteria.js';
import type { Fleet } from '../../fleet/fleet.js';
import { readFleetWithoutPlan } from '../../fleet/read.js';
import { arrivalAt } from './arrival.js';
import type { Configuration } from './configuration.js';
import { departureOf, type Turn } from './departure.js';
import { foreseeJobs } from './foresight.js';
import { joinIsOver } from './joining.js';
import { type Departure, type Move, nodeAt, roleIn, withNodes, withoutSeats } from './moves.js';

export class Rounds {
  private readonly arrived = new Set<number>();
  private readonly departed: Turnover['departed'][number][] = [];
  private changesMembers = false;

  /** `procedure` is the one that the markers name. */
  constructor(
    private readonly run: Run,
    private readonly procedure: Procedure,
    private readonly configuration: Configuration,
    private readonly isUndoing = false,
  ) {}

  /**
   * The round for the first of these moves. With no move left, it returns the final round, whose review the verdict
   * uses.
   */
  async of([move, ...rest]: readonly Move[], last: (fleet: Fleet) => Partial<Review> = () => ({})): Promise<Round> {
    const { run, procedure, configuration } = this;
    const leaving = move?.kind === 'retire' ? move.target : undefined;
    if (leaving && !leaving.node && !leaving.marker)
      await runSteps([joinIsOver(run.session, leaving.server)], stoppable(run.session, leaving.name));
    const fleet = await readFleetWithoutPlan(run.session);
    const nothing = { fleet, jobs: [], concerns: [] };
    if (!move) {
      const { departed, changesMembers } = this;
      const arrived = [...this.arrived].filter((id) => departed.every(({ serverId }) => serverId !== id));
      const finalPlan = { pending: configuration.pending, settled: new Set(arrived) };
      return {
        procedure,
        review: { ...nothing, turnover: { arrived, departed, changesMembers }, finalPlan, ...last(fleet) },
      };
    }
    const usesEtcd = [...fleet.guests.answered.values()].some(({ setup }) => setup.datastore === 'etcd');
    this.changesMembers ||= usesEtcd && roleIn(move) === 'control-plane';
    const review = {
      ...nothing,
      next: () => this.of(rest, last),
      later: { jobs: foreseeJobs(fleet, rest), turns: rest.length },
    };
    if (move.kind === 'retire') return this.departure(move, review);
    const arrival = arrivalAt(run, configuration, fleet, move.seat, (id) => this.arrived.add(id));
    return { procedure, review: { ...review, arrival } };
  }

  private departure(move: Departure, review: Review): Round {
    const { session } = this.run;
    const target = nodeAt(review.fleet, move.address, move.role);
    if (!target || (move.target && target.server.id !== move.target.server.id)) {
      throw new Failure(
        `${move.label} has been deleted or replaced by somebody else since this run began. Run this again.`,
      );
    }
    const [foreseen] = foreseeJobs(review.fleet, [{ ...move, target }]);
    if (!foreseen?.removal) throw new TypeError('A departure has a job.');
    const fleet = withNodes(withoutSeats(review.fleet, move.successor ? [move.successor.address] : []), [target]);
    const stranded = session.accepted.includes('strand-pods')
      ? strandedBy(fleet.view, foreseen, session.settings.drain)
      : [];
    const job: Job = { ...foreseen, removal: { ...foreseen.removal, stranded } };
    let turn: Turn | undefined;
    const procedure: Procedure = {
      ...this.procedure,
      phases: (work) => (turn = departureOf(work, this.configuration, move, this.isUndoing)).phases,
      resultOf: ({ node }) => {
        this.departed.push({ name: node.name, serverId: node.serverId, nodeUid: target.node?.metadata.uid });
        const successor = turn?.joining?.joined;
        if (successor) this.arrived.add(successor.serverId);
        return successor && !move.sharesSuccessor
          ? { fate: 'replaced', successor: successor.name, after: successor.sizes }
          : { fate: 'retired', after: node.before };
      },
    };
    return { procedure, review: { ...review, fleet, jobs: [job] } };
  }
}
