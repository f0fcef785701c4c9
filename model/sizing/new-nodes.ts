// What a node that does not exist yet would look like to the scheduler, and what could not follow onto it.
import { belongsToNode } from '../kube/eviction.js';
import type { HetznerType } from '../hetzner/objects.js';
import type { Pod } from '../kube/objects.js';
import { type ClusterView, nodeNamed, podsOn } from '../kube/view.js';
import { renamed } from '../scheduling/newcomer.js';
import { reaches, suits } from '../scheduling/node-filters.js';
import { Occupancy } from '../scheduling/occupancy.js';
import type { Member } from './member.js';

/** Another node like this one, which has only the pods that every node gets. */
export function copyOf(view: ClusterView, model: Member, number: number): { member: Member; pods: Pod[] } {
  const name = `new-${number}-like-${model.nodeName}`;
  const pods = podsOn(view, model.nodeName)
    .filter(belongsToNode)
    .map((pod) => ({
      ...pod,
      metadata: { ...pod.metadata, name: `${pod.metadata.name}-${number}`, uid: `${pod.metadata.uid}-${number}` },
      spec: { ...pod.spec, nodeName: name },
    }));
  const node = nodeNamed(view, model.nodeName) ?? model.node;
  const type = model.server.server_type;
  return { member: { ...model, name, nodeName: name, node: renamed(node, name, type, type) }, pods };
}

/** Whether a pod or a volume names one of these nodes, or a type or an architecture that `type` does not have. */
export function isAnythingBoundTo(view: ClusterView, members: readonly Member[], type?: HetznerType): boolean {
  return members.some(({ node, nodeName, server }) => {
    const nodes = [node, renamed(node, `new-${nodeName}`, server.server_type, type ?? server.server_type)];
    const { rooms } = new Occupancy({ ...view, nodes, pods: [], attachments: [] });
    const [old, fresh] = [rooms.find(({ name }) => name === nodeName), rooms.find(({ name }) => name !== nodeName)];
    if (!old || !fresh) return false;
    const pods = podsOn(view, nodeName).filter((pod) => !belongsToNode(pod));
    return (
      pods.some((pod) => suits(old, pod) && !suits(fresh, pod)) ||
      view.volumes.some((volume) => reaches(old, volume) && !reaches(fresh, volume))
    );
  });
}
