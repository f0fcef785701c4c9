import { evictablePods } from '../../model/kube/eviction.js';
import { controllerOf, nameOf } from '../../model/kube/objects.js';
import { runsToCompletion, unrepeatableAmong } from '../../model/kube/unrepeatable.js';
import { listed } from '../../model/util/text.js';
import type { Work } from '../engine/procedure.js';
import { done, type Step, waiting } from '../engine/runner.js';

/** It follows the cordon, so no new work arrives while it waits. */
export function awaitRunningWork({ session: { kubernetes, settings, accepted }, node }: Work): Step {
  const { nodeName } = node;
  const mayKill = accepted.includes('kill-jobs');
  const remedy =
    'An eviction would destroy that work. Let it end, or give it a longer --drain-timeout. To evict it after the wait, add --accept kill-jobs.';
  return {
    name: 'running work',
    limit: 'drain',
    optional: mayKill,
    when: () => node.server.status === 'running',
    async check() {
      const all = evictablePods(await kubernetes.podsOn(nodeName), nodeName);
      const selected = new Set(evictablePods(all, nodeName, settings.drain));
      // A Job that the selector leaves out would be destroyed by the shutdown.
      const atRisk = all.filter((pod) => selected.has(pod) || runsToCompletion(pod));
      const jobs = atRisk.some((pod) => controllerOf(pod)?.kind === 'Job') ? await kubernetes.jobs() : [];
      const awaited = [...unrepeatableAmong(atRisk, jobs)].map(([pod, reason]) => `${nameOf(pod)} (${reason})`);
      return awaited.length === 0 ? done() : waiting(`still running: ${listed(awaited)}`);
    },
    remedy: mayKill ? 'It is evicted now, as --accept kill-jobs allows.' : remedy,
  };
}
