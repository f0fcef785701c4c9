import { spareOn } from '../../../model/stored/spare.js';
import { Failure } from '../../../model/util/errors.js';
import { NodeHandle } from '../../engine/node.js';
import type { Arrival, Run } from '../../engine/procedure.js';
import { once } from '../../engine/runner.js';
import { RERUN } from '../../engine/way-back.js';
import type { Fleet } from '../../fleet/fleet.js';
import { snapshotSources } from '../../fleet/guests.js';
import { backUp } from '../../steps/back-up.js';
import type { Configuration } from './configuration.js';
import { Creation } from './creation.js';
import { Joining } from './joining.js';
import type { Seat } from './moves.js';
import { recordSpare } from './spare.js';

/** A server that is added, or one of a `count` that is recreated. `onJoin` is given its id. */
export function arrivalAt(
  run: Run,
  configuration: Configuration,
  fleet: Fleet,
  seat: Seat,
  onJoin: (serverId: number) => void,
): Arrival {
  const { session } = run;
  const creation = new Creation(run, configuration, seat);
  const joining = new Joining(session, creation);
  const standIn = fleet.nodes.find(({ node }) => spareOn(node)?.awaited?.address === seat.address);
  const spare = standIn && new NodeHandle(session, fleet, standIn);
  const snapshot = async (): Promise<void> => {
    const [source] = snapshotSources(fleet.guests);
    if (source) await backUp(run, { name: seat.label, serverId: 0, isControlPlane: true }, source, 'pre-join');
    else if (!session.accepted.includes('no-snapshot'))
      throw new Failure('No control plane answers, so no snapshot can be taken.');
  };
  const describe = (): string => {
    const { name, server, isUndone } = creation;
    const cover = spare ? ` ${spare.name} does its work meanwhile.` : '';
    if (!server)
      return `No server was created${isUndone ? ', and the edit of the configuration is undone' : ''}.${cover}\n${RERUN}`;
    const giveUp = spare ? '' : ` To delete it instead: k3s-rescale retire ${name} --accept delete-server`;
    return `Server ${name} exists and is billed, and has not fully joined.${cover}\nRun this again to wait for it.${giveUp}`;
  };
  return {
    name: seat.label,
    steps: [
      { ...once('snapshot', 'snapshot', snapshot), when: () => seat.role === 'control-plane' },
      ...creation.steps(),
      ...joining.steps(),
      ...(spare ? [joining.inherit(() => spareOn(standIn.node)?.awaited, ''), recordSpare(session, () => spare)] : []),
    ],
    wayBack: () => ({ steps: creation.wayBack(), describe }),
    result() {
      const { sizes, name, serverId } = joining.joined;
      onJoin(serverId);
      return {
        node: seat.label,
        before: sizes,
        after: sizes,
        keepDisk: false,
        outOfServiceMs: undefined,
        apiDowntimeMs: 0,
        fate: 'added',
        successor: name,
      };
    },
  };
}
