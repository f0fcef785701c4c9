// `abort` for a node that is being removed: the old node returns to service, and then its successor is deleted.
import { type Concern, refusal, withConsent } from '../../../model/consent/concern.js';
import { describeCluster } from '../../../model/consent/question.js';
import { finishingCommand } from '../../../model/stored/marker.js';
import { spareOn } from '../../../model/stored/spare.js';
import { isBusy } from '../../../model/hetzner/objects.js';
import { dataConcerns } from '../../checks/removal.js';
import { requireLock } from '../../engine/exclusive.js';
import { removeMarker } from '../../engine/journal.js';
import { NodeHandle } from '../../engine/node.js';
import { noApplyAtWork } from '../../engine/power.js';
import type { Job, Procedure, Review, Round, Run } from '../../engine/procedure.js';
import { once, type Step } from '../../engine/runner.js';
import { holdNode } from '../../engine/way-back.js';
import type { Fleet, ManagedNode } from '../../fleet/fleet.js';
import { readFleet, readFleetWithoutPlan } from '../../fleet/read.js';
import { attempt } from '../../fleet/reader.js';
import { Configuration } from './configuration.js';
import { Creation } from './creation.js';
import { hasLeftEtcd } from './membership.js';
import { nodeAt, type Seat } from './moves.js';
import { Rounds } from './rounds.js';
import { backInService } from './ways-back.js';

type Proposal = Pick<Review, 'concerns' | 'question' | 'next'>;

/** `retire` is the procedure that the successor's marker names. */
export async function abandon(run: Run, fleet: Fleet, target: ManagedNode, retire: Procedure): Promise<Proposal> {
  const { session } = run;
  const { name, address, marker, role } = target;
  if (marker && hasLeftEtcd(target)) {
    const message = `The etcd member of ${name} has been removed, so it cannot come back.`;
    return { concerns: [refusal('member-removed', message, `Run "k3s-rescale ${finishingCommand(marker, name)}".`)] };
  }
  // The old node must come back also when the configuration does not work.
  const { value: planned, problem } = await attempt(() => readFleet(session));
  const configuration = planned && new Configuration(session, planned);
  const successor = marker?.removal?.successor;
  const seat: Seat | undefined = successor && {
    ...successor,
    label: successor.address,
    like: address,
    role,
    location: undefined,
  };
  const found = seat && nodeAt(fleet, seat.address, role);
  const concerns: Concern[] = [];
  const isWanted = configuration?.has(address) !== false;
  if (!isWanted) {
    const message = `The configuration no longer has ${name}, so a plain Terraform apply would delete it with no drain.${found ? ` ${found.name} stays.` : ''}`;
    concerns.push({
      rule: 'destroys-nodes',
      severity: 'warning',
      message,
      remedy: 'Put it back into the configuration.',
    });
  }
  const undoes = seat && isWanted ? seat : undefined;
  if (undoes && problem !== undefined) {
    const message = `No plan can be made, so the new server is not deleted, and ${name} stays marked: ${problem}`;
    concerns.push({ rule: 'no-plan', severity: 'warning', message, remedy: 'Fix that, then run this again.' });
  }
  if (undoes && found) concerns.push(...dataConcerns(fleet.view, [{ target: found, outage: 'power-cycle' }]));

  const unmarkOld = (now: Fleet): Step[] => {
    const node = new NodeHandle(session, now, nodeAt(now, address, role) ?? target);
    const remove = async (): Promise<void> => {
      await requireLock(run);
      await node.readNode();
      await removeMarker(session, node);
    };
    return [once('unmark', 'answer', remove)];
  };
  const lastRound = async (): Promise<Round> => {
    const now = await readFleetWithoutPlan(session);
    const firstSteps = undoes ? [] : unmarkOld(now);
    return { procedure: retire, review: { fleet: now, jobs: [], concerns: [], firstSteps } };
  };
  const takeAway = (own: Configuration, gone: Seat): Promise<Round> => {
    const creation = new Creation(run, own, gone);
    const next = async (): Promise<Round> => {
      const now = await readFleetWithoutPlan(session);
      const heir = nodeAt(now, gone.address, role);
      const awaited = spareOn(heir?.node)?.awaited?.address;
      // A spare that stands in for another server is still needed.
      const leaves = heir && (awaited === undefined || awaited === address);
      const moves = leaves
        ? [{ kind: 'retire' as const, address: heir.address, label: heir.name, role, target: heir, isUnused: true }]
        : [];
      return new Rounds(run, retire, own, true).of(moves, (end) => ({ firstSteps: unmarkOld(end) }));
    };
    return Promise.resolve({
      procedure: retire,
      review: { fleet, jobs: [], concerns: [], firstSteps: creation.abandon(marker?.since ?? ''), next },
    });
  };

  const job: Job = { target, outage: 'return', resumes: true };
  const cluster = describeCluster(await session.kubernetes.identity());
  const deletion = undoes ? `, and delete the server that was to replace it${found ? `, ${found.name}` : ''}` : '';
  const next = undoes && configuration ? () => takeAway(configuration, undoes) : lastRound;
  return {
    concerns: withConsent(concerns, session.accepted),
    question: `Bring ${name} in ${cluster} back into service${deletion}?`,
    next: () =>
      Promise.resolve({
        procedure: comeBack(retire, configuration),
        review: { fleet, jobs: [job], concerns: [], next },
      }),
  };
}

function comeBack(retire: Procedure, configuration: Configuration | undefined): Procedure {
  return {
    ...retire,
    purpose: 'gives up',
    phases(work) {
      const { node } = work;
      const isUntouched = node.server.status === 'running' && !isBusy(node.server) && !node.marker?.shutdownAsked;
      // A run that was suspended just before the deletion would apply its saved plan when it wakes. Once the state
      // records that the server is off, Terraform refuses that plan as stale.
      const voidPlan = async (): Promise<void> => configuration?.refresh(work, node, node.target.address);
      const isOff = (): boolean => node.server.status === 'off';
      const steps = [
        { ...noApplyAtWork(work, node), when: isOff },
        {
          ...once('make the saved deletion stale', 'plan', voidPlan),
          optional: true,
          when: () => isOff() && !node.seen.node && configuration !== undefined,
        },
        ...backInService(work, isUntouched),
      ];
      return [{ steps, stoppable: false, wayBack: (error) => holdNode(work, error) }];
    },
  };
}
