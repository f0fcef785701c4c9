import { diskAfter } from '../../model/hetzner/objects.js';
import { handMadeOn } from '../../model/kube/hand-made.js';
import type { KubeNode } from '../../model/kube/objects.js';
import type { Marker } from '../../model/stored/marker.js';
import { isRecorded, markWithoutNode, removeMarker, writeMarker } from '../engine/journal.js';
import type { Work } from '../engine/procedure.js';
import { done, missing, type Step } from '../engine/runner.js';

/** Marks the node, and cordons it unless somebody already has. An earlier run's marker stays. */
export function cordon(work: Work): Step {
  const { session, guard, node } = work;
  return {
    name: 'cordon',
    limit: 'answer',
    async check() {
      const { spec } = await node.requireNode();
      const { marker } = node;
      if (!marker || !spec.unschedulable || !isRecorded(node, marker))
        return missing('the node is not marked and cordoned');
      return done(marker.cordonIsOurs ? undefined : 'somebody else had cordoned it, so it will stay cordoned');
    },
    async act() {
      const { node: seen, marker } = node.seen;
      if (marker && seen?.spec.unschedulable) return writeMarker(session, seen, marker);
      await guard.cordon(node, (now) => ({
        ...(node.marker ?? newMarker(work, now)),
        ...(work.job.removal && { baseline: work.baseline }),
        cordonIsOurs: !now.spec.unschedulable || node.marker?.cordonIsOurs === true,
      }));
    },
  };
}

/** For work that begins long before the cordon. A server that has no Node is marked in the journal alone. */
export function mark(work: Work): Step {
  const { session, node } = work;
  return {
    name: 'mark',
    limit: 'answer',
    async check() {
      const seen = await node.readNode();
      const { marker } = node;
      return marker && (!seen || isRecorded(node, marker)) ? done() : missing('the node is not marked');
    },
    act() {
      const { node: seen, marker = { ...newMarker(work, seen), cordonIsOurs: false } } = node.seen;
      return seen ? writeMarker(session, seen, marker) : markWithoutNode(session, node, marker);
    },
  };
}

export function uncordon({ guard, node }: Pick<Work, 'guard' | 'node'>): Step {
  return {
    name: 'uncordon',
    limit: 'answer',
    async check() {
      const { spec } = await node.requireNode();
      if (node.marker?.cordonIsOurs) return missing('the node is still cordoned by k3s-rescale');
      return done(spec.unschedulable ? 'somebody else cordoned it, so it stays cordoned' : undefined);
    },
    async act() {
      const { node: seen, marker } = node.seen;
      if (seen && marker) await guard.uncordon(node, seen, marker);
    },
  };
}

/** It needs the Node, because the journal is all that remembers a node that has none. */
export function unmark({ session, node, soak }: Pick<Work, 'session' | 'node' | 'soak'>): Step {
  return {
    name: 'unmark',
    limit: 'answer',
    async check() {
      await node.requireNode();
      return node.marker || node.entry ? missing('the node is still marked') : done();
    },
    act: () => removeMarker(session, node, soak()),
  };
}

function newMarker(
  { session: { workstation, clock }, command, job: { goal, removal }, node, baseline }: Work,
  seen: KubeNode | undefined,
): Omit<Marker, 'cordonIsOurs'> {
  return {
    version: 1,
    command,
    by: workstation.operator,
    since: new Date(clock.date()).toISOString(),
    serverId: node.serverId,
    shutdownAsked: false,
    // The Node's boot id is fresh; the guest was measured when the run began.
    before: { ...node.sizes, bootId: seen?.status.nodeInfo.bootID },
    to: { type: goal?.to ?? removal?.successor?.type ?? node.type, diskGb: diskAfter(node.server, goal) },
    ...(removal && {
      removal: {
        ...handMadeOn(seen),
        successor: removal.successor,
        ...(node.server.status === 'off' && { wasOff: true }),
      },
    }),
    baseline,
  };
}
