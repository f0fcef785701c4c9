import { type Concern, withConsent } from '../../../model/consent/concern.js';
import { withoutPrematureEdits } from '../../../model/consent/preview.js';
import { countedAndNamed, describeCluster } from '../../../model/consent/question.js';
import { Failure, UsageError } from '../../../model/util/errors.js';
import { foresee } from '../../checks/foresee.js';
import { runChecks } from '../../checks/list.js';
import type { RunPlan } from '../../engine/events.js';
import type { Request, Review } from '../../engine/procedure.js';
import type { Session } from '../../engine/session.js';
import type { PlannedFleet } from '../../fleet/fleet.js';
import { hasMoves, mustMoveFirst } from '../../fleet/node-plan.js';
import { readFleet } from '../../fleet/read.js';
import { arrivalConcerns } from './arrival-checks.js';
import { Configuration } from './configuration.js';
import { departureConcerns } from './departure-checks.js';
import { foreseeJobs } from './foresight.js';
import { memberConcerns } from './member-checks.js';
import { type Chooser, MoveList } from './move-list.js';
import { isRebuild, leavingIn, type Move, seatOf, withNodes, withoutSeats } from './moves.js';
import { describeMoves } from './run-plan.js';
import { isSidelined } from './sideline.js';

interface TurnoverReview extends Review {
  readonly plan: RunPlan;
  readonly moves: readonly Move[];
  readonly configuration: Configuration;
}

/** `--dry-run`: what the command would do, and all that it would refuse. It changes nothing. */
export async function reviewMoves(session: Session, request: Request, choose: Chooser): Promise<TurnoverReview> {
  const start = await readFleet(session);
  const configuration = new Configuration(session, start);
  const roster = await session.ask('read the configuration', () => configuration.roster());
  let list = new MoveList(start, configuration, roster);
  let inexpressible: Concern[] = [];
  try {
    choose(list, request, session);
  } catch (error) {
    if (!(error instanceof Failure) || error instanceof UsageError) throw error;
    inexpressible = [{ rule: 'inexpressible', severity: 'refusal', message: error.message }];
    list = new MoveList(start, configuration, roster);
  }
  const { moves } = list;
  const jobs = foreseeJobs(start, moves);
  const fleet = fleetToCheck(start, list);
  const preflight = async (): Promise<Concern[]> => {
    if (moves.length === 0) return runChecks('plan', { session, request, fleet, outage: [] });
    const ofMembers = await memberConcerns(session, list);
    return [
      ...(await runChecks('plan', { session, request: { names: request.names }, fleet, outage: jobs })),
      ...(await arrivalConcerns(session, list)),
      ...ofMembers,
      ...editConcerns(list, request),
      ...departureConcerns(list),
    ];
  };
  const checked = inexpressible.length > 0 ? [] : await session.ask('preflight', preflight, 'plan');
  const { concerns: ofImpact, ...foreseen } = await foresee(session, fleet, jobs, moves.length);
  const described = await describeMoves(session, list);
  const gaps = ofImpact.filter(({ rule }) => rule !== 'floating-ip');
  const concerns = withoutPrematureEdits(
    withConsent([...inexpressible, ...list.concerns, ...checked, ...gaps, ...described.concerns], session.accepted),
  );
  const plan = { ...described.plan, ...foreseen, floatingIps: [], concerns };

  const creations = moves.flatMap((move) => seatOf(move)?.label ?? []);
  const deletions = moves.flatMap((move) => (move.kind === 'retire' ? move.label : []));
  const acts = [
    ...(creations.length > 0 ? [`create ${countedAndNamed(creations, 'server')}`] : []),
    ...(deletions.length > 0 ? [`delete ${countedAndNamed(deletions, 'server')}`] : []),
  ];
  return {
    ...{ fleet: start, jobs: [], concerns, plan, moves, configuration },
    event: { type: 'planned', plan },
    question: moves.length > 0 ? `Go ahead, and ${acts.join(' and ')} in ${describeCluster(plan.cluster)}?` : undefined,
  };
}

/** A server that this run waits for, or takes away, is not held against it. */
function fleetToCheck(start: PlannedFleet, { moves }: MoveList): PlannedFleet {
  const targets = leavingIn(moves);
  const seats = moves
    .flatMap((move) => (move.kind === 'add' ? move.seat : (move.successor ?? [])))
    .map(({ address }) => address);
  const sidelined = start.nodes.filter(
    (node) => seats.includes(node.address) && isSidelined(node) && !targets.includes(node),
  );
  const marked = start.marked.filter(({ nodeName }) => sidelined.every((node) => node.nodeName !== nodeName));
  return withNodes({ ...withoutSeats(start, seats), marked }, targets);
}

function editConcerns({ fleet, moves, roster, edits }: MoveList, { write = false }: Request): Concern[] {
  if (hasMoves(fleet)) {
    return [mustMoveFirst('Apply a plan with -refresh-only, which moves them in the state and changes no server.')];
  }
  if (!edits) return [];
  const isRebuilt = moves.some((move) => move.kind === 'retire' && isRebuild(move));
  const consent = moves.some(({ kind }) => kind === 'retire') ? ' --accept delete-server' : '';
  const obstacle = roster.obstacle(write, isRebuilt ? undefined : `run "k3s-rescale scale${consent}"`);
  return obstacle ? [obstacle] : [];
}
