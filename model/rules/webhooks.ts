// Admission webhooks that fail closed, and that have no pod on any other node.
import { type Concern, refusal } from '../consent/concern.js';
import { type Coverage, coversCreation, coversEviction, coversPatch } from '../kube/admission.js';
import type { Webhook } from '../kube/details.js';
import { isFinished, nameOf, type Pod } from '../kube/objects.js';
import { servedWebhooks } from '../kube/services.js';
import { type ClusterView, nodeNamed, perView } from '../kube/view.js';
import { servingIn } from '../kube/workloads.js';
import { groupBy } from '../util/group.js';
import { listed } from '../util/text.js';
import { standingsOf } from './budgets.js';
import type { DrainOutlook } from './drain-outlook.js';

/** Some ready pods, with all the webhooks that they serve. */
interface Server {
  readonly pods: readonly Pod[];
  readonly webhooks: readonly Webhook[];
}

const serversIn = perView((view): Server[] => {
  const serves = servingIn(view);
  const served = servedWebhooks(view)
    .filter(({ webhook }) => webhook.failurePolicy === 'Fail')
    .map(({ webhook, pods }) => ({ webhook, pods: pods.filter(serves) }))
    .filter(({ pods }) => pods.length > 0);
  return [...groupBy(served, ({ pods }) => pods.map(nameOf).join()).values()].map((alike) => ({
    pods: alike[0]?.pods ?? [],
    webhooks: alike.map(({ webhook }) => webhook),
  }));
});

export function webhookConcerns(view: ClusterView, drain: DrainOutlook): Concern[] {
  const silenced = serversIn(view)
    .filter(({ pods }) => pods.every((pod) => pod.spec.nodeName === drain.nodeName))
    .filter(({ pods }) => !(drain.scope.surgePods && pods.some(drain.canSurge)) && !isKeptByBudget(view, pods, drain));
  // A pod that is not evicted, such as a DaemonSet's, starts again with its node, and needs no admission for that.
  const evicted = silenced.filter(({ pods }) => pods.every((pod) => drain.evicted.includes(pod)));
  const sure = deadlocked(view, evicted, ['yes']);
  const possible = deadlocked(view, evicted, ['yes', 'maybe']);

  return silenced.flatMap((server): Concern[] => {
    const { pods } = server;
    const fact = (webhooks: readonly Webhook[]): string =>
      `Webhook ${listed([...new Set(webhooks.map(({ name }) => name))], 2)} fails closed and is served only by ${listed(pods.map(nameOf))} on ${drain.nodeName}`;
    const spread = pods.some(drain.canSurge) ? 'Add --surge-pods' : 'Run another replica of it on another node';
    if (possible.includes(server)) {
      const ofPods = server.webhooks.filter((webhook) =>
        view.pods.some((pod) => coversCreation(view, webhook, pod) !== 'no'),
      );
      const remedy = `${spread}, or set its failurePolicy to Ignore during the resize.`;
      const message = `${fact(ofPods)}, whose replacement ${sure.includes(server) ? 'cannot' : 'may not'} be created once the drain has evicted it.`;
      return sure.includes(server)
        ? [refusal('webhook-deadlock', message, remedy, 'webhook-deadlock')]
        : [{ rule: 'webhook-deadlock', severity: 'warning', message, remedy }];
    }
    const needed = server.webhooks.filter((webhook) => requestsTo(webhook, pods, view, drain).length > 0);
    if (needed.length === 0) return [];
    const requests = new Set(needed.flatMap((webhook) => requestsTo(webhook, pods, view, drain)));
    const message = `${fact(needed)}. Until it is back, Kubernetes rejects ${[...requests].join(' and ')} that it covers.`;
    return [{ rule: 'webhook-interrupted', severity: 'warning', message, remedy: `${spread}.` }];
  });
}

/** Whether a budget lets the last of these pods go only once another is ready elsewhere. */
function isKeptByBudget(view: ClusterView, pods: readonly Pod[], { evicted }: DrainOutlook): boolean {
  const serves = servingIn(view);
  const leaving = pods.filter((pod) => evicted.includes(pod));
  return standingsOf(view, leaving).some(
    ({ covered, required }) => required > covered.filter((pod) => serves(pod) && !pods.includes(pod)).length,
  );
}

/**
 * The servers that cannot come back, because creating each of their pods needs their own webhook, or that of another
 * such server.
 */
function deadlocked(view: ClusterView, servers: readonly Server[], counted: readonly Coverage[]): readonly Server[] {
  const webhooks = servers.flatMap((server) => server.webhooks);
  const stuck = servers.filter(({ pods }) =>
    pods.every((pod) => webhooks.some((webhook) => counted.includes(coversCreation(view, webhook, pod)))),
  );
  return stuck.length === servers.length ? stuck : deadlocked(view, stuck, counted);
}

function requestsTo(webhook: Webhook, own: readonly Pod[], view: ClusterView, drain: DrainOutlook): string[] {
  const isOther = (pod: Pod): boolean => !own.includes(pod) && !isFinished(pod);
  const node = nodeNamed(view, drain.nodeName);
  const requests = {
    'the new pods': view.pods.some((pod) => isOther(pod) && coversCreation(view, webhook, pod) !== 'no'),
    'the evictions': drain.evicted.some((pod) => isOther(pod) && coversEviction(view, webhook, pod) !== 'no'),
    'the changes to Nodes': node !== undefined && coversPatch(webhook, node) !== 'no',
  };
  return Object.entries(requests).flatMap(([request, isCovered]) => (isCovered ? request : []));
}
