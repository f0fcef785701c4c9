// The conditions of each disruptive act. They are all read again just before the act.
import { longhornVolumesOn } from '../../model/addons/longhorn.js';
import { describeConcern } from '../../model/consent/concern.js';
import { type HetznerServer, isBusy } from '../../model/hetzner/objects.js';
import { attachmentsToWaitFor } from '../../model/kube/attachments.js';
import { membersOfNode } from '../../model/kube/members.js';
import { capacityOf, isEtcdMember, isReady, nameOf } from '../../model/kube/objects.js';
import { emptinessOf } from '../../model/rules/emptiness.js';
import { localData } from '../../model/rules/local-data.js';
import { Failure, Unreachable } from '../../model/util/errors.js';
import { type Lock, LockLost } from '../exclusion/lock.js';
import { renewHold } from '../exclusion/maintenance.js';
import type { ApplyWatch } from '../exclusion/state-lock.js';
import type { Fleet, ManagedNode } from '../fleet/fleet.js';
import { readMembers } from '../fleet/members.js';
import { isDeadWorker, membersDown, othersDown, othersMarked, predecessorOf } from '../fleet/others-out.js';
import { NodeHandle, type ServerRef } from './node.js';
import type { Session } from './session.js';

export interface Situation {
  readonly act: Act;
  readonly session: Session;
  readonly subject: ServerRef;
  readonly lock: Lock | undefined;
  readonly applies: ApplyWatch;
  /** The ids of the servers that this run has out together. */
  readonly wave: ReadonlySet<number>;
  /** The uids of the pods that were on the node when its drain began. */
  readonly podsAtDrain: ReadonlySet<string>;
  /** The other nodes, as last read, whose kubelet gives no sign of life. */
  readonly silentNodes: () => Promise<string[]>;
  readonly server: () => Promise<HetznerServer>;
  /** One reading for all conditions. Undefined if the API is silent, and this act may do without it. */
  readonly cluster: () => Promise<{ readonly fleet: Fleet; readonly own: ManagedNode } | undefined>;
}

interface Rules {
  /** In this order. The lock comes last: while it is ours, no other run has changed what was read before it. */
  readonly needs: readonly (keyof typeof CONDITIONS)[];
  /** When the act goes ahead although the Kubernetes API does not answer: always, or for a control plane alone. */
  readonly withoutApi?: 'always' | 'control-plane';
}

const OUT_OF_SERVICE = ['marked', 'cordoned', 'othersUp'] as const;

export const ACTS = {
  cordon: { needs: ['othersAlive', 'held', 'othersUp', 'lock'] },
  evict: { needs: [...OUT_OF_SERVICE, 'lock'] },
  'shut down': { needs: ['othersAlive', 'held', ...OUT_OF_SERVICE, 'empty', 'noData', 'noMember', 'lock'] },
  // A guest that hangs in its shutdown has stopped its API server.
  'cut the power': { needs: ['consent', ...OUT_OF_SERVICE, 'empty', 'lock'], withoutApi: 'control-plane' },
  'change the type': { needs: ['noApply', 'serverOff', 'lock'], withoutApi: 'always' },
  'power on': { needs: ['noApply', 'lock'], withoutApi: 'always' },
  /** Takes back a shutdown of ours after the lock was lost, so it cannot ask for the lock. */
  'undo the shutdown': { needs: ['noApply'] },
  'restart k3s': { needs: ['held', ...OUT_OF_SERVICE, 'lock'] },
  /** For a node that is out already, and needs the restart to come back. */
  'refresh k3s': { needs: ['othersUp', 'lock'] },
  /** Goes back to settings that worked. The new ones may be why the API is down. */
  'revive k3s': { needs: ['othersUp', 'lock'], withoutApi: 'always' },
  'copy the datastore': { needs: ['lock'] },
  'refresh the state': { needs: ['lock'] },
  'create a server': { needs: ['lock'] },
  /** Deletes what a failed creation has left beside the server that it did not get. */
  'undo the creation': { needs: ['lock'] },
  'remove the member': { needs: ['othersAlive', 'held', ...OUT_OF_SERVICE, 'empty', 'noData', 'lock'] },
  'stop k3s': { needs: ['marked', 'noMember', 'lock'] },
  'delete the Node': { needs: ['marked', 'noMember', 'serverOff', 'lock'] },
  'delete the server': { needs: ['othersAlive', 'marked', 'othersUp', 'noData', 'noMember', 'serverOff', 'lock'] },
  uncordon: { needs: ['fit', 'lock'] },
  /** Any other act of a step, such as a hook or a write to the journal. */
  write: { needs: ['lock'], withoutApi: 'always' },
} satisfies Record<string, Rules>;

