import { etcdMemberHealth } from '../../../../clients/guest/etcd-health.js';
import { type Concern, refusal } from '../../../../model/consent/concern.js';
import { Failure, Unreachable } from '../../../../model/util/errors.js';
import { groupBy } from '../../../../model/util/group.js';
import type { HetznerServer } from '../../../../model/hetzner/objects.js';
import { diskRoomProblems } from '../../../../model/kube/disk-room.js';
import { downsizeConcerns } from '../../../../model/kube/downsize.js';
import { drainConcerns } from '../../../../model/rules/drain.js';
import { etcdConcerns } from '../../../../model/kube/etcd.js';
import { capacityOf, isEtcdMember, isReady, nameOf } from '../../../../model/kube/objects.js';
import { placementConcerns } from '../../../../model/rules/placement.js';
import type { ClusterView } from '../../../../model/kube/view.js';
import { markerOf } from '../../../../model/stored/marker.js';
import { isDownsize } from '../../../../model/hetzner/server-types.js';
import { asServerType } from '../../../../model/hetzner/type-choices.js';
import type { ManagedNode } from '../../../inventory.js';
import { hostOf, type Session } from '../../../engine/session.js';
import { describeMarker, type Job } from '../jobs.js';

/** Each is a request through the API to a kubelet, so a big cluster is sampled where the scheduler will go first. */
const DISKS_ASKED = 6;

/** Whether the cluster can do without this node for a while. */
export function absenceConcerns(session: Session, view: ClusterView, job: Job): Concern[] {
  const { nodeName, server, node } = job.target;
  if (!job.changesType) {
    // Mending a running control plane restarts its k3s.
    return job.work === 'mend' && job.disrupts && server.status === 'running' ? etcdConcerns(view, nodeName) : [];
  }
  // Halfway through a drain the budgets look spent. If they really are, the drain says so and is rolled back.
  if (job.work === 'resume' && node.spec.unschedulable)
    return server.status === 'running' ? etcdConcerns(view, nodeName) : [];
  const scope = { podSelector: session.settings.drain.podSelector };
  const concerns = [
    ...etcdConcerns(view, nodeName),
    ...drainConcerns(view, nodeName, scope),
    ...placementConcerns(view, nodeName, scope),
  ];
  const { toType } = job;
  if (!toType || !isDownsize(asServerType(server.server_type), asServerType(toType))) return concerns;
  const memoryBytes = (capacityOf(node).memoryBytes * toType.memory) / server.server_type.memory;
  return [...concerns, ...downsizeConcerns(view, nodeName, { cores: toType.cores, memoryBytes })];
}

/** A Node stays Ready for most of a minute after its server went off, so Hetzner is asked too. */
export function powerConcerns(others: readonly HetznerServer[]): Concern[] {
  return others
    .filter(({ status }) => status !== 'running')
    .map(({ name, status }) =>
      refusal(
        'server-not-running',
        `${name} is ${status}, and a resize would take a second node down.`,
        'Bring it back first.',
      ),
    );
}

/** A marker blocks every node but its own. */
export function markerConcerns(view: ClusterView, resumed: readonly string[]): Concern[] {
  return view.nodes.flatMap((node) => {
    const marker = markerOf(node);
    const name = nameOf(node);
    if (!marker || resumed.includes(name)) return [];
    const command = marker.command === 'prepare' ? `finish ${name}` : marker.command;
    const remedy = `Run "k3s-rescale ${command}" or "k3s-rescale abort ${name}" first, in the project that manages it.`;
    return [refusal('another-node-marked', `On ${name}, ${describeMarker(marker)}.`, remedy)];
  });
}

/** Asks each other member itself: the Node's condition goes stale, and /readyz stays ok with one of three down. */
export async function memberConcerns(
  session: Session,
  nodes: readonly ManagedNode[],
  except: string,
): Promise<Concern[]> {
  const members = nodes.filter(({ name, node }) => name !== except && isEtcdMember(node));
  const concerns = members.map(async ({ name, server }): Promise<Concern[]> => {
    const host = hostOf(session, server);
    const health = host && (await etcdMemberHealth(host));
    if (!health || (health.healthy && !health.learner)) return [];
    const message = `etcd member ${name} is not healthy (${health.reason ?? 'it is still a learner'}), so no other node may go down.`;
    return [refusal('etcd-member-down', message, `Bring it back first: see "journalctl -u k3s" on ${name}.`)];
  });
  return (await Promise.all(concerns)).flat();
}

/** A full disk is often the very reason for a resize, so this can be consented to. */
export async function diskRoomConcerns({ kubectl }: Session, view: ClusterView, nodeName: string): Promise<Concern[]> {
  const pods = groupBy(view.pods, (pod) => pod.spec.nodeName);
  const takers = view.nodes
    .filter((node) => isReady(node) && !node.spec.unschedulable && nameOf(node) !== nodeName)
    .filter((node) => node.spec.taints.every(({ effect }) => effect === 'PreferNoSchedule'))
    .map(nameOf)
    .sort((a, b) => (pods.get(a)?.length ?? 0) - (pods.get(b)?.length ?? 0))
    .slice(0, DISKS_ASKED);
  const concerns = takers.map(async (name): Promise<Concern[]> => {
    try {
      const problems = diskRoomProblems([await kubectl.statsSummary(name)]);
      return problems.map((problem) =>
        refusal('low-disk', problem, `Free some disk on ${name}, or resize it first.`, 'low-disk'),
      );
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      const why = error instanceof Unreachable ? 'its kubelet did not answer' : error.message;
      return [{ rule: 'disk-unknown', severity: 'warning', message: `The free disk of ${name} is not known: ${why}` }];
    }
  });
  return (await Promise.all(concerns)).flat();
}
