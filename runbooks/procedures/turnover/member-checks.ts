// The preflight checks for adding or removing a control plane.
import { isResize, plannedServers } from '../../../inspector/servers.js';
import { type Concern, refusal } from '../../../model/consent/concern.js';
import { allAddressesOf } from '../../../model/hetzner/objects.js';
import { membershipProblems } from '../../../model/kube/members.js';
import { isEtcdMember } from '../../../model/kube/objects.js';
import { counted, listed } from '../../../model/util/text.js';
import { hostIn } from '../../../model/util/url.js';
import type { Session } from '../../engine/session.js';
import type { ManagedNode } from '../../fleet/fleet.js';
import { readMembers } from '../../fleet/members.js';
import { isUp, membersDown } from '../../fleet/others-out.js';
import { isFounder } from './joining.js';
import type { MoveList } from './move-list.js';
import { type Departure, isRebuild, roleIn, type Seat, seatOf } from './moves.js';

export async function memberConcerns(session: Session, list: MoveList): Promise<Concern[]> {
  const { fleet } = list;
  const moves = list.moves.filter((move) => roleIn(move) === 'control-plane');
  if (moves.length === 0) return [];
  const seats = moves.flatMap((move) => seatOf(move) ?? []);
  const departures = moves.filter((move) => move.kind === 'retire');
  const members = fleet.nodes.filter(({ role }) => role === 'control-plane');

  if (!session.guests)
    return [refusal('no-ssh', "Without SSH, etcd's member list cannot be read.", 'Leave out --no-ssh.')];
  const datastores = members.map(({ name }) => fleet.guests.answered.get(name)?.setup.datastore);
  if (datastores.includes('sqlite')) {
    const message = 'The cluster is kept in SQLite, which a second control plane cannot join.';
    return [
      refusal(
        'sqlite',
        message,
        'Take a snapshot, and restart k3s there with cluster-init, which moves the data into etcd for good.',
      ),
    ];
  }
  if (datastores.includes('external')) {
    const message = 'The datastore is external, or etcd runs on servers of its own.';
    return [
      refusal('external-datastore', message, 'Only control planes with embedded etcd can be added or removed here.'),
    ];
  }
  const staying = members.filter(({ address }) => departures.every((move) => move.address !== address));
  const isThere = ({ address }: Seat): boolean => staying.some((node) => node.address === address);
  const atEnd = staying.length + seats.filter((seat) => !isThere(seat) && !seat.isSpare).length;
  if (atEnd === 0) {
    const message = `${listed(departures.map(({ label }) => label))} cannot go: the cluster would have no control plane left.`;
    return [refusal('last-member', message, 'To give a control plane another type, replace it.')];
  }
  return [
    ...(await healthConcerns(session, list, members, seats, departures)),
    ...typeAndCount(list, members),
    ...(await founderConcerns(session, list, seats, departures)),
    ...(await addressConcerns(session, list, departures)),
    ...quorumConcerns(members.length, atEnd, seats.length),
  ];
}

/** A dead voter blocks every join, and a member that has no Node costs the quorum at the next outage. */
async function healthConcerns(
  session: Session,
  { fleet, moves }: MoveList,
  members: readonly ManagedNode[],
  seats: readonly Seat[],
  departures: readonly Departure[],
): Promise<Concern[]> {
  const [first] = moves;
  const leavesFirst = first?.kind === 'retire' && awaitsNoJoin(first, members) ? first.address : undefined;
  const relied = members.filter(
    ({ address }) =>
      address !== leavesFirst &&
      seats.every((seat) => seat.address !== address || departures.some((move) => move.address === address)),
  );
  const down = relied.filter((member) => !isUp(member) || !fleet.guests.answered.has(member.name));
  if (down.length > 0) {
    return down.map(({ name }) =>
      refusal(
        'etcd-member-down',
        `Control plane ${name} is down or does not answer over SSH, so etcd's members may not change.`,
        `Bring it back first. If it is lost, run "k3s-rescale retire ${name} --accept delete-server", and then add another.`,
      ),
    );
  }
  const inMotion = [leavesFirst, ...seats.map(({ address }) => address)];
  const names = (fleet.state ?? [])
    .filter(({ address }) => inMotion.includes(address))
    .map(({ name }) => name.toLowerCase());
  const isInMotion = (problem: string): boolean =>
    names.some((name) => problem.includes(`(${name}-`) || problem.startsWith(`${name} `));
  // Once the only old member is on its way out, its successor is all that is left to ask.
  const asked = relied.length > 0 ? relied : members;
  const problems = membershipProblems(await readMembers(session, asked), fleet.view.nodes.filter(isEtcdMember));
  const remedy =
    'Remove a member that has no Node with "etcdctl member remove" on a control plane, or wait until a new one votes.';
  return [
    ...(await membersDown(session, relied)),
    ...problems
      .filter((problem) => !isInMotion(problem))
      .map((problem) => refusal('etcd-members', `${problem}.`, remedy)),
  ];
}

