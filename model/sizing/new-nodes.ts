// What a node that does not exist yet would look like to the scheduler, and what could not follow onto it.
import { belongsToNode } from '../kube/eviction.js';
import type { HetznerType } from '../hetzner/objects.js';
import { type KubeNode, type Pod } from '../kube/objects.js';
import { type ClusterView, nodeNamed, perView } from '../kube/view.js';
import { reaches, suits } from '../scheduling/node-filters.js';
import { Occupancy } from '../scheduling/occupancy.js';
import { groupBy } from '../util/group.js';
import type { Member } from './member.js';

const ARCHITECTURES: Readonly<Record<string, string>> = { arm: 'arm64', x86: 'amd64' };

const podsByNode = perView(({ pods }) => groupBy(pods, ({ spec }) => spec.nodeName));

/** Another node like this one, which has only the pods that every node gets. */
export function copyOf(view: ClusterView, model: Member, number: number): { member: Member; pods: Pod[] } {
  const name = `new-${number}-like-${model.nodeName}`;
  const pods = (podsByNode(view).get(model.nodeName) ?? []).filter(belongsToNode).map((pod) => ({
    ...pod,
    metadata: { ...pod.metadata, name: `${pod.metadata.name}-${number}`, uid: `${pod.metadata.uid}-${number}` },
    spec: { ...pod.spec, nodeName: name },
  }));
  const node = nodeNamed(view, model.nodeName) ?? model.node;
  return { member: { ...model, name, nodeName: name, node: renamed(node, name, model.server.server_type) }, pods };
}

/** Whether a pod or a volume names one of these nodes, or a type or an architecture that `type` does not have. */
export function isAnythingBoundTo(view: ClusterView, members: readonly Member[], type?: HetznerType): boolean {
  return members.some(({ node, nodeName, server }) => {
    const nodes = [node, renamed(node, `new-${nodeName}`, type ?? server.server_type)];
    const { rooms } = new Occupancy({ ...view, nodes, pods: [], attachments: [] });
    const [old, fresh] = [rooms.find(({ name }) => name === nodeName), rooms.find(({ name }) => name !== nodeName)];
    if (!old || !fresh) return false;
    const pods = (podsByNode(view).get(nodeName) ?? []).filter((pod) => !belongsToNode(pod));
    return (
      pods.some((pod) => suits(old, pod) && !suits(fresh, pod)) ||
      view.volumes.some((volume) => reaches(old, volume) && !reaches(fresh, volume))
    );
  });
}

function renamed(node: KubeNode, name: string, type: HetznerType): KubeNode {
  const own: Readonly<Record<string, string | undefined>> = {
    hostname: name,
    arch: ARCHITECTURES[type.architecture],
    'instance-type': type.name,
  };
  // Storage drivers tie a volume to a node with labels of their own, which hold its name.
  const labels = Object.entries(node.metadata.labels).map(([key, value]): [string, string] => [
    key,
    own[/^(?:beta\.|node\.)?kubernetes\.io\/(.*)$/.exec(key)?.[1] ?? ''] ??
      (value === node.metadata.name ? name : value),
  ]);
  return { ...node, metadata: { ...node.metadata, name, labels: Object.fromEntries(labels) } };
}
