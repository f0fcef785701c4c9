// The preflight checks of a new server, as far as they can be made before it exists.
import { plannedServers } from '../../../inspector/servers.js';
import { PLACEMENT_GROUP_SIZE } from '../../../model/cluster/nodes.js';
import { type Concern, refusal } from '../../../model/consent/concern.js';
import { isKubeHetznerServer } from '../../../model/hcl/kube-hetzner.js';
import { type HetznerServer, stockOf } from '../../../model/hetzner/objects.js';
import { isDownsize } from '../../../model/hetzner/server-types.js';
import { asServerType } from '../../../model/hetzner/type-choices.js';
import { roleOf } from '../../../model/kube/objects.js';
import { skewProblem } from '../../../model/kube/skew.js';
import { describeShortage, unknownType } from '../../checks/types.js';
import type { Session } from '../../engine/session.js';
import { siblingOf } from './foresight.js';
import type { MoveList } from './move-list.js';
import { type Seat, seatOf } from './moves.js';

export async function arrivalConcerns(session: Session, list: MoveList): Promise<Concern[]> {
  const { fleet, moves } = list;
  const isEmpty = ({ address }: Seat): boolean =>
    moves.some((move) => move.kind === 'retire' && move.target?.address === address) ||
    plannedServers(fleet.plan).every((server) => server.address !== address || server.id === undefined);
  const seats = moves.flatMap((move) => seatOf(move) ?? []).filter(isEmpty);
  if (seats.length === 0) return [];
  return [
    ...seats.flatMap((seat) => [
      ...stockConcerns(list, seat),
      ...versionConcerns(list, seat),
      ...sizeConcerns(list, seat),
      ...architectureConcerns(session, list, seat),
    ]),
    ...groupConcerns(list, seats, await session.hetzner.servers()),
  ];
}

function stockConcerns({ fleet: { types } }: MoveList, { type, location }: Seat): Concern[] {
  if (type === undefined || location === undefined) return [];
  const available = types.filter((each) => stockOf(each, location) === 'available').map(({ name }) => name);
  const instead = `Available in ${location}: ${available.join(', ') || 'none'}.`;
  const wanted = types.find(({ name }) => name === type);
  if (!wanted) return [unknownType(type, types, instead)];
  const stock = stockOf(wanted, location);
  if (stock === 'available') return [];
  const message = describeShortage(type, location, stock);
  return [refusal('out-of-stock', message, instead, stock === 'sold-out' ? 'out-of-stock' : undefined)];
}

/** A new node gets the version that the configuration names, whatever the cluster has been upgraded to since. */
function versionConcerns({ fleet: { view }, roster: { k3sVersion } }: MoveList, { role }: Seat): Concern[] {
  const running = view.nodes.find((node) => roleOf(node) === 'control-plane')?.status.nodeInfo.kubeletVersion;
  const rule = 'k3s-version';
  if (running === undefined || k3sVersion === running) return [];
  if (k3sVersion === undefined) {
    const message = `The configuration names no version of k3s that we can find, and the cluster runs ${running}. A new node's version is checked once it has joined.`;
    return [{ rule, severity: 'note', message }];
  }
  const problem = skewProblem(k3sVersion, role, view.nodes);
  const remedy = `Set the version in the configuration to ${running}.`;
  if (problem) return [refusal(rule, `A new node would get a k3s that does not fit the cluster: ${problem}.`, remedy)];
  return [
    {
      rule,
      severity: 'warning',
      message: `A new node would get k3s ${k3sVersion}, and the cluster runs ${running}.`,
      remedy,
    },
  ];
}

/** The scheduler goes by requests, and the pods may use more than they request. */
function sizeConcerns({ fleet }: MoveList, { type, like }: Seat): Concern[] {
  const from = fleet.nodes.find(({ address }) => address === like)?.server.server_type;
  const to = fleet.types.find(({ name }) => name === type);
  if (!from || !to || !isDownsize(asServerType(from), asServerType(to))) return [];
  const message = `A ${to.name} has ${to.cores} cores and ${to.memory} GB, and a ${from.name} has ${from.cores} and ${from.memory} GB.`;
  return [
    { rule: 'downsize', severity: 'warning', message, remedy: '"k3s-rescale recommend" says whether that is enough.' },
  ];
}

function architectureConcerns({ guests }: Session, { fleet }: MoveList, { type, like }: Seat): Concern[] {
  const old = fleet.nodes.find(({ address }) => address === like);
  const wanted = fleet.types.find(({ name }) => name === type)?.architecture;
  if (!old || wanted === undefined || wanted === old.server.server_type.architecture) return [];
  const fact = `${String(type)} is ${wanted}, and ${old.server.server_type.name} is ${old.server.server_type.architecture}.`;
  if (!guests)
    return [
      refusal('no-ssh', `${fact} Without SSH, the images cannot be checked on the new node.`, 'Leave out --no-ssh.'),
    ];
  const snapshot =
    old.inState && isKubeHetznerServer(old.inState)
      ? ' kube-hetzner needs its own snapshot for that architecture, built with Packer.'
      : '';
  const message = `${fact} The images of the pods that move are checked before each drain. Those of CronJobs and of workloads that are scaled to zero are not.${snapshot}`;
  return [{ rule: 'other-architecture', severity: 'warning', message }];
}

/** Our own stack and kube-hetzner open another group when one is full, unless the configuration names one. */
function groupConcerns(
  { fleet, moves }: MoveList,
  seats: readonly Seat[],
  servers: readonly HetznerServer[],
): Concern[] {
  const sizes = new Map<number | undefined, number>();
  const resize = (group: number | undefined, by: number): number => {
    const size = (sizes.get(group) ?? servers.filter((server) => server.placement_group?.id === group).length) + by;
    sizes.set(group, size);
    return size;
  };
  return moves.flatMap((move): Concern[] => {
    const seat = seats.find((each) => each === seatOf(move));
    const model = seat && (fleet.nodes.find(({ address }) => address === seat.like) ?? siblingOf(fleet, seat.address));
    const group = model?.server.placement_group?.id;
    const isFull = group !== undefined && resize(group, 1) > PLACEMENT_GROUP_SIZE;
    if (move.kind === 'retire') resize(move.target?.server.placement_group?.id, -1);
    if (!isFull || !model || (model.declared && model.declared.placementGroupId === undefined)) return [];
    const message = `The placement group of ${model.name} would have more than ${PLACEMENT_GROUP_SIZE} servers, which Hetzner does not allow.`;
    const concern = refusal(
      'placement-group-full',
      message,
      'Retire one of its nodes first, or give the new node another group.',
    );
    return [model.inState && isKubeHetznerServer(model.inState) ? { ...concern, severity: 'warning' } : concern];
  });
}
