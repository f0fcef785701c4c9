import { stopsApi } from '../../model/kube/etcd.js';
import { nameOf } from '../../model/kube/objects.js';
import type { ClusterView } from '../../model/kube/view.js';
import { withCause, workloadName } from '../../model/kube/workloads.js';
import { hasStarted, type Replacements, replacementsIn } from '../../model/rules/replacements.js';
import { listed } from '../../model/util/text.js';
import { askForCauses } from '../engine/explain.js';
import type { Work } from '../engine/procedure.js';
import { type Step, waitingOn } from '../engine/runner.js';

/** Without an API no pod enters its Service and no volume is attached, so what is not ready by then stays down. */
export function replacementsServe({ session: { kubernetes, clock, settings }, node, baseline }: Work): Step {
  const before = node.fleet.view;
  const lookAt = (view: ClusterView): Replacements => replacementsIn(view, node.nodeName, baseline, before);
  let began: number | undefined;
  return {
    name: 'evicted pods serve',
    limit: 'drain',
    // Between the two checks, their endpoints reach the other nodes.
    passes: 2,
    when: () => node.server.status === 'running' && stopsApi(node.fleet.view, node.nodeName),
    async check() {
      began ??= clock.now();
      const { pods, unmade, hasHomeless } = lookAt(await kubernetes.view());
      // A pod that runs and is not ready may need the one that is down, and to wait for it would only keep that down longer.
      const isOverdue = hasHomeless && clock.now() - began >= settings.timeouts.answer;
      const awaited = pods.filter((pod) => !(isOverdue && hasStarted(pod)));
      const problems = [
        ...(awaited.length > 0 ? [`not ready: ${listed(awaited.map(withCause))}`] : []),
        ...(unmade.length > 0 ? [`no replacement pod yet for ${listed(unmade.map(workloadName))}`] : []),
      ];
      const excused = `not ready, perhaps because they need a pod that no other node can run: ${listed(pods.map(nameOf))}`;
      return waitingOn(problems, pods.length > 0 ? excused : undefined);
    },
    explain: () =>
      askForCauses(kubernetes, (view) => {
        const { pods, unmade } = lookAt(view);
        return { pods, workloads: unmade };
      }),
    remedy: `The Kubernetes API stops with ${node.name}, so they would be down until it is back. Get them ready, or leave them out with --pod-selector and let them go down with the node.`,
  };
}
