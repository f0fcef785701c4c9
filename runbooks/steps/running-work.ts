import { evictablePods } from '../../model/kube/eviction.js';
import { nameOf, type Pod } from '../../model/kube/objects.js';
import { doesOneTask, endsByItself, isOfJob, unrepeatableAmong } from '../../model/kube/unrepeatable.js';
import { listed } from '../../model/util/text.js';
import type { Work } from '../engine/procedure.js';
import { done, type Step, waiting } from '../engine/runner.js';

/** It follows the cordon, so little new work arrives while it waits. */
export function awaitRunningWork({ session: { kubernetes, settings, accepted }, node }: Work): Step {
  const { nodeName } = node;
  const mayKill = accepted.includes('kill-jobs');
  let awaited = new Map<Pod, string>();
  return {
    name: 'running work',
    limit: 'drain',
    optional: mayKill,
    when: () => node.server.status === 'running',
    async check() {
      const all = evictablePods(await kubernetes.podsOn(nodeName), nodeName);
      const selected = new Set(evictablePods(all, nodeName, settings.drain));
      // A Job that the selector leaves out would be destroyed by the shutdown.
      const atRisk = all.filter((pod) => selected.has(pod) || doesOneTask(pod));
      awaited = unrepeatableAmong(atRisk, atRisk.some(isOfJob) ? await kubernetes.jobs() : []);
      const reasons = [...awaited].map(([pod, reason]) => `${nameOf(pod)} (${reason})`);
      return awaited.size === 0 ? done() : waiting(`still running: ${listed(reasons)}`);
    },
    get remedy() {
      if (mayKill) return 'That work is evicted now, as --accept kill-jobs allows.';
      const way = [...awaited.keys()].every(endsByItself)
        ? 'Let that work end, or give it a longer --drain-timeout.'
        : 'A pod that never ends by itself must be moved, or have its annotation removed.';
      return `${way} To evict it after the wait, add --accept kill-jobs.`;
    },
  };
}

/** Work that tolerates the cordon can start on the node during the drain, and the shutdown would destroy it. */
export function awaitLateWork(work: Work): Step {
  const step = awaitRunningWork(work);
  return Object.assign(step, { name: 'work that came late', when: step.optional ? () => false : step.when });
}