/** Whether it has no successor, or an earlier run has seen its successor join. */
function awaitsNoJoin({ successor, target }: Departure, members: readonly ManagedNode[]): boolean {
  if (!successor) return true;
  if (!target?.marker) return false;
  // A Node that somebody has deleted has taken our cordon with it.
  const hasJoined = members.some(({ address, node }) => address === successor.address && node !== undefined);
  return target.marker.shutdownAsked || target.marker.cordonIsOurs || (!target.node && hasJoined);
}

function typeAndCount({ fleet, moves }: MoveList, members: readonly ManagedNode[]): Concern[] {
  const added = moves.flatMap((move) => (move.kind === 'add' && move.seat.role === 'control-plane' ? move.seat : []));
  const dropped = moves
    .flatMap((move) =>
      move.kind === 'retire' && move.role === 'control-plane' && !move.successor ? (move.target ?? []) : [],
    )
    .filter(({ marker }) => !marker);
  if (moves.some((move) => move.kind === 'retire' && move.successor) || added.length + dropped.length === 0) return [];
  const isResized = plannedServers(fleet.plan).some(
    (server) => isResize(server) && members.some(({ address }) => address === server.address),
  );
  const isSwap = added.some(({ type }) => dropped.some(({ server }) => server.server_type.name !== type));
  if (!isResized && !(isSwap && added.length !== dropped.length)) return [];
  const message = 'The configuration changes both the type and the number of the control planes.';
  const remedy =
    'Put the old type back, and change the number with "k3s-rescale scale". Then change the type with "k3s-rescale apply" or "k3s-rescale replace". With three members, that costs no downtime.';
  return [refusal('type-and-count', message, remedy)];
}

/** A new server with the settings of the first one starts a second, empty cluster. */
async function founderConcerns(
  { project }: Session,
  { fleet, bootstrap }: MoveList,
  seats: readonly Seat[],
  departures: readonly Departure[],
): Promise<Concern[]> {
  const concerns: Concern[] = [];
  for (const { label } of seats.filter(
    ({ address }) => address === bootstrap && fleet.nodes.every((node) => node.address !== address),
  )) {
    const message = `${label} is the bootstrap node, and has yet to be created, so it would start a second, empty cluster.`;
    concerns.push(refusal('founds-cluster', message, 'Give that role to a control plane that exists.'));
  }
  for (const { address, label } of departures.filter(isRebuild)) {
    if (!isFounder(fleet.guests.answered.get(label))) continue;
    const { plan } = await (await project.terraform()).plan({ target: address, replace: address });
    const change = plan.changes.find((each) => each.address === address);
    if (!change?.after.user_data || change.after.user_data !== change.before.user_data) continue;
    const message = `${label} founded the cluster, and with the same user_data its successor would start a second, empty one.`;
    concerns.push(
      refusal(
        'founds-cluster',
        message,
        'Make its user_data join another control plane, with ignore_changes on user_data, and run this again.',
      ),
    );
  }
  return concerns;
}

async function addressConcerns(
  { kubernetes, workstation }: Session,
  { fleet }: MoveList,
  departures: readonly Departure[],
): Promise<Concern[]> {
  const host = hostIn((await kubernetes.identity()).server);
  const resolved = await workstation.resolve(host);
  const joined = [...fleet.guests.answered.values()].map(({ setup }) => String(setup.config.server));
  return departures.flatMap(({ target }): Concern[] => {
    if (!target) return [];
    const { name, server, declared } = target;
    const own = allAddressesOf(server);
    const concerns: Concern[] = [];
    if (own.includes(host)) {
      concerns.push({
        rule: 'api-address',
        severity: 'note',
        message: `The kubeconfig leads to ${name}, and is rewritten to lead to another control plane before that goes.`,
      });
    } else if (resolved.length > 0 && resolved.every((address) => own.includes(address))) {
      concerns.push(
        refusal(
          'api-address',
          `The kubeconfig leads to ${host}, which is ${name}.`,
          'Point that name at another control plane or at a load balancer first, or put the address itself into the kubeconfig.',
        ),
      );
    }
    if (!declared && own.some((address) => joined.some((url) => url.includes(`//${address}:`)))) {
      const message = `Other nodes were told to join through ${name}. They keep working without it, but a new node cannot join through an address that is gone.`;
      concerns.push({
        rule: 'join-address',
        severity: 'warning',
        message,
        remedy: 'See that your configuration names another one afterwards.',
      });
    }
    return concerns;
  });
}

function quorumConcerns(atStart: number, atEnd: number, joins: number): Concern[] {
  const rule = 'etcd-no-redundancy';
  if (atEnd < 3 && atEnd !== atStart) {
    return [
      {
        rule,
        severity: 'warning',
        message: `etcd will have ${counted(atEnd, 'member')}, so losing any control plane stops the API. Three members survive the loss of one.`,
      },
    ];
  }
  if (atStart > 1 || joins === 0) return [];
  return [
    {
      rule,
      severity: 'warning',
      message:
        'While etcd has two members it needs both. If one fails then, the way out is a restore from the snapshot.',
    },
  ];
}
