// A node that was off could not be drained. Its pods are recreated only once Kubernetes has noticed that its Node is gone.
import { evictablePods } from '../../../model/kube/eviction.js';
import { controllerOf, isFinished, isServing, nameOf, type Pod } from '../../../model/kube/objects.js';
import { withCause } from '../../../model/kube/workloads.js';
import { listed } from '../../../model/util/text.js';
import type { Work } from '../../engine/procedure.js';
import { type Step, waitingOn } from '../../engine/runner.js';

export function lastPodsMove({ session: { kubernetes }, job, node }: Work): Step[] {
  const left = (): Pod[] => evictablePods(node.fleet.view, node.nodeName);
  const when = (): boolean => left().length > 0;
  const ownerOf = (pod: Pod): string => `${pod.metadata.namespace}/${String(controllerOf(pod)?.name)}`;
  const gone: Step = {
    name: 'its last pods are deleted',
    limit: 'health',
    when,
    async check() {
      const uids = new Set(left().map(({ metadata }) => metadata.uid));
      const pods = (await kubernetes.podsOn(node.nodeName)).filter(({ metadata }) => uids.has(metadata.uid));
      return waitingOn(pods.length > 0 ? [`still bound to the deleted Node: ${listed(pods.map(nameOf))}`] : []);
    },
  };
  // The health gate ignores these pods, because they were down before the run. So this step waits for them, and gives
  // only a notice if they stay down.
  const ready: Step = {
    name: 'their replacements are Ready',
    limit: 'drain',
    passes: 2,
    optional: true,
    when,
    async check() {
      const owners = new Set(
        left().flatMap((pod) =>
          controllerOf(pod) && !job.removal?.stranded.includes(nameOf(pod)) ? ownerOf(pod) : [],
        ),
      );
      const late = (await kubernetes.view()).pods.filter(
        (pod) => owners.has(ownerOf(pod)) && !isFinished(pod) && !isServing(pod),
      );
      return waitingOn(late.length > 0 ? [`not ready: ${listed(late.map(withCause))}`] : []);
    },
  };
  return [gone, ready];
}