export type Act = keyof typeof ACTS;

export function mayGoWithoutApi({ act, subject }: Pick<Situation, 'act' | 'subject'>): boolean {
  const { withoutApi }: Rules = ACTS[act];
  return withoutApi === 'always' || (withoutApi === 'control-plane' && subject.isControlPlane);
}

type Condition = (situation: Situation) => Promise<string[]> | string[];
type Name =
  | 'lock'
  | 'lockAfterwards'
  | 'held'
  | 'marked'
  | 'cordoned'
  | 'empty'
  | 'noData'
  | 'noMember'
  | 'fit'
  | 'othersAlive'
  | 'othersUp'
  | 'serverOff'
  | 'noApply'
  | 'consent';

/** Each condition returns the obstacles that may go away, and throws for one that will not. */
export const CONDITIONS: Record<Name, Condition> = {
  async lock(situation) {
    const { act, lock } = situation;
    // The lock is stored in the API, so a run that has no lock yet may act only to bring the API back.
    if (!lock && mayGoWithoutApi(situation)) return [];
    if (!lock) throw new LockLost(`This run has no lock, and may not ${act}.`);
    try {
      await lock.assertHeld();
    } catch (error) {
      if (!(error instanceof Unreachable) || !mayGoWithoutApi(situation)) throw error;
      const { asleepSince } = lock;
      // Another run may have put the node back in service meanwhile, and these two would take it out again.
      if (asleepSince !== undefined && (act === 'cut the power' || act === 'revive k3s')) throw error;
      if (asleepSince !== undefined) await requireNoShutdownSince(situation, asleepSince);
    }
    return [];
  },

  /** Hetzner and Terraform take no fencing token, so this process may have stopped between its checks and its act. */
  async lockAfterwards({ lock }) {
    await lock?.assertHeld().catch((error: unknown) => {
      if (!(error instanceof Unreachable)) throw error;
      if (lock.asleepSince === undefined) return;
      throw new LockLost('This run was stopped for long enough to lose its lock, and Kubernetes does not answer.');
    });
    return [];
  },

  /** Like the lock, the hold is proved by renewing it. A node that is out already does not wait for it. */
  async held({ act, lock, session, subject }) {
    const isOut =
      subject instanceof NodeHandle && (subject.server.status === 'off' || (act === 'cordon' && subject.marker));
    return isOut || !lock ? [] : renewHold(session, () => lock.assertHeld());
  },

  async marked({ cluster, subject }) {
    const seen = await cluster();
    if (seen && !seen.own.marker)
      throw new Failure(`Somebody has uncordoned or unmarked ${subject.name}: it has no marker.`);
    return [];
  },

  async cordoned({ cluster, subject }) {
    const own = (await cluster())?.own;
    if (!own || own.node?.spec.unschedulable) return [];
    // No pod can be scheduled on a server that has no Node, and one that is to be deleted needs none.
    if (!own.node && own.marker?.removal) return [];
    if (!own.node) throw new Failure(`Node ${own.nodeName} has been deleted from the cluster.`);
    throw new Failure(`Somebody has uncordoned or unmarked ${subject.name}: it has no cordon.`);
  },

  async empty({ cluster, session, podsAtDrain, wave }) {
    const seen = await cluster();
    // Nothing can be evicted from a server that is off, and nothing runs there.
    if (!seen || seen.own.server.status === 'off') return [];
    const { fleet, own } = seen;
    const wanted = { podSelector: session.settings.drain.podSelector, baseline: own.marker?.baseline };
    const mates = fleet.nodes.flatMap((node) => (node !== own && wave.has(node.server.id) ? node.nodeName : []));
    const { toEvict, scope, brokenBudgets } = emptinessOf(fleet.view, own.nodeName, wanted, podsAtDrain, mates);
    return [
      ...brokenBudgets,
      ...toEvict.map((pod) => `${nameOf(pod)} is on the node`),
      ...attachmentsToWaitFor(fleet.view, own.nodeName, scope),
    ];
  },

  /** Only for a node that is to be deleted. */
  async noData({ cluster, session }) {
    const seen = await cluster();
    if (!seen?.own.marker?.removal || session.accepted.includes('lose-local-data')) return [];
    const [{ view }, { nodeName }] = [seen.fleet, seen.own];
    const replicas = longhornVolumesOn(view, nodeName).map((volume) => `a replica of Longhorn volume ${volume}`);
    return [...localData(view, nodeName), ...replicas].map((data) => `${data} is on the node's disk`);
  },

  /** Only for a control plane that is to be deleted. A member that is stopped or deleted still counts for the quorum. */
  async noMember({ cluster, session }) {
    const seen = await cluster();
    if (!seen?.own.marker?.removal || seen.own.role !== 'control-plane') return [];
    const { fleet, own } = seen;
    const members = await readMembers(
      session,
      fleet.nodes.filter((node) => node !== own),
    );
    const isListed = membersOfNode(members, own.nodeName).length > 0 || members.some(({ name }) => name === '');
    return isListed ? [`${own.name} is still on etcd's member list`] : [];
  },

  /** It can take long, so it comes before the conditions whose reads must be the freshest. */
  othersAlive: async ({ silentNodes }) =>
    (await silentNodes()).map((name) => `the kubelet of ${name} does not answer, and has not renewed its lease`),

  async othersUp({ act, cluster, session, subject, wave }) {
    // The restart of a worker that is out already takes nothing more away.
    if (act === 'refresh k3s' && !subject.isControlPlane) return [];
    if (act === 'revive k3s') return quorumAtStake({ cluster, session, subject });
    const seen = await cluster();
    if (!seen) return [];
    const { fleet, own } = seen;
    const mates = fleet.nodes.filter(({ server, marker }) => marker && wave.has(server.id));
    const marked = othersMarked(
      fleet,
      [own, ...mates].map(({ nodeName }) => nodeName),
    );
    // The cordon of a server that is off, and the removal of a dead worker, take no further node down.
    if ((act === 'cordon' && own.server.status === 'off') || (own.marker && isDeadWorker(own)))
      return marked.map(describeConcern);
    const members = await membersDown(
      session,
      fleet.nodes.filter((node) => node !== own),
    );
    return [...marked, ...othersDown(fleet, [own, ...mates]), ...members].map(describeConcern);
  },

  /** A node that has not been off is given back as it was found. The patch fails if the Node is not as last read. */
  async fit({ subject, server }) {
    if (!(subject instanceof NodeHandle) || subject.oldBootId === undefined) return [];
    const { status, server_type: type } = await server();
    const { node } = subject.seen;
    if (status !== 'running') return [`the server is ${status}`];
    if (!node || !isReady(node)) return ['the Node is not Ready'];
    return capacityOf(node).cores === type.cores ? [] : [`the Node does not have a ${type.name}'s cores`];
  },

  async serverOff({ act, server, subject }) {
    const now = await server();
    if (isBusy(now)) return [`Hetzner is still working on the server (${now.status})`];
    if (now.status === 'off') return [];
    if (act !== 'change the type') throw new Failure(`${subject.name} is running again, so it is not deleted.`);
    throw new Failure(
      `${subject.name} is running again as ${now.server_type.name}, and an apply now would cut its power.`,
    );
  },

  /** Our own apply takes the state lock by itself. */
  noApply: ({ act, applies, subject }) =>
    act === 'change the type' ? applies.orphans(subject.serverId) : applies.obstacles(subject.serverId),

  /** A successor that never joined has run no pod, and its guest may never have come up. */
  async consent({ cluster, session }) {
    if (session.accepted.includes('hard-poweroff')) return [];
    const seen = await cluster();
    const neverJoined = seen && seen.fleet.journal.entries.get(seen.own.server.id)?.nodeUid === '';
    return neverJoined && predecessorOf(seen.fleet, seen.own) ? [] : ['--accept hard-poweroff was not given'];
  },
};

