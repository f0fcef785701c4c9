import type { CopySource } from '../../clients/kubernetes/copy-source.js';
import { withoutInstanceKeys } from '../../inspector/plan.js';
import { type ClusterCopy, COPY_HEADER, type CopiedServer } from '../../model/copy/copy.js';
import { copyNodes, copyObjects } from '../../model/copy/objects.js';
import { isEtcdMember } from '../../model/kube/objects.js';
import type { ManagedNode } from '../../runbooks/fleet/fleet.js';
import { poolOf } from '../../runbooks/fleet/select.js';
import type { ResizeJob } from '../../runbooks/procedures/resize/jobs.js';
import type { ResizeReview } from '../../runbooks/procedures/resize/review.js';

/**
 * The jobs that change a server's type. A job for a type that Hetzner does not know has been refused, and is left out.
 */
export function resizesIn({ jobs }: Pick<ResizeReview, 'jobs'>): ResizeJob[] {
  return jobs.filter(({ outage, goal }) => outage === 'power-cycle' && goal.toType !== undefined);
}

/** The cluster with the review's resizes pending, whichever layout describes it and however they were asked for. */
export function copyOfFleet(review: ResizeReview, { raw, scalableKinds }: CopySource): ClusterCopy {
  const { fleet, concerns } = review;
  const resizes = resizesIn(review);
  const blocks = [...new Set(fleet.nodes.map(blockOf))];
  const servers = fleet.nodes.map((node): CopiedServer => {
    const { name, nodeName, role, server, poolKey } = node;
    const goal = resizes.find(({ target }) => target.name === name)?.goal;
    const isUnique = fleet.nodes.filter((other) => other.poolKey === poolKey).length === 1;
    return {
      ...{ name, nodeName, role, pool: poolOf(node) },
      key: poolKey !== undefined && isUnique ? poolKey.slice(poolKey.indexOf('/') + 1) : name,
      block: blocks.indexOf(blockOf(node)),
      ...{ location: server.location.name, type: server.server_type.name, diskGb: server.primary_disk_size },
      resize: goal && { to: goal.to, keepDisk: goal.keepDisk },
    };
  });
  const types = [
    ...fleet.nodes.map(({ server }) => server.server_type),
    ...resizes.flatMap(({ goal }) => goal.toType ?? []),
  ];
  const controlPlanes = fleet.nodes.filter(({ role }) => role === 'control-plane');
  const hasOrder = concerns.some(({ rule }) => rule === 'dependency-order');
  return {
    ...COPY_HEADER,
    datastore: controlPlanes.length > 1 || fleet.view.nodes.some(isEtcdMember) ? 'etcd' : 'sqlite',
    serverTypes: [...new Map(types.map((type) => [type.name, type])).values()].map(
      ({ name, architecture, cores, memory, disk }) => ({ name, architecture, cores, memoryGb: memory, diskGb: disk }),
    ),
    servers,
    blockOrder: hasOrder ? [...new Set(resizes.map(({ target }) => blocks.indexOf(blockOf(target))))] : [],
    nodes: copyNodes(raw),
    scalableKinds,
    objects: copyObjects(raw, fleet.view),
  };
}

/** The servers of our own stack do not depend on each other, so they count as one block. */
function blockOf({ declared, address }: ManagedNode): string {
  return declared ? '' : withoutInstanceKeys(address);
}
