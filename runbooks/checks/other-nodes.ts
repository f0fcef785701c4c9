import { refusal } from '../../model/consent/concern.js';
import { isReady } from '../../model/kube/objects.js';
import { isDeadWorker, membersDown, othersDown, othersMarked } from '../fleet/others-out.js';
import { type Check, outAlready, takenDown } from './check.js';

/** No second node may go out. */
export const otherNodes: Check = {
  at: ['plan', 'turn'],
  async run({ session, fleet, outage }, moment) {
    const marked = othersMarked(
      fleet,
      // A successor that is being removed again has no marker yet, and its predecessor's marker must not block it.
      outage.flatMap(({ target, resumes, removal }) =>
        resumes || (removal && !removal.successor && !target.marker) ? target.nodeName : [],
      ),
    );
    // Updating the records of a node that is not Ready would hide that it never came back from its resize.
    const dead = outage
      .filter(({ target: { node }, outage: kind }) => kind === 'none' && node && !isReady(node))
      .map(({ target: { nodeName } }) =>
        refusal(
          'node-not-ready',
          `Node ${nodeName} is not Ready, so it cannot be verified.`,
          `Bring ${nodeName} back first.`,
        ),
      );
    if (takenDown(outage).every(({ target, removal }) => removal && isDeadWorker(target))) return [...marked, ...dead];
    const own = (moment === 'turn' ? outage.slice(0, 1) : outAlready(outage)).map(({ target }) => target);
    // The `access` check already reports a guest that does not answer at the start.
    const asked = fleet.nodes.filter(
      ({ name }) => own.every((each) => each.name !== name) && (moment === 'turn' || fleet.guests.answered.has(name)),
    );
    return [...marked, ...othersDown(fleet, own), ...(await membersDown(session, asked))];
  },
};