/** A member that is still healthy may be all that keeps the quorum, while another is down. */
async function quorumAtStake({
  cluster,
  session,
  subject,
}: Pick<Situation, 'cluster' | 'session' | 'subject'>): Promise<string[]> {
  if (!subject.isControlPlane || !(subject instanceof NodeHandle)) return [];
  if ((await membersDown(session, [subject.seen])).length > 0) return [];
  const seen = await cluster();
  const others =
    seen?.fleet.nodes.filter((other) => other !== seen.own && other.node && isEtcdMember(other.node)) ?? [];
  return [
    ...others
      .filter(({ server }) => server.status !== 'running')
      .map(
        ({ name, server }) =>
          `etcd member ${name} is ${server.status}, so a restart would stop the API; start it first`,
      ),
    ...(await membersDown(session, others)).map(describeConcern),
  ];
}

/** With the API down, only Hetzner can tell that another run has had the node while this process was stopped. */
async function requireNoShutdownSince({ session, subject }: Situation, since: number): Promise<void> {
  const actions = await session.hetzner.recentActions(subject.serverId);
  if (actions.some(({ command, started }) => /^(shutdown|stop)_server$/.test(command) && Date.parse(started) > since)) {
    throw new LockLost(
      `This run was stopped for long enough to lose its lock, and ${subject.name} was shut down meanwhile.`,
    );
  }
}
